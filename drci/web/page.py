"""What a page is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import ceil

from starlette.exceptions import HTTPException
from starlette.requests import Request

from drci.config import Settings
from drci.model.report import Span
from drci.render.data import Json
from drci.store import RepoStore, overview
from drci.web.snapshots import Snapshots
from drci.web.urls import LocalLink

LONGEST_PARAMETER = 2000
LONGEST_LIST = 1000


@dataclass(frozen=True, slots=True)
class Page:
    template: str
    values: Mapping[str, object]
    json: Callable[[], Json]
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


def refusal(message: str, status: int = 404, headers: Mapping[str, str] | None = None, **values: object) -> Page:
    """Returns the page that says why there is nothing to show."""
    return Page("error", {"message": message, **values}, lambda: {"error": message}, status, headers or {})


@dataclass(frozen=True, slots=True)
class Paging:
    number: int
    size: int
    total: int

    @property
    def last(self) -> int:
        return max(1, ceil(self.total / self.size))

    @property
    def part(self) -> slice:
        return slice((self.number - 1) * self.size, self.number * self.size)

    @property
    def json(self) -> Json:
        return {"page": self.number, "pages": self.last}


@dataclass(frozen=True, slots=True)
class Scope:
    """A request about a repository that the visitor may see."""

    request: Request
    store: RepoStore
    settings: Settings  # with the repository's overrides applied
    snapshots: Snapshots

    @property
    def home(self) -> str:
        """The repository's address, relative to this page."""
        return root_of(self.request) + self.store.repo.name

    def text(self, name: str) -> str:
        """Returns a parameter of the query, without any NUL, which PostgreSQL would refuse."""
        return self.request.query_params.get(name, "")[:LONGEST_PARAMETER].replace("\0", "")

    def limit(self, usual: int) -> int:
        """Returns how much of a list to show: the usual amount, or far more once the visitor has asked for all."""
        return max(usual, LONGEST_LIST) if self.text("all") else usual

    def pull_link(self, number: int) -> Span:
        """Links to the PR's page here, or to GitHub if drci has not triaged it."""
        if overview.has_report(self.store, number):
            return LocalLink(f"#{number}", f"{self.home}/pull/{number}")
        return Span(f"#{number}", f"{self.store.repo.url}/pull/{number}")

    def paging(self, total: int, size: int, start: int = 0) -> Paging:
        """Picks the page that was asked for, or else the one that holds the item at `start`."""
        paging = Paging(whole_number(self.request.query_params.get("page", str(start // size + 1))), size, total)
        if not 1 <= paging.number <= paging.last:
            raise HTTPException(404, f"There is no such page; choose one from 1 to {paging.last}.")
        return paging


def whole_number(text: str) -> int:
    """Reads a number that a database's integer can hold, and gives 0 for any other text."""
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def root_of(request: Request) -> str:
    """Returns the front page's address relative to this page, so that a proxy may serve them under any path."""
    return "../" * (str(request.scope["path"]).count("/") - 1) or "./"
