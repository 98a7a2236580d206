"""Which of a PR's jobs ran which tests. A job that got to its end counts as having run its roster."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta

from drci.model.ci import Job, JobKey
from drci.model.failure import Failure, Kind, groups_of
from drci.model.history import Extent, JobRecord, Need, extent, identity
from drci.triage.case import Case
from drci.triage.matrix import family

STALE_AFTER = timedelta(days=7)
COVERED = 0.98  # of a roster; two rosters are read on different days, between which tests come and go
_LINTER = re.compile(r"(?i)lint|format|style|spell|pre-?commit|clippy|\b(fmt|vet|docs?|documentation|label\w*|title)\b")
_TESTS = re.compile(r"(?i)test|spec|e2e|integration")


def roster(case: Case, job: JobKey) -> frozenset[str] | None:
    """None where no log lists the job's tests. Asks for a log if none has been read lately."""
    if job not in case.rosters:
        record = case.timeline.records.get(job, JobRecord(job))
        last = record.last_pass
        is_due = last and (record.roster_time is None or last.time - record.roster_time > STALE_AFTER)
        if last and is_due and case.timeline.can_read(last):
            case.ask([Need(last.sha, *job, green=True)], essential=True)
        case.rosters[job] = case.evidence.history.rosters.get(record.roster or "")
    return case.rosters[job]


def jobs_that_ran(case: Case, job: JobKey, failure: Failure) -> list[JobKey]:
    """The PR's jobs that had the failure, or got past where it would have struck them."""
    hit, passed = {each.key for each in case.showing[identity(failure)]} | {job}, case.clear_of(failure)
    others = [key for key in passed if key not in hit]
    if failure.kind is Kind.INFRA:  # any job can meet an outage
        return sorted({*hit, *others})
    if failure.test is None:
        return sorted({*hit, *(k for k in others if family(k) == family(job) and not case.matrix.are_shards(job, k))})
    return sorted({*hit, *_running_too(case, others, job, failure.test)})


def _running_too(case: Case, others: Sequence[JobKey], job: JobKey, test: str) -> Iterator[JobKey]:
    """Those of the other jobs that run a test that this one does."""
    names, own = groups_of(test), roster(case, job) if others else None
    is_new_test = own is not None and own.isdisjoint(names)
    for other in others:
        if (theirs := roster(case, other)) is not None and not theirs.isdisjoint(names):
            if test in theirs or not case.matrix.are_shards(job, other):  # shards may split one file
                yield other
        elif (theirs is None or is_new_test) and case.matrix.are_twins(job, other):
            yield other


def ran_elsewhere(case: Case, job: JobKey, others: Iterable[Job]) -> bool:
    """Whether the job's tests ran in those of the others that got to their end."""
    done = [each.key for each in others if extent(each) in (Extent.PASSED, Extent.FAILED)]
    done = [key for key in done if not case.matrix.are_shards(job, key)]
    own, theirs = roster(case, job), {key: roster(case, key) for key in done}
    if any(case.matrix.are_twins(job, key) for key in done if own is None or theirs[key] is None):
        return True
    if not own:
        return False
    return len(own.intersection(frozenset().union(*filter(None, theirs.values())))) >= COVERED * len(own)


def runs_tests(case: Case, job: Job) -> bool:
    """A job is taken to, unless something shows that it only checks the source."""
    record = case.timeline.records.get(job.key, JobRecord(job.key))
    if roster(case, job.key) is not None or _TESTS.search(job.name) or any(each.test for each in job.failures):
        return True
    return not (record.linter or _LINTER.search(job.full_name))


def skipped_test_jobs(case: Case, jobs: Sequence[Job]) -> list[Job]:
    return [job for job in jobs if job.conclusion == "skipped" and (roster(case, job.key) or _TESTS.search(job.name))]
