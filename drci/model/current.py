"""Which of a PR head's runs and jobs count: only the newest run and attempt."""

from collections.abc import Iterable
from dataclasses import replace

from drci.model.ci import Job, Run

# These events run on the default branch's tip, which is a PR's head only by chance.
NOT_ABOUT_THE_COMMIT = ("schedule", "workflow_run", "issue_comment", "issues", "repository_dispatch")
# GitHub's own runs, such as a review bot's, and those that a review sets off. They are no CI of the commit.
SIDE_EVENTS = ("dynamic", "pull_request_review", "pull_request_review_comment")


def current_runs(runs: Iterable[Run]) -> list[Run]:
    """The newest of each workflow and event. One that was skipped whole, as for a label, hides no earlier one.

    A cancelled one hides only other cancelled ones, since it may be the twin of a run that did the work.
    """
    newest: dict[tuple[str, str], list[Run]] = {}
    for run in sorted(runs, key=lambda run: (run.conclusion != "skipped", run.created_at, run.id)):
        earlier = newest.get((run.workflow, run.event), []) if run.conclusion == "cancelled" else []
        newest[run.workflow, run.event] = [*(each for each in earlier if did_work(each)), run]
    found = (run for each in newest.values() for run in each if run.event not in NOT_ABOUT_THE_COMMIT)
    return sorted(found, key=lambda run: (run.name, run.event))


def did_work(run: Run) -> bool:
    return run.conclusion not in ("cancelled", "skipped", "action_required")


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
