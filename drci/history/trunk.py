"""A trunk as a whole, from its stored account: its breaks, its flaky tests, its grid, and the commit to rebase onto."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import accumulate

from drci.history.account import summaries_of
from drci.history.flakes import flake_hits, rank
from drci.history.losses import minutes_lost
from drci.history.outline import searching
from drci.model.ci import Job, JobKey, Run
from drci.model.current import current_jobs
from drci.model.evidence import Issues
from drci.model.failure import Kind
from drci.model.history import History, Need, identity
from drci.model.trunk import BreakPart, CellResult, FailureSummary, GridCell, GridRow, Trunk
from drci.store import RepoStore, account, habits, pull_commits, records, rosters
from drci.triage.breaks import MOST_FILTERED, Surroundings, find_breaks, retired_jobs, rules_out
from drci.triage.declarations import named, with_quarantines
from drci.triage.echoes import awaited, is_silent
from drci.triage.matrix import family

CANDIDATES = 60  # commits that are tried for the one to rebase onto, the least broken and newest first
RECENT_COMMITS, RECENT = 30, timedelta(days=2)  # no one rebases onto a commit that is further back than both
AT_ONCE = 3


def trunk_of(
    store: RepoStore, outline: History, left_out: Collection[str] = (), since: datetime | None = None
) -> Trunk:
    """`left_out` holds patterns of the jobs that do not count. The flakes' costs are counted from `since`."""
    summaries = summaries_of(store, outline.branch)
    parts = [(one, part) for one in summaries for part in one.breaks if not all(named(j, left_out) for j in part.jobs)]
    tested = {seen.sha for summary in summaries for seen in summary.on_pulls}
    tested.update(hit.execution.sha for summary in summaries for hit in summary.flakes if not hit.execution.on_trunk)
    pulls, days = pull_commits.pulls_by_commit(store, outline.since, tested), account.days_of_jobs(store, outline)
    retired = retired_jobs({job: ran.on_trunk for job, ran in days.items() if ran.on_trunk})
    paths, hits = records.PATH_FILTERS.get(store, outline.branch) or {}, flake_hits(summaries, pulls, outline.since)
    with searching(store, outline) as rows:
        files = rows.files(_possible_suspects(outline, parts))
        recent = rows.jobs_at([commit.sha for commit in outline.commits[-RECENT_COMMITS:]])
        with_rosters = {job for job, row in rosters.of_jobs(rows.connection, rows.repo, days).items() if row.roster}
    around = Surroundings(
        history=replace(outline, files=files, green_runs=()),
        pulls=pulls,
        merge_bases=pull_commits.merge_bases(store, {s.sha for one in summaries for s in one.on_pulls if s.bare}),
        fixing_pulls=pull_commits.fixing_pulls(store, outline.branch),
        paths=paths,
        retired={job: time for job in retired if (time := days[job].last_on_trunk)},
    )
    with_failed_tests = {hit.execution.job for failure, hit in hits if failure.test}
    with_failed_tests.update(run.job for summary, part in parts if summary.failure.test for run in part.jobs)
    trunk = Trunk(
        outline=outline,
        left_out=tuple(left_out),
        breaks=with_quarantines(find_breaks(parts, around), (records.ISSUES.get(store) or Issues()).quarantines),
        flakes=tuple(rank(hits, pulls, {job: ran.complete for job, ran in days.items()}, since)),
        flaky=frozenset((hit.execution.id, identity(failure)) for failure, hit in hits),
        lost=minutes_lost(summaries, hits, outline.since),
        usual_jobs=frozenset(_usual_jobs(recent) - retired),
        test_jobs=frozenset(job for job in with_rosters | with_failed_tests if job in days and days[job].on_trunk),
        paths=paths,
    )
    return replace(trunk, rebase_onto=_least_broken(store, trunk))


