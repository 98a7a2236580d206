"""Which of a PR head's runs and jobs count: only the newest run and attempt."""

from collections.abc import Iterable
from dataclasses import replace

from drci.model.ci import Job, Run

# These events run on the default branch's tip, which is a PR's head only by chance.
NOT_ABOUT_THE_COMMIT = ("schedule", "workflow_run", "issue_comment", "issues", "repository_dispatch")


def current_runs(runs: Iterable[Run]) -> list[Run]:
    """The newest of each workflow and event. A run that was skipped whole, as for a label, hides no earlier one."""
    oldest_first = sorted(runs, key=lambda run: (run.conclusion != "skipped", run.created_at, run.id))
    newest = {(run.workflow, run.event): run for run in oldest_first if run.event not in NOT_ABOUT_THE_COMMIT}
    return sorted(newest.values(), key=lambda run: (run.name, run.event))


def current_jobs(run: Run) -> list[Job]:
    """Each job in its newest attempt."""
    done = run.executions
    newest = {job.name: job.attempt for job in done}
    jobs = []
    for job in (job for job in done if job.attempt == newest[job.name]):
        left_behind = job.red and job.attempt < run.attempt
        if left_behind and run.conclusion is None:
            jobs.append(replace(job, conclusion=None))  # it waits for the jobs that are being rerun
        elif not (left_behind and run.conclusion == "success"):
            jobs.append(job)
    return jobs
