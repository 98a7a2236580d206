"""What other PRs, and the PR's own earlier pushes, show about a failure."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from itertools import takewhile

from drci.model.ci import Job, JobKey
from drci.model.controls import OtherPull
from drci.model.evidence import Evidence
from drci.model.failure import Failure
from drci.model.history import Execution, identity
from drci.triage.copies import is_copy
from drci.triage.edits import is_prose
from drci.triage.relatives import Relatives
from drci.triage.timeline import Timeline


class Others:
    """Indexes the results of other PRs, and of this PR's earlier pushes, by job and by failure."""

    def __init__(self, evidence: Evidence, timeline: Timeline, own_commits: set[str]) -> None:
        self._evidence, self._timeline, self._controls = evidence, timeline, evidence.controls
        self._open_pulls: dict[str | None, set[int]] = defaultdict(set)
        self._showing: dict[str | None, list[Execution]] = defaultdict(list)
        self._of_job: dict[JobKey, list[Execution]] = defaultdict(list)
        self._independent: set[int] = set()
        self._own: dict[JobKey, list[Execution]] = defaultdict(list)
        self._shown: set[tuple[int, str | None]] = set()
        stack = {push.number for push in self._controls.pushes.values() if push.sha in own_commits}
        pulls = (pull for pull in self._controls.pulls.values() if pull.number not in stack)
        independent = {pull.number for pull in pulls if self._is_independent(pull)}
        for execution in sorted(self._controls.executions, key=lambda execution: execution.time, reverse=True):
            number, keys = self._controls.pushes[execution.sha].number, set(map(identity, execution.failures))
            self._shown.update((execution.id, key) for key in keys)
            if number == evidence.pull.number:
                self._own[execution.job].append(execution)
                continue
            self._of_job[execution.job].append(execution)
            if number in self._controls.pulls and self._controls.pulls[number].open_at == execution.sha:
                for key in keys - set(map(identity, execution.passed_later)):
                    self._open_pulls[key].add(number)
            if number in independent:
                self._independent.add(execution.id)
                for key in keys:
                    self._showing[key].append(execution)
        self.flakes = Relatives(self._controls.relatives)

    def open_pulls_with(self, failure: Failure) -> list[int]:
        """Returns the other open PRs whose head has the failure, whether they are independent or not."""
        return sorted(self._open_pulls.get(identity(failure), ()))

    def authors(self, executions: Iterable[Execution]) -> set[str]:
        return {pull.author for pull in map(self.pull_of, executions) if pull}

    def pull_of(self, execution: Execution) -> OtherPull | None:
        push = self._controls.pushes.get(execution.sha)
        return self._controls.pulls.get(push.number) if push and not execution.on_trunk else None

    def sightings(self, job: Job, failure: Failure) -> list[Execution]:
        """Returns the independent PRs' executions that have the failure, newest first."""
        return [seen for seen in self._showing.get(identity(failure), ()) if self.may_share_causes(seen, job)]

    def may_share_causes(self, execution: Execution, job: Job) -> bool:
        """Tells whether a sighting bears on the job. A failure without secrets does not, if the job had them."""
        return self._had_secrets(execution) or not self.has_secrets(job) or bool(execution.passed_later)

    def has_secrets(self, job: Job) -> bool:
        return not job.reading.secrets_withheld if job.reading else self._evidence.pull.gets_secrets

    def clean_controls(self, job: Job, failure: Failure) -> list[Execution]:
        """Returns other PRs' executions of the job that got past the failure."""
        results = self._results({job.key}, failure)
        return [result for result in results if not self._shows(result, failure)]

    def passes_without_secrets(self, job: Job, failure: Failure) -> bool:
        results = (*self.clean_controls(job, failure), *self._own[job.key])
        return any(
            result.name and result.complete and not self._shows(result, failure) and not self._had_secrets(result)
            for result in results
        )

    def is_own(self, execution: Execution) -> bool:
        push = self._controls.pushes.get(execution.sha)
        return push is not None and push.number == self._evidence.pull.number

    def own_pushes(self, job: Job, failure: Failure) -> list[tuple[Execution, bool]]:
        """Returns the job's last result on each other push of the PR, newest first, and whether it had the failure."""
        results = sorted((*self._own[job.key], *self._own[job.workflow, ""]), key=lambda result: result.time)
        last = {result.sha: result for result in results if self._is_conclusive(result, failure)}
        newest_first = sorted(last.values(), key=lambda result: result.time, reverse=True)
        return [(result, self._shows(result, failure)) for result in newest_first]

    def earlier_pushes(self, job: Job, failure: Failure, started: datetime) -> int:
        """Counts the pushes in a row, just before this one, that had the failure too."""
        earlier = (shows for result, shows in self.own_pushes(job, failure) if result.time < started)
        return sum(takewhile(bool, earlier))

    def streak(self, job: Job, failure: Failure, started: datetime, tested: int | None) -> tuple[Execution, ...]:
        """Returns the results on both sides of the PR's job that all have the failure, up to the first that does not.

        They are ordered by the time of the run or by the trunk commit that it held, whichever gives more authors.
        """
        timeline, seen = self._timeline, self.sightings(job, failure)
        if not seen:
            return ()
        jobs = {job.key, *(execution.job for execution in seen)}
        on_trunk = (result for key in jobs for result in timeline.on_trunk(key))
        results = [*self._results(jobs, failure), *(r for r in on_trunk if timeline.is_conclusive(r, failure))]
        # A test that moves between shards passes in the one that does not run it.
        failed_runs = {result.run_id for result in seen if not result.passed_later}
        results = [result for result in results if self._shows(result, failure) or result.run_id not in failed_runs]
        streaks = [self._streak(results, failure, lambda result: (0, result.began), (0, started))]
        if tested is not None:
            placed = [result for result in results if self.tested(result, job) is not None]
            own = tested, started
            streaks.append(self._streak(placed, failure, lambda one: (self.tested(one, job) or 0, one.began), own))
        return max(streaks, key=lambda streak: len(self.authors(streak)))

    def tested(self, execution: Execution, like: Job) -> int | None:
        """Returns the place of the trunk commit that a run held. An unread one is taken to check out as `like` did."""
        chain = self._timeline.chain
        if (place := self._timeline.code_of(execution)) >= 0:
            return place
        if like.reading and like.reading.checkout and like.reading.checkout.merged_into is None:
            push = self._controls.pushes.get(execution.sha)
            return chain.places.get(push.merge_base or "") if push else None
        return chain.tip_at(execution.time)

    def _streak(
        self,
        results: Sequence[Execution],
        failure: Failure,
        order: Callable[[Execution], tuple[int, datetime]],
        own: tuple[int, datetime],
    ) -> tuple[Execution, ...]:
        """A pass also ends the streak for the failures that began at the same moment."""
        before, after = [r for r in results if order(r) <= own], [r for r in results if order(r) > own]
        before.sort(key=lambda result: (order(result), not self._shows(result, failure), result.id), reverse=True)
        after.sort(key=lambda result: (order(result), self._shows(result, failure), result.id))
        sides = (takewhile(lambda result: self._shows(result, failure), side) for side in (before, after))
        return tuple(result for side in sides for result in side)

    def _results(self, jobs: Iterable[JobKey], failure: Failure) -> list[Execution]:
        """Returns those jobs' passes on any other PR, and their sightings on independent ones."""

        def counts(result: Execution) -> bool:
            if self._shows(result, failure):
                return result.id in self._independent
            return self._is_conclusive(result, failure)

        # A job with no name is a green run, which counts as a pass of each job in it.
        keys = {key for job in jobs for key in (job, (job[0], ""))}
        return [result for key in keys for result in self._of_job[key] if counts(result)]

    def _shows(self, execution: Execution, failure: Failure) -> bool:
        return (execution.id, identity(failure)) in self._shown

    def _is_conclusive(self, execution: Execution, failure: Failure) -> bool:
        return self._shows(execution, failure) or self._timeline.is_conclusive(execution, failure)

    def _had_secrets(self, execution: Execution) -> bool:
        return (pull := self.pull_of(execution)) is None or pull.gets_secrets

    def _is_independent(self, other: OtherPull) -> bool:
        pull = self._evidence.pull
        edits_the_same_code = other.shared_files is None or not all(map(is_prose, other.shared_files))
        is_related = other.author == pull.author or is_copy(pull, other.title, other.author)
        return not (other.newcomer or is_related or edits_the_same_code)
