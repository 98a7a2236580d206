"""A History, arranged for looking things up: by job, by failure, and by place on the trunk."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from drci.model.ci import JobKey
from drci.model.failure import Failure, Kind
from drci.model.history import Execution, Extent, History, JobRecord, Need, identity
from drci.model.ran import Ran, did_run
from drci.triage.chain import Chain

LARGEST_BATCH = 32  # the most unread commits that are asked for at once
_NO_RESULT = (Ran.ABSENT, Ran.UNKNOWN)


@dataclass(frozen=True, slots=True)
class Nearest:
    """The closest trunk execution of a job that shows a failure or clears it."""

    execution: Execution | None
    unread: tuple[Need, ...]  # unread history that is as close or closer, and could change the answer


class Timeline:
    def __init__(self, history: History, like: "Timeline | None" = None) -> None:
        """`like` is the timeline of a history that differs only in its executions. The two share their indexes."""
        self.history = history
        self.chain: Chain = like.chain if like else Chain(history.commits)
        self.records: dict[JobKey, JobRecord] = like.records if like else {job.job: job for job in history.jobs}
        self._needed: dict[JobKey, set[int]] = like._needed if like else {}
        self._ran: dict[tuple[int, JobKey, str | None], Ran] = {}
        self.sightings: dict[str | None, list[Execution]] = defaultdict(list)  # sightings on good code
        self.on_pulls: dict[str | None, list[Execution]] = defaultdict(list)  # sightings on other commits
        self.passed_later: dict[str | None, list[Execution]] = defaultdict(list)  # sightings that a rerun cleared
        self.failures: dict[str | None, Failure] = {}  # each failure as its latest sighting words it
        self.by_id = {execution.id: execution for execution in history.executions}
        self._shown: set[tuple[int, str | None]] = set()
        self._listed: dict[JobKey, list[Execution]] = defaultdict(list)
        self._green: dict[str, list[Execution]] = defaultdict(list)
        self._of_job: dict[JobKey, list[Execution]] = {}
        self._on_trunk: dict[JobKey, list[Execution]] = {}
        self._results: dict[tuple[JobKey, str | None, Kind], list[Execution]] = {}
        self._unread: dict[JobKey, list[int]] = {}
        for execution in history.executions:
            self._add(execution)
        for execution in filter(self._is_good, history.green_runs):
            self._green[execution.job[0]].append(execution)

    def _add(self, execution: Execution) -> None:
        for key in set(map(identity, execution.passed_later)):
            self.passed_later[key].append(execution)
        self.failures |= {
            identity(failure): failure for failure in (*execution.passed_later, *execution.failures)[::-1]
        }
        keys = set(map(identity, execution.failures))
        self._shown.update((execution.id, key) for key in keys)
        if self._is_good(execution):
            self._listed[execution.job].append(execution)
            for key in keys:
                self.sightings[key].append(execution)
        elif execution.branch is None:
            for key in keys:
                self.on_pulls[key].append(execution)

    def _is_good(self, execution: Execution) -> bool:
        """Tells whether it ran on good code. A trunk commit outside the chain was pushed away, or is too new."""
        if execution.on_trunk and execution.branch == self.history.branch:
            return execution.sha in self.chain.places
        return execution.branch is not None

    def place(self, execution: Execution) -> int | None:
        """Returns the place of the trunk commit that it ran on, or None if it ran on other code."""
        return self.chain.places.get(execution.sha) if execution.on_trunk else None

    def code_of(self, execution: Execution) -> int:
        """Returns the place of the trunk commit that it ran on, or that its PR was tested with; -1 if unknown."""
        return self.chain.places.get((execution.sha if execution.on_trunk else execution.merged_into) or "", -1)

    def order(self, execution: Execution) -> tuple[int, datetime]:
        """Returns a key that sorts the trunk's executions by commit, and those of one commit by time."""
        return self.code_of(execution), execution.time

    def shows(self, execution: Execution, failure: Failure) -> bool:
        return (execution.id, identity(failure)) in self._shown

    def ran(self, execution: Execution, failure: Failure) -> Ran:
        """Tells what became of the failure's test, or of its step, in an execution."""
        if self.shows(execution, failure):
            return Ran.FAILED
        if (key := (execution.id, execution.job, identity(failure))) not in self._ran:
            self._ran[key] = self._did_run(execution, failure)
        return self._ran[key]

    def _did_run(self, execution: Execution, failure: Failure) -> Ran:
        failed_in = None
        if execution.log_read or execution.counts or execution.skipped_steps:  # else there is nothing to compare
            same_job = (seen for seen in self.sightings.get(identity(failure), ()) if seen.job == execution.job)
            failed_in = min(same_job, key=lambda seen: abs(seen.time - execution.time), default=None)
        ran = did_run(execution, failure.test, self.history.listed, failed_in)
        if ran is Ran.SKIPPED and failed_in and failed_in.failed_steps & execution.skipped_steps:
            # A step is skipped after an earlier one has failed, or for one commit's sake. That silences no test.
            return Ran.ABSENT if execution.extent is Extent.PASSED else Ran.UNKNOWN
        was_built = failure.kind is Kind.BUILD and Kind.TEST in execution.kinds
        return Ran.ASSUMED if ran is Ran.UNKNOWN and was_built else ran

    def is_conclusive(self, execution: Execution, failure: Failure) -> bool:
        """Tells whether it had the failure, or would have had it if the code were still at fault."""
        ran = self.ran(execution, failure)
        return execution.complete or self.shows(execution, failure) if ran is Ran.FAILED else ran not in _NO_RESULT

    def to_verify(self, execution: Execution, failure: Failure) -> list[Need]:
        """Returns what must be read before a green execution can be said to have run the failure's test or job."""
        is_unread = execution.extent is Extent.PASSED and execution.parser is None and execution.on_trunk
        if is_unread and failure.test:
            return [Need(execution.sha, *execution.job, green=True)]
        return [Need(execution.sha, *execution.job)] if is_unread and execution.id < 0 else []

    def of_job(self, job: JobKey) -> list[Execution]:
        """Returns the job's executions on good code. A green run whose jobs are not listed counts as a pass."""
        if job not in self._of_job:
            passes = [replace(run, job=job) for run in self._green_runs(job)]
            self._of_job[job] = sorted((*self._listed.get(job, ()), *passes), key=lambda execution: execution.time)
        return self._of_job[job]

    def on_trunk(self, job: JobKey) -> list[Execution]:
        if job not in self._on_trunk:
            self._on_trunk[job] = [execution for execution in self.of_job(job) if self.place(execution) is not None]
        return self._on_trunk[job]

    def clean(self, job: JobKey, failure: Failure) -> list[Execution]:
        """Returns the job's executions on the trunk that would have shown the failure, and did not."""
        results = self._conclusive(job, failure)
        has_struck = identity(failure) in self.sightings
        return [execution for execution in results if not self.shows(execution, failure)] if has_struck else results

    def _conclusive(self, job: JobKey, failure: Failure) -> list[Execution]:
        if (key := (job, identity(failure), failure.kind)) not in self._results:
            self._results[key] = [one for one in self.on_trunk(job) if self.is_conclusive(one, failure)]
        return self._results[key]

    def last_pass(self, job: JobKey) -> Execution | None:
        """Returns the job's latest pass on good code, or else its workflow's latest green run on the trunk."""
        if listed := self.records.get(job, JobRecord(job)).last_pass:
            return listed
        return next(
            (execution for execution in reversed(self.on_trunk(job)) if execution.extent is Extent.PASSED), None
        )

    def results(self, job: JobKey, failure: Failure) -> dict[int, Execution]:
        """Returns the job's last conclusive execution at each place on the trunk."""
        return {self.code_of(execution): execution for execution in self._conclusive(job, failure)}

    def executions_of(self, job: JobKey) -> int:
        """Counts the job's complete executions on good code within the window."""
        record = self.records.get(job, JobRecord(job))
        green = sum(run.time >= self.history.since for run in self._green_runs(job))
        return record.on_trunk + record.on_merged + green

    def runs_on_trunk(self, job: JobKey) -> bool:
        record = self.records.get(job, JobRecord(job))
        return bool(record.on_trunk or record.last_run) or any(
            execution.on_trunk for execution in self._listed.get(job, ())
        )

    def green_runs_of(self, workflow: str) -> list[Execution]:
        return self._green.get(workflow, [])

    def _green_runs(self, job: JobKey) -> list[Execution]:
        known = job in self._listed or (job in self.records and self.records[job].last_pass)
        if not known or self._is_tolerated(job):
            return []
        runs_on_trunk = self.runs_on_trunk(job)
        return [run for run in self.green_runs_of(job[0]) if runs_on_trunk or not run.on_trunk]

    def _is_tolerated(self, job: JobKey) -> bool:
        """Tells whether the job can fail in a green run."""
        return any(execution.tolerated for execution in self._listed.get(job, ()))

    # What has not been read

    def unread(self, job: JobKey, places: range) -> list[Need]:
        """Returns what must be read to know how the job went at those trunk commits, in their order."""
        if not places:
            return []
        every, (low, high) = self._unread_places(job), sorted((places[0], places[-1]))
        wanted = every[bisect_left(every, low) : bisect_left(every, high + 1)][:: places.step]
        return [Need(self.chain.commits[place].sha, *job) for place in wanted]

    def can_read(self, execution: Execution) -> bool:
        """Tells whether its log is unread, or was read by another version of the reader and may still be there."""
        return execution.parser != self.history.parser and not execution.log_gone

    def _unread_places(self, job: JobKey) -> list[int]:
        if job not in self._unread:
            if job not in self._needed:
                of_workflow = (need for need in self.history.unread if need.workflow in (None, job[0]))
                self._needed[job] = self._places(need.sha for need in of_workflow if need.job in (None, job[1]))
            places = self._needed[job]
            if self._is_tolerated(job) or not any(other[0] == job[0] for other in self._listed):
                places = places | self._places(run.sha for run in self.green_runs_of(job[0]) if run.on_trunk)
            self._unread[job] = sorted(places)
        return self._unread[job]

    def nearest(self, job: JobKey, failure: Failure, places: range) -> Nearest:
        """Finds the job's first conclusive execution at those trunk commits, taken in their order."""
        results = self.results(job, failure)
        first = min((place for place in results if place in places), key=places.index, default=None)
        passed_over = places if first is None else places[: places.index(first) + 1]
        unread = self.unread(job, passed_over)
        # The farther the search has come, the more it asks for at once.
        distance = places.index(self.chain.places[unread[0].sha]) if unread else 0
        return Nearest(None if first is None else results[first], tuple(unread[: min(distance + 1, LARGEST_BATCH)]))

    def _places(self, shas: Iterable[str]) -> set[int]:
        return {self.chain.places[sha] for sha in shas if sha in self.chain.places}
