"""The only code that speaks HTTP to GitHub. Start at `GitHub.repository`; everything here is thread-safe."""

from drci.github.auth import App, Token
from drci.github.client import GitHub
from drci.github.errors import (
    Forbidden,
    GitHubError,
    LogUnavailable,
    NotFound,
    RateLimited,
    Rejected,
    Unauthorized,
    Uncertain,
    Unreachable,
)
from drci.github.limits import Pauses, Quota
from drci.github.repository import RepoApi
from drci.github.session import PAGE_SIZE, CachedReply, ReplyCache, well_formed
from drci.github.wire import own_count

__all__ = [
    "PAGE_SIZE",
    "App",
    "CachedReply",
    "Forbidden",
    "GitHub",
    "GitHubError",
    "LogUnavailable",
    "NotFound",
    "Pauses",
    "Quota",
    "RateLimited",
    "Rejected",
    "ReplyCache",
    "RepoApi",
    "Token",
    "Unauthorized",
    "Uncertain",
    "Unreachable",
    "own_count",
    "well_formed",
]
