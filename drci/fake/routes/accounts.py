"""Users, the App and its installations, and repositories."""

from datetime import UTC, datetime

from drci.fake import views
from drci.fake.access import APP_LOGIN, HOUR, Identity
from drci.fake.routing import Call, Router
from drci.fake.server import Refusal, Reply, json_reply
from drci.fake.views import Json

route = Router()


@route("GET /user")
def user(call: Call) -> Json:
    if call.who.kind != "user":
        raise Refusal(403, "Resource not accessible by integration")
    return {"login": call.who.login}


@route("POST /graphql")
def viewer(call: Call) -> Json:
    if "".join(call.body["query"].split()) != "{viewer{login}}":
        raise NotImplementedError(call.body["query"])
    return {"data": {"viewer": {"login": call.who.login.removesuffix("[bot]")}}}


@route("GET /app", "app")
def app(call: Call) -> Json:
    return {"slug": APP_LOGIN.removesuffix("[bot]")}


@route("GET /app/installations", "app")
def installations(call: Call) -> Reply:
    return call.page(list(call.hub.access.installations.values()), lambda key: {"id": key, "suspended_at": None})


@route("GET ~/installation", "app")
def installation(call: Call) -> Json:
    return {"id": call.hub.access.installations[call.repo.owner]}


@route("POST /app/installations/{n}/access_tokens", "app")
def access_token(call: Call, installation: int) -> Reply:
    owners = {key: owner for owner, key in call.hub.access.installations.items()}
    expires = int(call.hub.time()) + HOUR
    token = call.hub.access.issue(Identity("installation", APP_LOGIN, owners[installation], expires))
    return json_reply({"token": token, "expires_at": views.timestamp(datetime.fromtimestamp(expires, UTC))}, 201)


@route("GET /installation/repositories")
def installed_repositories(call: Call) -> Reply:
    repos = [repo for repo in call.hub.repos.values() if repo.owner == call.who.owner]
    return call.page(repos, views.repository, "repositories")


@route("GET ~")
def repository(call: Call) -> Json:
    return views.repository(call.repo)


@route("GET ~/collaborators/{s}/permission")
def permission(call: Call, login: str) -> Json:
    return {"permission": "write" if login in call.repo.writers else "none" if call.repo.private else "read"}
