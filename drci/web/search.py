"""One search for tests, errors, jobs, pull requests and commits, which also takes a line pasted from a log."""

import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from drci.model.ci import Pull
from drci.model.history import identity
from drci.render.grouping import without_parameters
from drci.store import RepoStore, names, search
from drci.web import pulls
from drci.web.page import Page, Scope

T = TypeVar("T")

SHOWN = 20  # of each kind, until the visitor asks for all
JSON_SHOWN = 50
NAMES_TRIED = 3
_NAME = re.compile(r"[\w./-]*(?:(?:::|#)[\w./-]+)*\w(?:\[[^\]]*\])?")
_COMPOUND = re.compile(r"[A-Za-z]{2}(?:[_.]|::)[A-Za-z]|[a-z][A-Z]")


def everything(scope: Scope) -> Page:
    store, snapshot, text = scope.store, scope.snapshots.get(scope.store), scope.text("q").strip()
    known = list(dict.fromkeys((*snapshot.tests, *(search.tests_in_logs(store) if text else ()))))
    tests = _first_found(lambda words: names.matching(known, words), text, *_names_in(text))
    errors = _first_found(lambda words: search.errors(store, words.split()), *_errors_in(text)) if text else []
    fitting = set(names.matching(list(snapshot.jobs.values()), text))
    jobs = [(key, name) for key, name in snapshot.jobs.items() if name in fitting]
    sha = pulls.commit_sha(text)
    commits = [commit for commit in snapshot.trunk.outline.commits if commit.sha.startswith(sha)] if sha else []
    pull_requests = _pulls(store, text, sha) if text else []
    kinds = {"tests": tests, "errors": errors, "jobs": jobs, "pulls": pull_requests, "commits": commits}
    shown = scope.limit(JSON_SHOWN)
    return Page(
        "search",
        {"words": text, "shown": scope.limit(SHOWN), "anything": any(kinds.values()), **kinds},
        lambda: {
            "tests": tests[:shown],
            "errors": [
                {"id": identity(failure), "headline": failure.headline, "test": failure.test, "count": count}
                for failure, count, _ in errors[:shown]
            ],
            "jobs": [{"workflow": key[0], "name": key[1]} for key, _ in jobs[:shown]],
            "pulls": [pull.number for pull in pull_requests[:shown]],
            "commits": [commit.sha for commit in commits],
        },
    )


def _first_found(look_up: Callable[[str], list[T]], *queries: str) -> list[T]:
    return next((results for query in dict.fromkeys(queries) if (results := look_up(query))), [])


def _names_in(line: str) -> Iterator[str]:
    """Yields what may be a test's id in a pasted line, the longest first, each also without its parameters."""
    candidates = [name for name in _NAME.findall(line[:500]) if _COMPOUND.search(name)]
    for name in sorted(candidates, key=len, reverse=True)[:NAMES_TRIED] if len(line.split()) > 1 else ():
        yield from (name.replace("#", "."), without_parameters(name))


def _errors_in(line: str) -> list[str]:
    """Returns the line, and then its end without the log's prefix and the numbers, which vary from run to run."""
    end = re.split(r" - |^\S*\d\S* |^E +|^\[\w+\] ", line)[-1]
    steady = " ".join(word for word in end.split() if not re.search(r"\d|\.\.\.$", word))
    return [line, steady] if len(steady.split()) > 1 else [line]


def _pulls(store: RepoStore, text: str, sha: str | None) -> list[Pull]:
    """Finds open PRs as their list does, and closed ones by their number or their commits."""
    number = pulls.pull_number(store, text)
    numbered = store.pull(number) if number else None
    exact = [*([numbered] if numbered else []), *(search.pulls_at(store, sha) if sha else ())]
    return list({pull.number: pull for pull in (*exact, *pulls.matching(store, text))}.values())
