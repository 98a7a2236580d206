"""The only code that speaks SQL. The database is a cache of GitHub, plus drci's own records."""

from drci.store.database import Database
from drci.store.repository import RepoStore

__all__ = ["Database", "RepoStore"]