def rows(store: RepoStore, trunk: Trunk, places: Sequence[int]) -> list[GridRow]:
    shas = [trunk.outline.commits[place].sha for place in places]
    runs, unread = store.good_runs(shas), {need.sha for need in trunk.outline.unread}
    jobs = [job for of_commit in runs.values() for run in of_commit for job in run.jobs or ()]
    with searching(store, trunk.outline) as history:
        files = history.files(shas if trunk.paths else ())
        gates = {key for key in {job.key for job in jobs if job.red and is_silent(job)} if habits.is_gate(history, key)}
    grid = _Grid(trunk, {job.key: job for job in jobs if job.passed}, files, gates, unread)
    return [grid.row(place, runs.get(sha, [])) for place, sha in zip(places, shas, strict=True)]


def columns(grid: Sequence[GridRow]) -> dict[JobKey, str]:
    """Returns the full names of those rows' jobs. The ones that failed most recently come first."""
    names = {key: cell.job.full_name for row in reversed(grid) for key, cell in row.cells.items()}
    failing = [key for row in grid for key in sorted(row.cells) if row.cells[key].result is CellResult.FAILED]
    return {key: names[key] for key in (*failing, *sorted(names, key=lambda key: (names[key], key)))}


def _possible_suspects(outline: History, parts: Sequence[tuple[FailureSummary, BreakPart]]) -> set[str]:
    places, shas = {commit.sha: place for place, commit in enumerate(outline.commits)}, set[str]()
    for first_bad, last_good in {(part.first_bad, part.onset.last_good) for _, part in parts}:
        if first_bad in places and last_good in places:
            start = max(places[last_good], places[first_bad] - MOST_FILTERED) + 1
            shas.update(commit.sha for commit in outline.commits[start : places[first_bad] + 1])
    return shas


def _usual_jobs(ran: Sequence[tuple[str, JobKey]]) -> set[JobKey]:
    """Returns the jobs that ran at half of those commits or more. An unlisted run counts for its workflow's jobs."""
    at: dict[JobKey, set[str]] = defaultdict(set)
    for sha, job in ran:
        at[job].add(sha)
    commits = len({sha for sha, _ in ran})
    return {job for job, shas in at.items() if 2 * len(shas | at.get((job[0], ""), set())) >= commits}


def _least_broken(store: RepoStore, trunk: Trunk) -> GridRow | None:
    commits, changes = trunk.outline.commits, Counter[int]()
    for one in (one for one in trunk.breaks if one.places):
        changes.update({one.places.start: 1, one.places.stop: -1})
    broken = list(accumulate(changes[place] for place in range(len(commits))))
    unfinished = store.commits_with_unfinished_runs() | {need.sha for need in trunk.outline.unread}
    places = [place for place in range(len(commits) - 1, -1, -1) if commits[place].sha not in unfinished]
    places = [p for n, p in enumerate(places) if n < RECENT_COMMITS or commits[-1].time - commits[p].time < RECENT]
    places, finished = sorted(places, key=broken.__getitem__)[:CANDIDATES], list[GridRow]()
    start = 0
    while start < len(places) and not any(row.good for row in finished):
        finished += (row for row in rows(store, trunk, places[start : 2 * start + AT_ONCE]) if row.finished)
        start += start + AT_ONCE
    best = min(finished, key=_how_bad, default=None)
    passed_over = finished[: finished.index(best)] if best else []
    # A newer commit that lacks a job may be good after all, if the job's filter rules it out.
    lacking = [row for row in passed_over if not row.breaks]
    files = [need for row in lacking for need in row.unread if need.files]
    lacks = frozenset().union(*(row.lacks for row in lacking))
    return best and replace(best, unread=(*best.unread, *files), lacks=best.lacks | lacks)


def _how_bad(row: GridRow) -> tuple[int, ...]:
    return not row.good, not row.tested, row.breaks, row.count(CellResult.FAILED)


