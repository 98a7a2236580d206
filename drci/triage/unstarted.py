"""Workflows that ended with no job to show, as an invalid file does on every push."""

from drci.model.ci import Job, Run
from drci.model.evidence import Evidence
from drci.model.history import Need
from drci.triage.case import Case
from drci.triage.chain import Chain

NEAREST = 10  # how many trunk commits, up to the tested one, are searched for a run to compare with


def as_job(run: Run) -> Job:
    """Returns the run as a job with no name, so that a pattern for all of a workflow's jobs matches it."""
    return Job(run.id, "", run.url, run.conclusion, run.workflow, run.name)


def did_not_start(run: Run) -> bool:
    return run.conclusion == "startup_failure" or (run.conclusion == "failure" and run.jobs == ())


def places_to_compare(chain: Chain, evidence: Evidence, run: Run) -> range:
    tested = chain.tested(evidence, run, as_job(run))
    return range(0) if tested is None else range(tested, max(-1, tested - NEAREST), -1)


def cannot_start_on_trunk(case: Case, run: Run) -> bool:
    """Tells whether the trunk's nearest run of the workflow did not start either, and the PR leaves the file alone."""
    history, changes = case.evidence.history, case.evidence.changes
    if not did_not_start(run) or changes is None or run.workflow in changes.files:
        return False
    for sha in (case.chain.commits[place].sha for place in places_to_compare(case.chain, case.evidence, run)):
        there = [other for other in history.runs_to_compare if (other.head_sha, other.workflow) == (sha, run.workflow)]
        if Need(sha) in history.unread or any(other.conclusion == "failure" and other.jobs is None for other in there):
            case.ask([Need(sha, run.workflow)], essential=True)
            return False
        if there := [other for other in there if other.conclusion not in ("skipped", "cancelled")]:
            return all(map(did_not_start, there))
    return False
