"""The list of a repository's open pull requests."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from starlette.exceptions import HTTPException

from drci.model.ci import Pull
from drci.model.report import Category, Report, Status
from drci.render.causes import count_causes
from drci.render.data import Json
from drci.render.summary import headline
from drci.store import RepoStore, overview
from drci.web.page import Page, Scope

PULLS = 50  # on one page
_NUMBER = re.compile(
    r"(?:#|(?P<repo>[\w.-]+/[\w.-]+)#|\S*?(?P<path>[\w.-]+/[\w.-]+)/pull/)?(?P<number>\d{1,9})(?(path)\S*)"
)
_SHA = re.compile(r"(?:\S*/commits?/)?([0-9a-f]{7,64})(?:[/?#]\S*)?")


class Listed(NamedTuple):
    pull: Pull
    report: Report | None
    causes: dict[Category, int]


def pulls(scope: Scope) -> Page:
    asked, words = scope.text("status").lower(), scope.text("q").strip()
    if asked and asked not in list(Status):
        raise HTTPException(400, f"The status must be one of: {', '.join(Status)}.")
    status, statuses = Status(asked) if asked else None, overview.open_statuses(scope.store)
    if words:
        fitting = {pull.number for pull in matching(scope.store, words)}
        statuses = {number: state for number, state in statuses.items() if number in fitting}
    numbers = [number for number, state in statuses.items() if status in (None, state)]
    paging = scope.paging(len(numbers), PULLS)
    rows = [
        Listed(pull, report and as_it_stands(report, pull), count_causes(report) if report else {})
        for pull, report in overview.with_reports(scope.store, numbers[paging.part])
    ]
    counts = Counter(statuses.values())
    named = None if statuses else pull_number(scope.store, words)
    return Page(
        "pulls",
        {"pulls": rows, "counts": counts, "status": status, "words": words, "named": named, "paging": paging},
        lambda: {
            **paging.json,
            "counts": {str(state): counts[state] for state in Status},
            "pulls": [pull_json(*row) | {"causes": row.causes} for row in rows],
        },
    )


def matching(store: RepoStore, text: str) -> list[Pull]:
    """Finds open PRs by number, address, head commit, or words of the title, the author or the branch."""
    words = text.lower().split()
    named = [(word, pull_number(store, word), commit_sha(word)) for word in words]

    def fits(pull: Pull) -> bool:
        about = f"{pull.title} @{pull.author} {pull.head_ref}".lower()
        return all(
            word in about or number == pull.number or (sha and pull.head_sha.startswith(sha))
            for word, number, sha in named
        )

    return [pull for pull in (*store.open_pulls(), *overview.idle_pulls(store)) if fits(pull)]


def pull_number(store: RepoStore, text: str) -> int | None:
    """Reads `12`, `#12`, `OWNER/NAME#12` or a PR's address. One of another repository gives None."""
    named = _NUMBER.fullmatch(text[:300])
    is_here = named and (named["repo"] or named["path"] or store.repo.name).lower() == store.repo.name.lower()
    return int(named["number"]) if named and is_here else None


def commit_sha(text: str) -> str | None:
    """Reads a commit's SHA, the start of it, or its address."""
    return named[1] if (named := _SHA.fullmatch(text.lower()[:300])) else None


def as_it_stands(report: Report, pull: Pull) -> Report:
    """Brings a report up to date with its PR, which may have been merged or pushed to since."""
    report = replace(report, pull=replace(report.pull, open=pull.open))
    is_superseded = pull.open and report.pull.head_sha != pull.head_sha
    return replace(report, superseded=True, status=Status.PENDING) if is_superseded else report


def pull_json(pull: Pull, report: Report | None, causes: dict[Category, int] | None = None) -> Json:
    return {
        "pr": pull.number,
        "title": pull.title,
        "author": pull.author,
        "url": pull.url,
        "updated_at": pull.updated_at.isoformat(),
        "status": report.status.value if report else None,
        "headline": headline(report, causes) if report else None,
        "merge_refused_by": [verdict.job.name for verdict in report.refused_by] if report else [],
        "outdated": report is not None and report.pull.head_sha != pull.head_sha,
    }