@dataclass(frozen=True)
class _Grid:
    """What the rows of some commits share."""

    trunk: Trunk
    passed: Mapping[JobKey, Job]  # a green run whose jobs are not listed is shown as a pass of these
    files: Mapping[str, Sequence[str]]
    gates: Collection[JobKey]  # the silent jobs that history shows to be gates
    unread: Collection[str]  # the commits whose failures are not all known

    def row(self, place: int, of_commit: Sequence[Run]) -> GridRow:
        trunk, commit, jobs = self.trunk, self.trunk.outline.commits[place], dict[JobKey, Job]()
        runs = [run for run in of_commit if run.conclusion != "skipped"]
        for run in sorted(runs, key=lambda run: run.created_at):
            if run.jobs is None and run.conclusion == "success":
                jobs |= {key: replace(job, url=run.url) for key, job in self.passed.items() if key[0] == run.workflow}
            jobs |= {job.key: job for job in current_jobs(run) if not job.skipped}
        counted = [job for job in jobs.values() if not (trunk.left_out and named(job, trunk.left_out))]
        cells = {job.key: GridCell(self._result(job, counted), job) for job in counted}
        ended = bool(runs) and all(run.conclusion == "success" or (run.conclusion and run.jobs) for run in runs)
        cut_short = any(cell.result in (CellResult.RUNNING, CellResult.CANCELLED) for cell in cells.values())
        unlisted = {run.workflow for run in runs if run.jobs is None and run.conclusion == "success"}
        missing, files = self._missing_workflows(jobs, unlisted), self.files.get(commit.sha)
        unread = [Need(commit.sha, workflow) for workflow in sorted(unlisted)]
        if files is None and missing and missing <= trunk.paths.keys():
            unread.append(Need(commit.sha, files=True))
        return GridRow(
            commit,
            cells,
            breaks=sum(place in one.places for one in trunk.breaks),
            finished=ended and not cut_short and commit.sha not in self.unread,
            tested=all(rules_out(trunk.paths, workflow, files) for workflow in missing),
            lacks=frozenset(missing),
            unread=tuple(unread),
        )

    def _missing_workflows(self, jobs: Mapping[JobKey, Job], unlisted: Collection[str]) -> set[str]:
        """Returns the workflows that should have run more: a usual job, or some test where none ran.

        A new job of the same matrix stands in for a usual one, as after a change of versions.
        """
        usual, test_jobs = self.trunk.usual_jobs, self.trunk.test_jobs
        ran = {key for key, job in jobs.items() if not _ran_no_test(job, known_to=key in test_jobs)}
        stand_ins = {family(key) for key in ran - usual} | {(workflow, "") for workflow, _ in jobs}
        missing = {key[0] for key in usual - ran if key[0] not in unlisted and family(key) not in stand_ins}
        if ran.isdisjoint(test_jobs) and not any(key[0] in unlisted or family(key) in stand_ins for key in test_jobs):
            missing.update(workflow for workflow, _ in test_jobs)
        return missing

    def _result(self, job: Job, beside: Sequence[Job]) -> CellResult:
        if not job.red:
            return CellResult.PASSED if job.passed else CellResult.RUNNING
        of_run = [other for other in beside if other.run_id == job.run_id and other is not job]
        if causes := awaited(job, of_run, known_gate=job.key in self.gates):
            results = {self._result(cause, of_run) for cause in causes}
            return CellResult.FLAKY if results == {CellResult.FLAKY} else CellResult.FAILED
        flaky = self.trunk.flaky
        if job.failures and all(one.kind is Kind.INFRA or (job.id, identity(one)) in flaky for one in job.failures):
            return CellResult.FLAKY
        timed_out = any(failure.kind is Kind.TIMEOUT for failure in job.failures)
        return CellResult.CANCELLED if job.cancelled and not timed_out else CellResult.FAILED


def _ran_no_test(job: Job, *, known_to: bool) -> bool:
    """Tells whether a job that is `known_to` run tests was green, and its tools counted none."""
    return bool(known_to and job.passed and job.reading and job.reading.counts and not job.reading.counts.ran)
