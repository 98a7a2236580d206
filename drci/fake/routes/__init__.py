"""The REST routes that the fake serves."""

from drci.fake.routes import accounts, actions, pulls
from drci.fake.routing import Router

ROUTER = Router(accounts.route, actions.route, pulls.route)
