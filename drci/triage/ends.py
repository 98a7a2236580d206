"""Decides what has become of a break. It is fixed only by a run in which its test ran and passed."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import NamedTuple

from drci.model.ci import JobKey
from drci.model.failure import Failure
from drci.model.history import BreakState, Execution, JobRecord, Need
from drci.model.ran import Ran
from drci.triage.chain import is_revert
from drci.triage.edits import same_file
from drci.triage.matrix import Matrix, family
from drci.triage.timeline import Timeline

GONE_AFTER, GONE_AFTER_RUNS = timedelta(days=7), 5  # a break is gone once its jobs have run so long without its test
MOST_NEEDS = 8  # the most pieces of history that are asked for at once
MOST_NEW_JOBS = 8
_SAME_RUN = timedelta(seconds=1)  # the times of one run's attempts differ by less


class End(NamedTuple):
    state: BreakState
    execution: Execution | None = None  # the execution that showed the state
    unread: tuple[Need, ...] = ()  # what must be read to be sure


def new_jobs(records: Mapping[JobKey, JobRecord], last: Execution) -> list[JobKey]:
    """Returns the jobs that may be the job of a last sighting under a new name: they began after it had stopped.

    The likeliest come first. A job with no name stands for the unlisted runs of a new workflow.
    """
    stopped = records.get(last.job, JobRecord(last.job)).last_run
    if stopped is None:
        return []
    begun = [job for job, record in records.items() if record.first_run and record.first_run > stopped + _SAME_RUN]
    if not begun:
        return []
    old_workflows = {job[0] for job, record in records.items() if record.first_run and record.first_run <= stopped}
    jobs = (job for job in begun if (job[0] == last.job[0] and job[1]) or job[0] not in old_workflows)
    return sorted(jobs, key=lambda job: (not _is_alike(job, last.job), job))[:MOST_NEW_JOBS]


def other_shards(records: Collection[JobKey], jobs: Collection[JobKey]) -> list[JobKey]:
    """Returns the jobs to which a test of those jobs may have moved."""
    families = set(map(family, jobs))
    siblings = [job for job in records if family(job) in families]
    matrix = Matrix({*siblings, *jobs})
    return sorted(other for other in siblings if other not in jobs and any(matrix.are_shards(j, other) for j in jobs))


def pass_in_a_new_job(timeline: Timeline, failure: Failure, last: Execution) -> Execution | None:
    """Returns the first execution in which a job that has replaced the job of a last sighting passed the test."""
    executions = (execution for job in new_jobs(timeline.records, last) for execution in timeline.on_trunk(job))
    for _, at_commit in groupby(sorted(executions, key=timeline.order), timeline.code_of):
        results = list(at_commit)
        if any(timeline.ran(execution, failure) is Ran.FAILED for execution in results):
            return None
        if passed := next((one for one in results if _takes_over(timeline, failure, one, last.job)), None):
            return passed
    return None


def end_of(timeline: Timeline, failure: Failure, seen: Sequence[Execution]) -> End:
    """Follows the trunk from the last of a break's sightings.

    A green job whose log is unread is taken to have run the test, until a run is known to have left it out.
    """
    last, jobs = seen[-1], _still_failing(timeline, failure, seen)
    renamed, shards = new_jobs(timeline.records, last), other_shards(timeline.records, jobs)
    later = [one for job in (*jobs, *renamed, *shards) for one in timeline.on_trunk(job)]
    later = sorted((one for one in later if timeline.order(one) > timeline.order(last)), key=timeline.order)
    unread = [Need(run.sha, job[0]) for job in renamed if not job[1] for run in timeline.green_runs_of(job[0])[:1]]
    without_it: list[Execution] = []
    examined = timeline.code_of(last)
    for (place, _), group in groupby(later, timeline.order):
        results = {execution: timeline.ran(execution, failure) for execution in group}
        own = {execution: ran for execution, ran in results.items() if execution.job in jobs}
        if Ran.FAILED in own.values():
            without_it.clear()
            continue
        absent = [execution for execution, ran in own.items() if ran is Ran.ABSENT]
        skipped = [execution for execution, ran in own.items() if ran is Ran.SKIPPED]
        is_gone = len(without_it) >= GONE_AFTER_RUNS and next(iter(results)).time - last.time >= GONE_AFTER
        unread_here: list[Need] = []
        for execution, ran in results.items():
            needs = timeline.to_verify(execution, failure) if ran.passed else []
            if execution in own:
                in_doubt = needs and (without_it or absent or skipped or _has_left(timeline, execution))
                passed = ran.passed and not in_doubt
                # Once one run is known to lack the test, one job's logs are enough to watch for its return.
                needs = [] if without_it and execution.job != without_it[0].job else needs
            elif execution.job in renamed:
                passed = _takes_over(timeline, failure, execution, last.job)
            else:
                passed, needs = bool(absent) and ran is Ran.PASSED, needs if absent and not without_it else []
            if passed:
                return End(BreakState.FIXED, execution, (*unread, *timeline.to_verify(execution, failure))[:MOST_NEEDS])
            unread_here += needs
        if skipped:
            return End(BreakState.SILENCED, skipped[0], tuple(unread[:MOST_NEEDS]))
        if is_gone and own:
            return End(BreakState.GONE, next(iter(own)))
        if len({need.sha for need in unread if need.job}) < (len(without_it) or MOST_NEEDS):
            unread += unread_here  # the longer the test has been away, the more is asked for at once
        if absent:
            without_it.append(absent[0])
            commits, examined = timeline.chain.commits[examined + 1 : place + 1], place
            files = timeline.history.files
            unread += [Need(commit.sha, files=True) for commit in commits if failure.test and commit.sha not in files]
            edits = [commit for commit in commits if edits_the_test(files.get(commit.sha, ()), failure)]
            if edits and not unread_here:  # it was deleted, or taken back together with the change that added it
                state = BreakState.FIXED if any(map(is_revert, edits)) else BreakState.SILENCED
                return End(state, absent[0], tuple(unread[:MOST_NEEDS]))
    return End(BreakState.BROKEN, None, tuple(unread[:MOST_NEEDS]))


def _still_failing(timeline: Timeline, failure: Failure, seen: Sequence[Execution]) -> list[JobKey]:
    """Returns the jobs that had the failure to the last. One that recovered earlier cannot show the break's end."""
    last_of_job, end = {execution.job: timeline.order(execution) for execution in seen}, timeline.order(seen[-1])

    def got_over_it(job: JobKey) -> bool:
        between = (one for one in timeline.on_trunk(job) if last_of_job[job] < timeline.order(one) <= end)
        return any(timeline.is_conclusive(execution, failure) for execution in between)

    return [job for job in last_of_job if not got_over_it(job)]


