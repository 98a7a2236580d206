"""Lists all that maintainers have silenced, and works out how each of those tests and jobs has done since."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time
from functools import cached_property, partial
from itertools import islice
from math import log

from drci.model.ci import Issue, Job, JobKey
from drci.model.evidence import FlakyRule, Issues, Policy
from drci.model.history import Need
from drci.model.quarantine import Quarantine, Silenced, SilencedBy, TrackRecord
from drci.model.subjects import Sighting, Subject
from drci.store import RepoStore, names, sightings
from drci.triage import declarations

ALWAYS = datetime.fromtimestamp(0, UTC)
LEAST_PASSES = 20
BY_LUCK = 0.01  # a flake counts as gone after as many passes in a row as it would have only this often
MOST_SUBJECTS = 20  # a record covers this many of a test's parameter sets, a pattern's jobs or a rule's errors
MOST_JOBS = 2  # passes are counted in this many jobs: those where the failure struck most


@dataclass(frozen=True, slots=True)
class Entry:
    """A declaration, with a way to get its track record. That takes queries, so a page asks only for those it shows."""

    silenced: Silenced
    record: Callable[[], TrackRecord]


def has_stopped_failing(failures: int, runs: int, passes_in_a_row: int) -> bool:
    """Whether a flake that struck `failures` of `runs` runs would hardly go on to pass that many in a row."""
    rate = max(1, failures) / max(runs, failures + 1, 2)
    return passes_in_a_row >= LEAST_PASSES and passes_in_a_row * log(1 - rate) <= log(BY_LUCK)


def silenced(records: "TrackRecords", issues: Issues, policy: Policy, now: datetime) -> list[Entry]:
    """Quarantines come first, the one that ends soonest at the top."""

    def entries() -> Iterator[Entry]:
        for held in sorted(issues.quarantines, key=lambda held: held.until):
            if now < held.until:
                declared = Silenced(SilencedBy.QUARANTINE, held.test, held.by, held.since, held.until, held.url)
                yield Entry(declared, partial(records.of_quarantine, held))
        for issue in issues.disabled:
            if name := declarations.disabled_test(issue):
                yield Entry(_by_issue(SilencedBy.DISABLED_ISSUE, name, issue), partial(records.of_disabled, issue))
        for issue in issues.unstable:
            if name := declarations.unstable_job(issue):
                yield Entry(_by_issue(SilencedBy.UNSTABLE_ISSUE, name, issue), partial(records.of_unstable, issue))
        for pattern in policy.unstable:
            yield Entry(Silenced(SilencedBy.UNSTABLE_SETTING, pattern), partial(records.of_job_pattern, pattern))
        for rule in policy.flaky_rules:
            until = datetime.combine(rule.expires, time(23, 59, 59), UTC) if rule.expires else None
            if until is None or now.date() <= until.date():
                name = " and ".join(rule.captures) + (f" in {rule.name}" if rule.name else "")
                yield Entry(Silenced(SilencedBy.FLAKY_RULE, name, until=until), partial(records.of_rule, rule))

    return list(entries())


def _by_issue(kind: SilencedBy, name: str, issue: Issue) -> Silenced:
    return Silenced(kind, name, issue.author or None, issue.created_at, url=issue.url)


class TrackRecords:
    """Works out track records from the stored history of one trunk."""

    def __init__(
        self,
        store: RepoStore,
        branch: str,
        tests: Sequence[str] | None = None,
        jobs: Mapping[JobKey, str] | None = None,
    ) -> None:
        """A caller that has the names of all tests and jobs at hand passes them, which spares queries."""
        self._store, self._branch, self._tests, self._jobs = store, branch, tests, jobs

    def of_quarantine(self, held: Quarantine) -> TrackRecord:
        return self._of_tests([test for test in self._holding(held.test) if held.covers(test)], held.since)

    def of_disabled(self, issue: Issue) -> TrackRecord:
        similar = self._holding(declarations.disabled_test(issue).partition(" (")[0])
        return self._of_tests([test for test in similar if declarations.disabled_name(issue, test)], issue.created_at)

    def of_unstable(self, issue: Issue) -> TrackRecord:
        jobs = [key for key, name in self._job_names.items() if declarations.is_unstable_by(issue, name)]
        return self._of_jobs(jobs, issue.created_at)

    def of_job_pattern(self, pattern: str) -> TrackRecord:
        def as_job(key: JobKey, full_name: str) -> Job:
            return Job(0, key[1], "", None, key[0], full_name.removesuffix(key[1]).removesuffix(" / "))

        jobs = [key for key, name in self._job_names.items() if declarations.named(as_job(key, name), [pattern])]
        return self._of_jobs(jobs, None)

    def of_rule(self, rule: FlakyRule) -> TrackRecord:
        keys = [key for key, headline in self._headlines.items() if declarations.fits_rule(rule, headline)]
        failures = [
            failure
            for failure in self._sightings(Subject(identity=key) for key in keys)
            if rule.name in self._job_names.get(failure.job, failure.job_name)
        ]
        return self._record(failures, _worst_jobs(failures, ()), None)

    @cached_property
    def _job_names(self) -> Mapping[JobKey, str]:
        return names.jobs(self._store) if self._jobs is None else self._jobs

    @cached_property
    def _headlines(self) -> Mapping[str, str]:
        return names.headlines(self._store)

    def _holding(self, text: str) -> list[str]:
        return names.tests(self._store, text) if self._tests is None else [test for test in self._tests if text in test]

    def _sightings(self, subjects: Iterable[Subject]) -> list[Sighting]:
        first = islice(subjects, MOST_SUBJECTS)
        return [failure for subject in first for failure in sightings.of_subject(self._store, subject)]

    def _of_tests(self, tests: Sequence[str], since: datetime | None) -> TrackRecord:
        failures = self._sightings(Subject(test=test) for test in tests)
        on_rosters = sightings.jobs_that_run(self._store, tests[0]) if tests and not failures else ()
        running, unread = [], []
        for job in _worst_jobs(failures, on_rosters):
            is_left_out, newest = sightings.left_out_by(self._store, self._branch, job, tests[:MOST_SUBJECTS])
            if not is_left_out:
                running.append(job)
                unread += [Need(newest.sha, *job, green=True)] if newest else []
        record = self._record(failures, running, since)
        return replace(record, matches=bool(tests), runs=bool(running), unread=tuple(unread))

    def _of_jobs(self, jobs: Sequence[JobKey], since: datetime | None) -> TrackRecord:
        failures = self._sightings(Subject(job=job) for job in jobs)
        return self._record(failures, _worst_jobs(failures, jobs), since)

    def _record(self, failures: Sequence[Sighting], jobs: Collection[JobKey], since: datetime | None) -> TrackRecord:
        """A failure on an unmerged PR may be that PR's bug, so it counts only if it passed on a rerun."""
        counted = {failure.execution: failure for failure in failures if failure.branch or failure.passed_later}
        later = [failure.time for failure in counted.values() if failure.time > (since or ALWAYS)]
        runs = sightings.count_since(self._store, self._branch, jobs, ALWAYS)
        passes = sightings.count_since(self._store, self._branch, jobs, max(later, default=since or ALWAYS))
        can_return = has_stopped_failing(
            sum(failure.job in jobs for failure in counted.values()), runs - passes, passes
        )
        return TrackRecord(bool(jobs), len(later), max(later, default=None), passes, can_return)


def _worst_jobs(failures: Iterable[Sighting], otherwise: Sequence[JobKey]) -> list[JobKey]:
    most_struck = Counter(failure.job for failure in failures).most_common(MOST_JOBS)
    return [job for job, _ in most_struck] or list(otherwise[:MOST_JOBS])
