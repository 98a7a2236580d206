"""Which jobs a rerun would tell something about."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from drci.model.ci import Job, Run
from drci.model.current import current_jobs, current_runs
from drci.model.failure import Kind
from drci.model.report import Basis, Category, Report, Verdict

MAY_FLAKE = (Kind.TEST, Kind.CRASH, Kind.TIMEOUT)
UNPROVEN = (Basis.NEVER_SEEN, Basis.UNCONFIRMED)


@dataclass(frozen=True, slots=True)
class Rerun:
    """GitHub takes one request for a run at a time: for one job, or for all that did not pass."""

    run: Run
    jobs: tuple[Job, ...]  # those worth a rerun
    all_failed: tuple[Job, ...] | None  # every red job of the run, where the others only echo those


def worth_rerunning(report: Report, runs: Sequence[Run], per_job: int) -> list[Rerun]:
    current = current_runs(runs)
    hits = Counter(failure.signature for run in current for job in run.executions for failure in job.failures)
    found = []
    for run in (run for run in current if run.conclusion is not None):
        tries = Counter(job.name for job in run.executions)
        verdicts = [verdict for verdict in report.verdicts if verdict.job.run_id == run.id]
        jobs = tuple(each.job for each in verdicts if tries[each.job.name] <= per_job and _in_doubt(each, hits, report))
        ids = {job.id for job in jobs}
        ids |= {each.job.id for each in verdicts if each.echo_of in ids}
        red = tuple(job for job in current_jobs(run) if job.red)
        if jobs:
            found.append(Rerun(run, jobs, red if all(job.id in ids for job in red) else None))
    return found


def _in_doubt(verdict: Verdict, hits: Counter[str | None], report: Report) -> bool:
    findings = verdict.findings
    if verdict.echo_of is not None or any(each.category is Category.BROKEN_TRUNK for each in findings):
        return False
    blamed = [each for each in findings if not each.category.excused]
    if not blamed:
        return any(each.basis is Basis.INFRASTRUCTURE for each in findings)
    failure = blamed[0].failure
    lone = len(blamed) == 1 and failure.signature is not None and hits[failure.signature] == 1
    return lone and blamed[0].basis in UNPROVEN and failure.kind in MAY_FLAKE and not report.pending