def _takes_over(timeline: Timeline, failure: Failure, execution: Execution, old_job: JobKey) -> bool:
    """Tells whether a new job passed the old job's test. If its log is silent, their names must be alike."""
    ran = timeline.ran(execution, failure)
    return ran is Ran.PASSED or (ran is Ran.ASSUMED and _is_alike(execution.job, old_job))


def _is_alike(one: JobKey, other: JobKey) -> bool:
    return family(one)[1] == family(other)[1]


def _has_left(timeline: Timeline, execution: Execution) -> bool:
    """Tells whether the execution is only assumed from a green run, and its workflow has since dropped the job."""
    job = execution.job
    stopped: datetime | None = timeline.records.get(job, JobRecord(job)).last_run
    if execution.id > 0 or stopped is None or stopped > execution.time:
        return False
    siblings = (record for key, record in timeline.records.items() if key[0] == job[0] and key[1])
    return any(record.last_run and record.last_run > stopped + _SAME_RUN for record in siblings)


def edits_the_test(files: Iterable[str], failure: Failure) -> bool:
    """Tells whether one of the files holds the failure's test. The id's own file goes before that of the error."""
    start, separator, _ = (failure.test or "").partition("::")
    file = start if separator and "." in start else failure.file
    return failure.test is not None and file is not None and any(same_file(file, path) for path in files)
