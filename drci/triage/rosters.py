"""Which of a PR's jobs ran which tests. A job that got to its end counts as having run its roster."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from enum import Enum, auto

from drci.model.ci import Job, JobKey
from drci.model.failure import Failure, Kind, groups_of
from drci.model.history import Execution, Extent, JobRecord, Need, identity
from drci.model.queue import QUEUE_EVENT
from drci.triage.case import Case
from drci.triage.matrix import family

STALE_AFTER = timedelta(days=7)
COVERED = 0.98  # the share of a roster that other jobs must run; it is not all, since tests come and go


class Tests(Enum):
    """What a job's logs on good code say about whether it runs tests."""

    SHOWN = auto()  # a log shows tests, or the job has failed one
    NONE_SHOWN = auto()  # a green log was read and shows none, though a quiet tool may have run some
    UNREAD = auto()  # a green log has been asked for
    NO_LOG = auto()  # the job has never passed on good code, or that log has expired


def record_of(case: Case, job: JobKey) -> JobRecord:
    return case.timeline.records.get(job, JobRecord(job))


def roster(case: Case, job: JobKey) -> frozenset[str] | None:
    """Returns the job's usual tests, or None where no log names them. Asks for a log if none has been read lately."""
    if job not in case.rosters:
        record = record_of(case, job)
        last = record.last_pass
        if last and (record.roster_time is None or last.time - record.roster_time > STALE_AFTER):
            _ask_for_log(case, last)
        case.rosters[job] = case.evidence.history.rosters.get(record.roster or "")
    return case.rosters[job]


def green_log(case: Case, job: JobKey) -> Execution | Tests:
    """Returns a recent green execution of the job on good code whose log was read, or else why there is none."""
    record = record_of(case, job)
    usual, last = record.roster_from, record.last_pass
    usual = usual if usual and usual.extent is Extent.PASSED and usual.log_read else None
    if last is None:
        return Tests.UNREAD if list_a_green_run(case, job) else Tests.NO_LOG
    if last.log_read:
        return last
    if usual and last.time - usual.time <= STALE_AFTER:
        return usual
    was_asked = _ask_for_log(case, last)
    return usual or (Tests.UNREAD if was_asked else Tests.NO_LOG)


def tests_of(case: Case, job: JobKey) -> Tests:
    record = record_of(case, job)
    if record.roster or record.has_failed_a_test or (record.roster_from and record.roster_from.test_steps):
        return Tests.SHOWN
    green = green_log(case, job)
    if isinstance(green, Tests):
        return green
    return Tests.SHOWN if green.test_steps or green.listed or green.counts else Tests.NONE_SHOWN


def list_a_green_run(case: Case, job: JobKey) -> bool:
    """Asks for the jobs of the workflow's newest green run, where they may show the job passing. True if it asked."""
    workflow, changes, timeline = job[0], case.evidence.changes, case.timeline
    newest = max(timeline.green_runs_of(workflow), key=lambda run: (run.on_trunk, run.time), default=None)
    if newest is None:
        return False
    # A job that good code has never run is not looked for in one run after another.
    passes = (record.last_pass for key, record in timeline.records.items() if key[0] == workflow)
    may_be_new = any(last and last.time >= newest.time for last in passes) or (changes and workflow in changes.files)
    if may_be_new and not timeline.runs_on_trunk(job):
        return False
    case.ask([Need(newest.sha, workflow)], essential=True)
    return True


def awaits_own_log(case: Case, job: Job) -> bool:
    """Asks for the log of one of the PR's green jobs. Returns False if it has been read, or has expired."""
    reading, run = job.reading, case.runs[job.run_id]
    if run.event == QUEUE_EVENT or (reading and (reading.log_gone or reading.parser == case.evidence.history.parser)):
        return False
    case.ask([Need(run.head_sha, *job.key, green=True, own=True)], essential=True)
    return True


def _ask_for_log(case: Case, green: Execution) -> bool:
    if can_read := case.timeline.can_read(green):
        case.ask([Need(green.sha, *green.job, green=True)], essential=True)
    return can_read


def jobs_that_ran(case: Case, job: JobKey, failure: Failure) -> list[JobKey]:
    """Returns the PR's jobs that had the failure, or that got past the point where it would have struck them."""
    hit, passed = {other.key for other in case.showing[identity(failure)]} | {job}, case.clear_of(failure)
    if failure.kind is Kind.INFRA:  # any job can meet an outage
        return sorted({*hit, *passed})
    if failure.test is None:
        return sorted({*hit, *(k for k in passed if family(k) == family(job) and not case.matrix.are_shards(job, k))})
    if passed.keys() <= hit:
        return sorted(hit)
    names = groups_of(failure.test)
    if (key := (identity(failure), failure.test)) not in case.may_run:  # the same for every job that has the failure
        rosters = ((other, roster(case, other)) for other in passed if other not in hit)
        case.may_run[key] = [other for other, tests in rosters if tests is None or not tests.isdisjoint(names)]
    own = roster(case, job)
    is_new_test = own is not None and own.isdisjoint(names)  # then no roster has it, and the job's twins run it
    others = [other for other in (passed if is_new_test else case.may_run[key]) if other not in hit]
    return sorted({*hit, *_running_too(case, others, job, failure.test)})


def _running_too(case: Case, others: Sequence[JobKey], job: JobKey, test: str) -> Iterator[JobKey]:
    """Yields those of the other jobs that also run one of this job's tests."""
    names, own = groups_of(test), roster(case, job)
    is_new_test = own is not None and own.isdisjoint(names)
    for other in others:
        if (theirs := roster(case, other)) is not None and not theirs.isdisjoint(names):
            if test in theirs or not case.matrix.are_shards(job, other):  # shards may split one file
                yield other
        elif (theirs is None or is_new_test) and case.matrix.are_twins(job, other):
            yield other


def ran_elsewhere(case: Case, job: JobKey, whole: Iterable[JobKey]) -> bool:
    """Tells whether the job's tests ran in the `whole` jobs, which are those of the PR that got to their end."""
    done = [key for key in whole if not case.matrix.are_shards(job, key)]
    own, theirs = roster(case, job), {key: roster(case, key) for key in done}
    twins = (key for key in done if (own is None or theirs[key] is None) and case.matrix.are_twins(job, key))
    if any(own is None or tests_of(case, twin) is not Tests.NONE_SHOWN for twin in twins):
        return True
    if not own:
        return False
    return len(own.intersection(frozenset().union(*filter(None, theirs.values())))) >= COVERED * len(own)
