"""Adds to a PR's evidence the failures that it may fix or silence: the trunk's, and those of its earlier pushes."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from drci.history.account import pasts_of
from drci.history.outline import searching
from drci.model.current import current_runs
from drci.model.evidence import Evidence
from drci.model.failure import Failure, Kind
from drci.model.history import BreakState, Execution, Extent, History, Need, OpenFailure, executions, identity
from drci.model.ran import with_listed
from drci.store import RepoStore, latest, rosters
from drci.store.history import Search

MOST_FAILURES = 100
UNREAD_RUNS = 3  # of a workflow's latest failed runs are asked for, which is enough to tell a break from a flake
NOT_IN_THE_CODE = (Kind.INFRA, Kind.GATE)


def with_open_failures(store: RepoStore, evidence: Evidence) -> Evidence:
    """On a green trunk, and for a PR that has never failed, it finds nothing and so leads to no request."""
    history, runs = evidence.history, current_runs(evidence.runs)
    workflows = {run.workflow for run in runs if any(job.passed or job.red for job in run.jobs or ())}
    if history.until or not workflows or not evidence.pull.open or not evidence.pull.number:
        return evidence
    with searching(store, history) as search:
        red = [made for workflow in sorted(workflows) for made in _still_red(search, history, workflow)]
        own = list(_of_earlier_pushes(search, evidence))
    unread = [made for made in red if made.extent is Extent.UNREAD]
    needs = tuple(Need(made.sha, made.job[0], made.name or None) for made in unread)
    known = [*_of_the_trunk(store, history, red), *own][:MOST_FAILURES]
    if not known:
        return replace(evidence, history=replace(history, unread_failures=needs)) if needs else evidence
    compared = [*(made for run in runs for _, made in executions(run)), *(e for one in known for e in one.latest)]
    with searching(store, history) as search:
        tests = {one.failure.test for one in known if one.failure.test}
        listed = with_listed(history.listed, rosters.listed_by(search.connection, search.repo, compared, tests))
    return replace(evidence, history=replace(history, open_failures=tuple(known), unread_failures=needs, listed=listed))


def lasting_breaks(store: RepoStore, history: History) -> list[OpenFailure]:
    """Returns the breaks that the trunk still has, in any workflow."""
    with searching(store, history) as search:
        red = [made for workflow in latest.red_workflows(search) for made in _still_red(search, history, workflow)]
    return [known for known in _of_the_trunk(store, history, red) if known.is_break]


def _still_red(search: Search, history: History, workflow: str) -> list[Execution]:
    """Returns the workflow's failed executions on the trunk that no pass has followed, newest first."""
    green = (run.time for run in history.green_runs if run.job[0] == workflow and run.on_trunk)
    red = latest.red_on_trunk(search, workflow, since=max(green, default=history.since))
    newest = list(dict.fromkeys(made.run_id for made in red))[:UNREAD_RUNS]
    return [made for made in red if made.extent is not Extent.UNREAD or made.run_id in newest]


def _of_the_trunk(store: RepoStore, history: History, red: Collection[Execution]) -> Iterator[OpenFailure]:
    by_failure = _by_failure(red)
    pasts = pasts_of(store, history, by_failure) if by_failure else {}
    lasting = {key: past.on_trunk[-1] for key, past in pasts.items() if past.on_trunk}
    lasting = {key: one for key, one in lasting.items() if one.after is None and one.state is BreakState.BROKEN}
    if not lasting:
        return
    with searching(store, history) as search:
        firsts = {made.id: made for made in search.executions({episode.seen[0] for episode in lasting.values()})}
        for key, episode in lasting.items():
            (failure, newest), first = by_failure[key], firsts[episode.seen[0]]
            # If a PR that was merged meanwhile passed too, the failure does not show on PRs at all.
            shows_on_pulls = not latest.passed_on_a_pull(search, newest[0].job, first.time, newest[0].time)
            yield OpenFailure(failure, newest, first, episode.is_break and shows_on_pulls)


def _of_earlier_pushes(search: Search, evidence: Evidence) -> Iterator[OpenFailure]:
    """Yields their failed tests, less those that good code has failed too or that passed on a rerun."""
    pushes = set(evidence.changes.commits if evidence.changes else ()) - {evidence.pull.head_sha}
    failed = [pair for pair in _by_failure(latest.red_at(search, pushes)).values() if pair[0].test]
    if failed:
        rows = search.rows_of({identity(failure) or "" for failure, _ in failed})
        excused = {row.identity for row in rows if row.good or row.passed_later}
        by_test = {f.test: OpenFailure(f, newest[:1]) for f, newest in reversed(failed) if identity(f) not in excused}
        yield from by_test.values()


def _by_failure(red: Collection[Execution]) -> dict[str, tuple[Failure, tuple[Execution, ...]]]:
    """Takes executions, newest first. Returns each failure with the newest execution of each job that had it."""
    failures: dict[str, Failure] = {}
    newest: dict[str, dict[object, Execution]] = defaultdict(dict)
    for made in red:
        for failure in made.failures:
            key = identity(failure)
            if key and failure.kind not in NOT_IN_THE_CODE and (key in failures or len(failures) < MOST_FAILURES):
                failures.setdefault(key, failure)
                newest[key].setdefault(made.job, replace(made, failures=()))
    return {key: (failure, tuple(newest[key].values())) for key, failure in failures.items()}
