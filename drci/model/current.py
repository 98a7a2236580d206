"""Chooses which of a PR head's runs and jobs count: for each job, its newest result that was not skipped."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from drci.model.ci import Job, Run
from drci.model.failure import Kind

# These events run on the default branch's tip, which is a PR's head only by chance.
NOT_ABOUT_THE_COMMIT = ("schedule", "workflow_run", "issue_comment", "issues", "repository_dispatch")
# GitHub's own runs, such as a review bot's, and those that a review sets off. They do not test the commit.
SIDE_EVENTS = ("dynamic", "pull_request_review", "pull_request_review_comment")


def current_runs(runs: Iterable[Run]) -> list[Run]:
    """Returns the newest run of each workflow and event, and earlier runs cut down to the jobs that it skipped.

    A cancelled run hides only other cancelled ones, since it may be the twin of a run that did the work.
    """
    alike: dict[tuple[str, str], list[Run]] = {}
    for run in sorted(runs, key=lambda run: (run.conclusion != "skipped", run.created_at, run.id)):
        if run.event not in NOT_ABOUT_THE_COMMIT:
            alike.setdefault((run.workflow, run.event), []).append(run)
    return sorted((run for group in alike.values() for run in _standing(group)), key=lambda run: (run.name, run.event))


def did_work(run: Run) -> bool:
    return run.conclusion not in ("cancelled", "skipped", "action_required")


def current_jobs(run: Run) -> list[Job]:
    """Returns each job in its newest attempt, or in the attempt before if the newest one skipped it."""
    done = run.executions
    if run.attempt == 1:
        return done
    newest = {job.name: job.attempt for job in done}
    jobs = [job for job in done if job.attempt == run.attempt]
    for attempt in range(run.attempt - 1, 0, -1):
        jobs = _with_results_behind_skips(jobs, [job for job in done if job.attempt == attempt])
    names = {job.name for job in jobs}
    for job in (job for job in done if job.attempt == newest[job.name] and job.name not in names):
        if job.red and run.conclusion is None:
            jobs.append(replace(job, conclusion=None))  # it waits for the jobs that are being rerun
        elif not (job.red and run.conclusion == "success"):
            jobs.append(job)
    return sorted(jobs, key=lambda job: job.id)


def stands_for(name: str, other: str) -> bool:
    """Tells whether a job that never began is the other job, or a matrix or called workflow that holds it.

    GitHub fills a matrix's values into a name only when the job begins.
    """
    start, expression, _ = name.partition("${{")
    return name == other or other.startswith(start if expression else (f"{name} (", f"{name} / "))


def _standing(runs: Sequence[Run]) -> list[Run]:
    """Returns the runs whose results still count, given all runs of one workflow and event, oldest first."""
    *earlier, newest = runs
    standing = [newest]
    if newest.conclusion == "cancelled":
        worked = [place for place, run in enumerate(earlier) if did_work(run)]
        if not worked:
            return standing
        earlier, standing = earlier[: worked[-1]], [earlier[worked[-1]], newest]
    if not earlier:
        return standing
    jobs = current_jobs(standing[0])
    for run in (run for run in reversed(earlier) if run.conclusion not in ("skipped", "action_required")):
        if not any(job.skipped for job in jobs):
            break
        if run.jobs is None:  # it is kept so that its jobs get listed, unless that can change no status
            return standing if all(one.conclusion in ("success", "skipped") for one in runs) else [run, *standing]
        jobs = _with_results_behind_skips(jobs, current_jobs(run))
        if names := {job.name for job in jobs if job.run_id == run.id}:
            never_ran = {job.name for job in jobs if job.skipped}  # a failure in this run may be why
            standing.insert(0, _only(run, names | (never_ran & {job.name for job in run.jobs if job.skipped})))
    return standing


def _with_results_behind_skips(jobs: Sequence[Job], earlier: Sequence[Job]) -> list[Job]:
    """Puts the results of an earlier run or attempt in place of the jobs that were skipped since."""
    skipped, present = [job for job in jobs if job.skipped], {job.name for job in jobs if not job.skipped}
    behind = [
        job
        for job in earlier
        if not job.skipped and job.name not in present and any(stands_for(skip.name, job.name) for skip in skipped)
        if not (job.cancelled and not job.steps)  # it never began, so its `if` might have skipped it too
    ]
    behind = [job for job in behind if not _only_reacted(job, earlier, behind)]
    return [*behind, *(job for job in jobs if not (job.skipped and any(stands_for(job.name, b.name) for b in behind)))]


def _only_reacted(job: Job, beside: Sequence[Job], still_standing: Sequence[Job]) -> bool:
    """Tells whether a red job may have run only `if: failure()`, for failures that have since gone."""
    checks_code = any(failure.test or failure.kind in (Kind.BUILD, Kind.LINT) for failure in job.failures)
    if job.reading is None or checks_code or not job.red:
        return False
    before = [other for other in beside if other.red and other.ended_before(job)]
    return bool(before) and not any(other in still_standing for other in before)


def _only(run: Run, names: set[str]) -> Run:
    """Returns the run with only the jobs of those names. It counts as green if none of them failed or is running."""
    part = replace(run, jobs=tuple(job for job in run.jobs or () if job.name in names))
    return replace(part, conclusion="success") if all(job.passed or job.skipped for job in current_jobs(part)) else part
