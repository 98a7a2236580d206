"""The page of one test, one error or one job."""

from collections.abc import Sequence
from typing import NamedTuple

from starlette.exceptions import HTTPException

from drci.history.outline import searching
from drci.history.subjects import by_commit, history_of
from drci.model.failure import Kind
from drci.model.history import BreakState
from drci.model.report import counted
from drci.model.subjects import CommitResults, Subject, SubjectHistory
from drci.render.data import Json
from drci.render.trunk_data import subject_json
from drci.store import habits, search
from drci.store.sightings import MOST
from drci.web.page import Page, Scope

COMMITS, JOBS = 40, 30  # of the grid on one page
LATEST = 10  # commits by which a page says how its subject stands now


class Standing(NamedTuple):
    """What a page says first about its test, error or job."""

    tone: str  # a class of the style sheet
    title: str
    meaning: str = ""


def test(scope: Scope) -> Page:
    return _page(scope, Subject(test=scope.text("name") or " "), "test")


def error(scope: Scope) -> Page:
    return _page(scope, Subject(identity=scope.text("id")), "error")


def job(scope: Scope) -> Page:
    return _page(scope, Subject(job=(scope.text("workflow"), scope.text("name"))), "job")


def _page(scope: Scope, subject: Subject, noun: str) -> Page:
    snapshot = scope.snapshots.get(scope.store)
    if (history := history_of(scope.store, snapshot.trunk, subject)) is None:
        if subject.test and subject.test in search.tests_in_logs(scope.store):
            nothing: Json = {"test": subject.test, "job": None}
            nothing |= {key: [] for key in ("errors", "pulls", "flaky", "breaks", "commits")}
            return Page("passing_test", {"name": subject.test}, lambda: nothing)
        raise HTTPException(404, f"drci knows no such {noun}. Look for it under Search.")
    paging, jobs = scope.paging(len(history.places), COMMITS), history.jobs[: scope.limit(JOBS)]
    commits = by_commit(scope.store, history, paging.part, jobs)
    name = snapshot.jobs.get(subject.job, subject.job[1]) if subject.job else subject.test
    values = {
        "standing": _standing(scope, history, by_commit(scope.store, history, slice(LATEST), jobs)),
        "noun": noun,
        "name": name or history.errors[0].failure.headline,
        "history": history,
        "is_cut": len(history.sightings) == MOST,
        "jobs": {key: snapshot.jobs.get(key, key[1]) for key in jobs},
        "commits": commits,
        "paging": paging,
    }
    return Page("subject", values, lambda: {**paging.json, **subject_json(history, commits)})


def _standing(scope: Scope, history: SubjectHistory, latest: Sequence[CommitResults]) -> Standing:
    """Uses the words of a PR's page for the same failure. It is green only where the trunk shows nothing wrong."""
    results = [result for commit in latest for result in commit.jobs.values()]
    red = [result.execution for result in results if result.execution.kinds] if history.subject.job else []
    is_red_now = bool(red) and red[0] is results[0].execution
    how_often = f"It failed at {len(red)} of the trunk's last {counted(len(results), 'commit')}."
    kinds = {error.failure.kind for error in history.errors}.union(*(execution.kinds for execution in red))
    if _is_gate(scope, history, kinds):
        meaning = "It only reports on the jobs that it waits for, and a PR's page lists it under their failure."
        if is_red_now:
            return Standing("blocked", "❌ Failed as a result of other jobs", f"{meaning} {how_often}")
        return Standing("unknown", "Fails as a result of other jobs", meaning)
    if any(one.lasts for one in history.breaks):
        return Standing("blocked", "❌ Broken on the trunk")
    if history.flakes:
        return Standing("pending", counted(len(history.flakes), "flake") if history.subject.job else "Flaky")
    if kinds == {Kind.INFRA}:
        meaning = "The runner, the network or the disk failed, outside the code under test. A rerun usually passes."
        return Standing("pending", "Flaky: infrastructure", meaning)
    if is_red_now or (latest and any(result.sightings for result in latest[0].jobs.values())):
        return Standing("blocked", "❌ Failed at the trunk's latest commit", "It is not known as a break or a flake.")
    if any(one.state is BreakState.SILENCED for one in history.breaks[:1]):
        return Standing("pending", "Silenced while broken", "It was skipped, deleted or quarantined, and not fixed.")
    if history.breaks:
        return Standing(
            "clear" if all(one.fixed_in for one in history.breaks) else "pending", "Was broken on the trunk"
        )
    if history.on_trunk or red:
        return Standing("pending", "Has failed on the trunk", "It is not known as a break or a flake.")
    if history.sightings:
        return Standing("unknown", "Has failed only on pull requests")
    return Standing("clear", "No failure is known")


def _is_gate(scope: Scope, history: SubjectHistory, kinds: set[Kind]) -> bool:
    if not kinds or not kinds <= {Kind.GATE, Kind.UNKNOWN}:
        return False
    with searching(scope.store, history.trunk.outline) as rows:
        return Kind.GATE in kinds or (history.subject.job is not None and habits.is_gate(rows, history.subject.job))
