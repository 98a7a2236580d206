"""Works out the past of failures from their rows. For each, it loads only the executions that can bear on it.

Those are its sightings, and its jobs' executions from the nearest complete one before each sighting to the nearest one
after. So a streak among them is a streak in the whole history.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

from drci.model.ci import JobKey, Repo
from drci.model.failure import Failure, Kind, Reading
from drci.model.history import BreakState, Execution, History, ListedTests, StoredPast, identity
from drci.model.ran import Ran
from drci.store import rosters
from drci.store.account import NO_END, NO_START, Span, WorkedOut
from drci.store.history import FailureRow, Search
from drci.triage.ends import new_jobs, other_shards
from drci.triage.episodes import NOT_THE_CODE, Past, past_of, to_store
from drci.triage.summaries import broken_episodes, compared, summarise
from drci.triage.timeline import Timeline

FIRST_REACH, REACH_GROWS = (
    12,
    8,
)  # executions that are loaded beyond one that did not run the test, and then 8 times more
FIRST_RUNS = 3  # of a job that may have taken a test over

K = TypeVar("K")
V = TypeVar("V")


def work_out(search: Search, repo: Repo, trunk: History, identities: Collection[str]) -> dict[str, WorkedOut | None]:
    """Returns None for a failure that no good code has had, and that no rerun got over.

    `trunk` gives the commits, what is unread at them, and each job's first and last run.
    """
    batch = _Batch(search, trunk, identities)
    return {key: _Inquiry(batch, key).result(repo) if key in batch.failures else None for key in identities}


class _Batch:
    """What the failures that are worked out together share. Each row is loaded once."""

    def __init__(self, search: Search, trunk: History, identities: Collection[str]) -> None:
        self.search, self.trunk = search, replace(trunk, green_runs=())
        self.timeline = Timeline(self.trunk)
        self.rows: dict[str, list[FailureRow]] = defaultdict(list)
        for row in search.rows_of(identities):
            self.rows[row.identity].append(row)
        counted = (rows for rows in self.rows.values() if any(map(_counts, rows)))
        latest = [max(rows, key=lambda row: (row.time, row.execution)) for rows in counted]
        self.failures = {row.identity: failure for row, failure in search.failures_in(latest).items()}
        self.rows_of_test: dict[str | None, list[FailureRow]] = defaultdict(list)
        for row in search.rows_of(tests={row.test for row in latest if row.test}):
            self.rows_of_test[row.test] += [row] if row.good and not row.retried else []
        rows = [row for key in self.failures for row in self.rows[key]]
        rows += (row for of_test in self.rows_of_test.values() for row in of_test)
        self.neighbours = search.neighbours(
            {row.execution for row in rows if row.good and Kind(row.kind) not in NOT_THE_CODE}
        )
        self.green_runs = _by_time((run.job[0], run.time, run) for run in trunk.green_runs)
        self.stopped = _by_time(search.stopped({row.workflow for row in rows if row.execution in self.neighbours}))
        self.tests = {failure.test for failure in self.failures.values() if failure.test}
        self.executions: dict[int, Execution] = {}
        self.listed: dict[str, ListedTests] = {}
        self.files: dict[str, tuple[str, ...]] = {}
        self._asked_for_files: set[str] = set()
        self.load({row.execution for row in rows}.union(*self.neighbours.values()))
        self.load_files(run.sha for run in trunk.green_runs)

    def load(self, ids: Iterable[int | None]) -> list[Execution]:
        wanted = set(filter(None, ids))
        if missing := wanted - self.executions.keys():
            loaded = self.search.executions(missing)
            self.executions |= {execution.id: execution for execution in loaded}
            unknown = (one for one in loaded if one.branch and one.listed not in self.listed)
            self.listed |= rosters.listed_by(self.search.connection, self.search.repo, unknown, self.tests)
            self.load_files(execution.sha for execution in loaded if execution.on_trunk)
        return [self.executions[number] for number in wanted if number in self.executions]

    def load_files(self, shas: Iterable[str]) -> None:
        self.files |= self.search.files(new := set(shas) - self._asked_for_files)
        self._asked_for_files |= new

    def commit_time(self, sha: str | None, otherwise: datetime) -> datetime:
        place = self.timeline.chain.places.get(sha or "")
        return otherwise if place is None else self.trunk.commits[place].time


class _Inquiry:
    """Works out one failure's past, loading more wherever the result so far shows that it needs more."""

    def __init__(self, batch: _Batch, key: str) -> None:
        self.batch, self.failure, own = batch, batch.failures[key], batch.rows[key]
        jobs = {(row.workflow, row.job) for row in own if row.good}
        of_test = batch.rows_of_test.get(own[0].test, ())
        hiding = [row for row in of_test if row.identity != key and (row.workflow, row.job) in jobs]
        self.executions = {execution.id: execution for execution in self._with_failures([*own, *hiding])}
        self.spans: dict[JobKey, list[Span]] = defaultdict(list)  # for each job, the times that are loaded whole
        self.more_spans: list[Span] = []  # other times that bear on the result
        self.counts: dict[JobKey, int] = {}

    def result(self, repo: Repo) -> WorkedOut:
        batch, failure = self.batch, self.failure
        if failure.kind in NOT_THE_CODE:
            return WorkedOut(StoredPast(), summarise(self._timeline(), failure, Past(), {}, {}, repo), ())
        self._load_neighbours()
        timeline = self._timeline()
        past = past_of(timeline, failure, self.counts)
        if self._count_executions(timeline, past) | self._load_new_jobs(timeline):
            past = past_of(timeline := self._timeline(), failure, self.counts)
        reach = FIRST_REACH
        while self._load_beyond(timeline, past, reach):
            timeline, reach = self._timeline(), reach * REACH_GROWS
            self._count_executions(timeline, past_of(timeline, failure, self.counts))
            past = past_of(timeline, failure, self.counts)
        ends = (compared(timeline, failure, episode) for episode in broken_episodes(past))
        readings: dict[int, Reading] = batch.search.readings({one.id for pair in ends for one in pair if one})
        spans = joined([*self.more_spans, *(span for of_job in self.spans.values() for span in of_job)])
        return WorkedOut(to_store(past), summarise(timeline, failure, past, self.counts, readings, repo), spans)

    def _with_failures(self, rows: Sequence[FailureRow]) -> Iterable[Execution]:
        """Another error of the same test is known only by its identity and kind, which is all that is asked of it."""
        failed, passed_later = defaultdict[int, list[Failure]](list), defaultdict[int, list[Failure]](list)
        for row in rows:
            is_own = row.identity == identity(self.failure)
            failure = self.failure if is_own else Failure(Kind(row.kind), "", row.identity, self.failure.test)
            failed[row.execution] += [] if row.retried else [failure]
            passed_later[row.execution] += [failure] if row.passed_later and is_own else []
        for execution in self.batch.load(failed):
            failures, later = tuple(failed[execution.id]), tuple(passed_later[execution.id])
            yield replace(execution, failures=failures, passed_later=later)

    def _add(self, ids: Iterable[int | None]) -> bool:
        new = self.batch.load(number for number in ids if number not in self.executions)
        self.executions |= {execution.id: execution for execution in new}
        return bool(new)

    def _timeline(self) -> Timeline:
        batch, green = self.batch, set[Execution]()
        for job, spans in self.spans.items():
            for span in joined(spans):
                green.update(_within(batch.green_runs.get(job[0]), span))
                self._add(_within(batch.stopped.get(job), span))
        history = replace(
            batch.trunk,
            executions=tuple(sorted(self.executions.values(), key=lambda one: (one.time, one.id))),
            green_runs=tuple(sorted(green, key=lambda run: run.id)),
            listed=batch.listed,
            files=batch.files,
        )
        return Timeline(history, like=batch.timeline)

    def _span(self, first: Execution | None, last: Execution | None) -> Span:
        """It begins with the first one's commit, since facts about a commit are logged under the commit's time."""
        start = min(first.time, self.batch.commit_time(first.sha, first.time)) if first else NO_START
        return start, max(last.time, self.batch.commit_time(last.sha, last.time)) if last else NO_END

    def _load_neighbours(self) -> None:
        batch = self.batch
        for seen in list(self.executions.values()):
            if ids := batch.neighbours.get(seen.id):
                self._add(ids)
                self.spans[seen.job].append(self._span(*(self.executions.get(number or 0) for number in ids[:2])))
                if not seen.on_trunk:
                    tip = batch.timeline.chain.tip_at(seen.time)
                    time = batch.commit_time(seen.merged_into, batch.trunk.commits[tip].time if tip else NO_START)
                    self.more_spans.append((min(time, seen.time), max(time, seen.time)))
            elif seen.passed_later and seen.job not in batch.timeline.records:  # its first run on the trunk would count
                self.more_spans.append((NO_START, NO_END))

    def _count_executions(self, timeline: Timeline, past: Past) -> bool:
        """A rate is needed only where the failure struck several executions together."""
        key = identity(self.failure)
        sightings, on_pulls = timeline.sightings.get(key, ()), timeline.on_pulls.get(key, ())
        several = any(len(episode.seen) > 1 for episode in (*past.on_trunk, *past.in_time))
        is_flake = past.flakes or len(past.in_time) > 1
        at_once = Counter(one.sha for one in (*sightings, *on_pulls) if not one.on_trunk)
        if self.counts or not (sightings and is_flake and (several or max(at_once.values(), default=0) > 1)):
            return False
        span = min(seen.time for seen in sightings), max(seen.time for seen in sightings)
        self.counts = self.batch.search.count_executions({seen.job for seen in sightings}, *span)
        self.more_spans.append(span)
        return True

    def _load_new_jobs(self, timeline: Timeline) -> bool:
        """Loads the first runs of the jobs that may be a failing job under a new name."""
        lasts = {seen.job: seen for seen in timeline.sightings.get(identity(self.failure), ()) if seen.on_trunk}
        jobs = {job for last in lasts.values() if self._is_open(last) for job in new_jobs(timeline.records, last)}
        for job in jobs:
            self._add(self.batch.search.first_on_trunk(job, FIRST_RUNS) if job[1] else ())
            self.spans[job[0], ""] += [] if job[1] else [(NO_START, NO_END)]
            self.more_spans.append((NO_START, NO_END))
        return bool(jobs)

    def _is_open(self, sighting: Execution) -> bool:
        return self.batch.neighbours.get(sighting.id, (None, None))[1] is None

    def _load_beyond(self, timeline: Timeline, past: Past, reach: int) -> bool:
        """A neighbour that ran without the test, or on a commit that was pushed away, does not end a streak."""
        batch, failure, last = self.batch, self.failure, past.on_trunk[-1] if past.on_trunk else None
        if reach > FIRST_REACH and not (last and last.after is None and last.state is BreakState.BROKEN):
            return False
        nearest = {number for seen in self.executions for number in batch.neighbours.get(seen, ())}
        starts = {episode.before.id for episode in past.breaks if episode.before}

        def is_no_end(one: Execution) -> bool:
            is_lost = one.on_trunk and one.branch == batch.trunk.branch and timeline.place(one) is None
            is_skipped = one.id in starts and timeline.ran(one, failure) is Ran.SKIPPED
            return is_lost or is_skipped or not timeline.is_conclusive(one, failure)

        edges = [one for one in self.executions.values() if one.id in nearest and is_no_end(one)]
        added = False
        for edge in edges if reach == FIRST_REACH else [one for one in edges if last and one.time > last.seen[-1].time]:
            earlier, later = batch.search.beside(edge, FIRST_REACH, reach)
            added |= self._add([*earlier, *later])
            first = self.executions.get(earlier[-1]) if len(earlier) == FIRST_REACH else None
            self.spans[edge.job].append(
                self._span(first, self.executions.get(later[-1]) if len(later) == reach else None)
            )
        if edges and last and timeline.place(last.seen[-1]) is not None:
            shards = other_shards(timeline.records, last.jobs)
            for sha in {edge.sha for edge in edges if edge.time > last.seen[-1].time} if shards else ():
                added |= self._add(batch.search.at_commit(sha, shards))
            batch.load_files(commit.sha for commit in batch.trunk.commits[timeline.code_of(last.seen[-1]) :])
        return bool(edges) and (added or reach == FIRST_REACH)


def _counts(row: FailureRow) -> bool:
    return row.good or row.passed_later or row.kind == Kind.INFRA


def _by_time(items: Iterable[tuple[K, datetime, V]]) -> dict[K, tuple[list[datetime], list[V]]]:
    by_key: dict[K, tuple[list[datetime], list[V]]] = {}
    for key, time, value in sorted(items, key=lambda item: item[1]):
        times, values = by_key.setdefault(key, ([], []))
        times.append(time)
        values.append(value)
    return by_key


def _within(timed: tuple[list[datetime], list[V]] | None, span: Span) -> list[V]:
    times, values = timed or ([], [])
    return values[bisect_left(times, span[0]) : bisect_right(times, span[1])]


def joined(spans: Iterable[Span]) -> list[Span]:
    """Returns the same times as spans that do not overlap, in order."""
    merged: list[Span] = []
    for first, last in sorted(spans):
        if merged and first <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(last, merged[-1][1])
        else:
            merged.append((first, last))
    return merged
