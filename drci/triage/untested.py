"""Whether the change was tested: an excused job that was cut short says nothing about the PR."""

from collections.abc import Sequence

from drci.model.ci import Job
from drci.model.report import Basis, Category, Sentence, Verdict
from drci.triage.case import Case
from drci.triage.rosters import ran_elsewhere, runs_tests, skipped_test_jobs


def untested(case: Case, jobs: Sequence[Job], verdicts: Sequence[Verdict]) -> list[Verdict]:
    """The excused jobs that kept tests from running, their own or those of jobs that waited for them."""
    excused = (each for each in verdicts if not each.blocking and each.category is not Category.UNSTABLE)
    found = []
    for verdict in (each for each in excused if each.job.has_log):
        job = verdict.job
        lacking = [job] if verdict.cut_short and runs_tests(case, job) else []
        if verdict.echo_of is None and not any(failure.test for failure in job.failures):
            lacking += skipped_test_jobs(case, _may_have_waited(job, [e for e in jobs if e.run_id == job.run_id]))
        if not all(ran_elsewhere(case, each.key, jobs) for each in lacking):
            found.append(verdict)
    outside = [each for each in verdicts if not each.job.has_log and each.category is Category.BROKEN_TRUNK]
    return [*found, *outside] if outside and not any_test_ran(case, jobs) else found


def any_test_ran(case: Case, jobs: Sequence[Job]) -> bool:
    """Another service that passed is taken to have run some."""
    return any(job.passed and not job.has_log for job in jobs) or any(
        job.has_log and (job.passed or any(each.test for each in job.failures)) and runs_tests(case, job)
        for job in jobs
    )


def _may_have_waited(failed: Job, run_jobs: Sequence[Job]) -> list[Job]:
    """GitHub skips a job as soon as its `if` is false, but one that `needs` another only when that one has ended."""
    if failed.completed_at is None or not any(job.passed for job in run_jobs):
        return list(run_jobs)
    return [job for job in run_jobs if job.completed_at is None or job.completed_at >= failed.completed_at]


def steps(case: Case, found: Sequence[Verdict], verdicts: Sequence[Verdict]) -> list[Sentence]:
    """For each of those jobs, the one step that gets its tests run."""
    by_id = {verdict.job.id: verdict for verdict in verdicts}
    return list(dict.fromkeys(_step(case, each, by_id.get(each.echo_of or 0, each)) for each in found))


def _step(case: Case, verdict: Verdict, cause: Verdict) -> Sentence:
    if helped_by_rerun(cause):
        return case.how_to_rerun(verdict.job)
    if cause.fixed_in:
        return "Rebase past ", *case.commit_and_pull(cause.fixed_in), ", which fixed ", case.trunk, "."
    return wait_for_the_trunk(case)


def wait_for_the_trunk(case: Case) -> Sentence:
    return "Wait until ", case.trunk, f" is fixed{case.to_a_pull(', and then rebase')}."


def helped_by_rerun(verdict: Verdict) -> bool:
    """A rerun holds the same trunk, so it gets past a break only if that came from outside and has ended."""
    breaks = [finding for finding in verdict.findings if finding.category is Category.BROKEN_TRUNK]
    return all(each.basis is Basis.OUTSIDE_CHANGE and each.fixed_in for each in breaks)
