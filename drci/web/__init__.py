"""The dashboard: pages, and the same data as JSON, from the database alone."""

from drci.web.site import routes

__all__ = ["routes"]
