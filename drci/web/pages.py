"""The pages about a whole repository."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from starlette.exceptions import HTTPException

from drci.config import Settings
from drci.history import trunk as trunks
from drci.history.data import break_json, flake_json, row_json
from drci.history.trunk import break_at
from drci.model.ci import Pull
from drci.model.report import Category, Report, Status
from drci.render.data import Json
from drci.render.summary import headline
from drci.store import RepoStore, overview
from drci.web.freshness import freshness
from drci.web.page import Page, Scope

PULLS, FLAKES = 50, 50  # on one page
CELLS, COMMITS = 2000, range(5, 51)  # the grid shows as many commits as make that many cells


def home(stores: Sequence[RepoStore], settings: Settings, *, offer_login: bool) -> Page:
    repos = [(store.repo, overview.count_open(store), freshness(store, settings)) for store in stores]
    return Page(
        "home",
        {"repos": repos, "offer_login": offer_login},
        lambda: {"repos": [{"repo": repo.name, "open_pulls": n.total(), **synced.json} for repo, n, synced in repos]},
    )


def pulls(scope: Scope) -> Page:
    asked, words = scope.text("status").lower(), scope.text("q").strip()
    if asked and asked not in list(Status):
        raise HTTPException(400, f"The status must be one of: {', '.join(Status)}.")
    status, counts = Status(asked) if asked else None, overview.count_open(scope.store)
    numbers = overview.list_open(scope.store, status, words)
    paging = scope.paging(len(numbers), PULLS)
    listed = overview.outlines(scope.store, numbers[paging.part])
    return Page(
        "pulls",
        {"pulls": listed, "counts": counts, "status": status, "words": words, "paging": paging},
        lambda: {
            **paging.json,
            "pulls": [pull_json(*row) | {"causes": row.causes} for row in listed],
        },
    )


def pull_json(pull: Pull, report: Report | None, causes: Mapping[Category, int] | None = None) -> Json:
    report = report and as_it_stands(report, pull)
    return {
        "pr": pull.number,
        "title": pull.title,
        "author": pull.author,
        "url": pull.url,
        "updated_at": pull.updated_at.isoformat(),
        "status": report.status.value if report else None,
        "headline": headline(report, causes) if report else None,
        "outdated": report is not None and report.pull.head_sha != pull.head_sha,
    }


def as_it_stands(report: Report, pull: Pull) -> Report:
    """Brings a report up to date with its PR, which may have been merged or pushed to since."""
    report = replace(report, pull=replace(report.pull, open=pull.open))
    is_superseded = pull.open and report.pull.head_sha != pull.head_sha
    return replace(report, superseded=True, status=Status.PENDING) if is_superseded else report


def one_break(scope: Scope) -> Page:
    """By any commit within it, since its first one can move as more history is read."""
    found, key = scope.snapshots.get(scope.store).trunk, scope.text("id")
    place = next((n for n, commit in enumerate(found.outline.commits) if commit.sha == scope.text("at")), -1)
    if not (shown := break_at(found, key, place)):
        raise HTTPException(404, "drci knows no such break. It may be older than the history that is kept.")
    return Page("break", {"each": shown, "branch": found.outline.branch}, lambda: break_json(shown))


def trunk(scope: Scope) -> Page:
    found = scope.snapshots.get(scope.store).trunk
    branch, places, best = found.outline.branch, found.places, found.rebase_onto
    width = len(best.cells) if best else 1
    paging = scope.paging(len(places), min(max(CELLS // (width or 1), COMMITS[0]), COMMITS[-1]))
    rows = trunks.rows(scope.store, found, places[paging.part])
    return Page(
        "trunk",
        {"branch": branch, "trunk": found, "rows": rows, "jobs": trunks.columns(rows), "paging": paging},
        lambda: {
            "trunk": branch,
            "rebase_onto": {"sha": best.commit.sha, "good": best.good} if best else None,
            "breaks": [break_json(each) for each in found.breaks],
            **paging.json,
            "commits": [row_json(row) for row in rows],
        },
    )


def flaky(scope: Scope) -> Page:
    found = scope.snapshots.get(scope.store).trunk
    ranking, outline = found.flakes, found.outline
    paging = scope.paging(len(ranking), FLAKES)
    flakes, most = ranking[paging.part], max((flake.minutes for flake in ranking), default=0)
    return Page(
        "flaky",
        {"flakes": flakes, "most_minutes": most, "depth": outline.depth, "branch": outline.branch, "paging": paging},
        lambda: {**paging.json, "flaky": [flake_json(flake) for flake in flakes]},
    )
