"""The history of one test, one error or one job: its errors, the PRs that it hit, and its results by commit and job.

What is a break and what is a flake is taken from the trunk's study, so that no other view can disagree.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from drci.history.breaks import Break
from drci.history.flakes import Flake
from drci.history.trunk import Trunk
from drci.model.ci import Commit, JobKey
from drci.model.failure import Failure, Kind
from drci.model.history import Execution, Extent, identity
from drci.store import RepoStore, sightings
from drci.store.sightings import Sighting, Subject

LATEST_COMMITS = 5  # are shown for a test even if it passed there


class Outcome(StrEnum):
    """Of a test or a job at a trunk commit. Where a job has several, the first counts."""

    BROKEN = "broken"
    FAILED = "failed"  # neither in a break nor known as a flake
    FLAKY = "flaky"  # or infrastructure
    STOPPED = "stopped"  # the job was cancelled or cut short, or its log is unread
    PASSED = "passed"


@dataclass(frozen=True, slots=True)
class Error:
    """One way in which the subject failed."""

    failure: Failure  # in its latest wording
    sightings: tuple[Sighting, ...]  # newest first


@dataclass(frozen=True, slots=True)
class JobResult:
    outcome: Outcome
    execution: Execution  # the one that had the failure, or else the last
    sightings: tuple[Sighting, ...]


@dataclass(frozen=True, slots=True)
class CommitResults:
    commit: Commit
    jobs: Mapping[JobKey, JobResult]  # those that are known to have run there
    skipped: int  # newer commits, without the failure, that lie between this one and the last one listed


@dataclass(frozen=True, slots=True)
class SubjectHistory:
    subject: Subject
    trunk: Trunk
    sightings: tuple[Sighting, ...]  # on any commit, newest first; `sightings.MOST` at the most
    errors: tuple[Error, ...]  # the most frequent first
    jobs: tuple[JobKey, ...]  # where it failed, the most often first; then the other jobs that run the test
    pulls: Mapping[int, tuple[Sighting, ...]]  # by the PR on whose last commit they are, the latest first
    on_trunk: Mapping[int, tuple[Sighting, ...]]  # by place on the trunk
    breaks: tuple[Break, ...]
    flakes: tuple[Flake, ...]

    @property
    def places(self) -> list[int]:
        """The trunk commits worth listing, newest first. For a test: the latest, and those at or beside a failure."""
        every = self.trunk.places
        if self.subject.job:
            return every
        near = {place + step for place in self.on_trunk for step in (-1, 0, 1)} | set(every[:LATEST_COMMITS])
        return sorted(near & set(range(len(self.trunk.outline.commits))), reverse=True)

    def outcome(self, sighting: Sighting, place: int) -> Outcome:
        """Of a failure at a trunk commit."""
        covering = (each for each in self.breaks if place in each.places)
        if not sighting.retried and any(sighting.identity in map(identity, each.failures) for each in covering):
            return Outcome.BROKEN
        is_flake = sighting.kind == Kind.INFRA or sighting.identity in self.trunk.flaky
        return Outcome.FLAKY if is_flake else Outcome.FAILED


def subject_of(failure: Failure) -> Subject | None:
    """None where no cause was found, since history cannot be searched for that."""
    if identity(failure) is None:
        return None
    return Subject(test=failure.test) if failure.test else Subject(identity=identity(failure))


def history_of(
    store: RepoStore, trunk: Trunk, subject: Subject, since: datetime | None = None
) -> SubjectHistory | None:
    """None for a subject that drci has never seen. Without `since`, it covers all that is stored."""
    found = sightings.of_subject(store, subject)
    jobs = [job for job, _ in Counter(each.job for each in found).most_common()]
    found = [each for each in found if since is None or each.time >= since]
    if subject.test:
        jobs += [job for job in sightings.jobs_that_run(store, subject.test) if job not in jobs]
    elif subject.job and not found and sightings.any_execution(store, subject.job):
        jobs = [subject.job]
    if not jobs:
        return None
    places = {commit.sha: place for place, commit in enumerate(trunk.outline.commits)}
    by_identity, pulls, on_trunk = defaultdict(list), defaultdict(list), defaultdict(list)
    for each in found:
        by_identity[each.identity].append(each)
        if each.branch and each.sha in places:
            on_trunk[places[each.sha]].append(each)
        elif each.pull:
            pulls[each.pull].append(each)
    failures = sightings.failures_of(store, [seen[0] for seen in by_identity.values()])
    errors = [Error(failures[seen[0]], tuple(seen)) for seen in by_identity.values() if seen[0] in failures]
    breaks = [each for each in trunk.breaks if not by_identity.keys().isdisjoint(map(identity, each.failures))]
    if subject.job:
        breaks = [each for each in breaks if any(execution.job == subject.job for execution in each.jobs)]
    own = {subject_of(error.failure) for error in errors if identity(error.failure) in trunk.flaky}
    return SubjectHistory(
        subject,
        trunk,
        tuple(found),
        tuple(sorted(errors, key=lambda error: -len(error.sightings))),
        tuple(jobs),
        {number: tuple(seen) for number, seen in pulls.items()},
        {place: tuple(seen) for place, seen in on_trunk.items()},
        tuple(breaks),
        tuple(flake for flake in trunk.flakes if subject_of(flake.failure) in own),
    )


def by_commit(store: RepoStore, history: SubjectHistory, part: slice, jobs: Sequence[JobKey]) -> list[CommitResults]:
    """Those jobs' results at a part of `history.places`."""
    commits, places = history.trunk.outline.commits, history.places
    newer = dict(zip(places, (len(commits), *places), strict=False))
    ran: dict[tuple[str, JobKey], list[Execution]] = defaultdict(list)
    for each in sightings.on_trunk_at(store, [commits[place].sha for place in places[part]], jobs):
        ran[each.sha, each.job].append(each)
    found = []
    for place in places[part]:
        sha, results = commits[place].sha, {}
        for job in jobs:
            if executions := ran.get((sha, job)) or ran.get((sha, (job[0], ""))):
                results[job] = _result(history, place, executions, history.on_trunk.get(place, ()))
        found.append(CommitResults(commits[place], results, newer[place] - place - 1))
    return found


def _result(
    history: SubjectHistory, place: int, executions: Sequence[Execution], seen: Iterable[Sighting]
) -> JobResult:
    by_id = {each.id: each for each in executions}
    outcomes = {each: history.outcome(each, place) for each in seen if each.execution in by_id}
    if outcomes:
        worst_first = sorted(outcomes, key=lambda each: list(Outcome).index(outcomes[each]))
        return JobResult(outcomes[worst_first[0]], by_id[worst_first[0].execution], tuple(worst_first))
    last = executions[-1]
    passed = last.extent is Extent.PASSED if history.subject.job else last.complete
    return JobResult(Outcome.PASSED if passed else Outcome.STOPPED, last, ())
