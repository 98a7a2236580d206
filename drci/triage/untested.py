"""Whether the change was tested. An excused failure may have kept tests, steps or whole jobs from running."""

from collections.abc import Sequence

from drci.model.ci import Job, JobKey
from drci.model.current import stands_for
from drci.model.history import Execution, Extent, extent, steps_kept_from_running
from drci.model.report import Basis, Category, Remedy, Sentence, Verdict
from drci.triage.case import Case
from drci.triage.rosters import Tests, awaits_own_log, green_log, list_a_green_run, ran_elsewhere, record_of, tests_of

LONGEST_JOBS = 8  # so many of a PR's jobs are looked at to learn whether it ran any test
RECENT_RUNS = 5  # so many runs on good code show whether a job is usually skipped
ENOUGH_PULLS = 3  # a job that so many merged PRs all skipped does not run on PRs


def untested(case: Case, jobs: Sequence[Job], verdicts: Sequence[Verdict]) -> tuple[list[Verdict], list[str]]:
    """Finds the tests that excused failures kept from running, and that ran in no other job.

    Returns the verdicts on those failures, and the names of the skipped jobs that hold such tests.
    """
    stopped = {verdict.job.id for verdict in verdicts if verdict.cut_short}
    whole = [job for job in jobs if job.has_log and job.id not in stopped and _got_to_its_end(job)]
    keys, lacking, skipped = list(dict.fromkeys(job.key for job in whole)), [], set[str]()
    for verdict in (verdict for verdict in verdicts if verdict.job.has_log and not verdict.blocking):
        missing = [verdict.job.key] if verdict.cut_short and verdict.category is not Category.UNSTABLE else []
        missing += _skipped_for(case, verdict.job, jobs) if verdict.echo_of is None else []
        with_tests = (key for key in missing if _may_run_tests(case, key, verdict.job, whole))
        if names := [key[1] for key in with_tests if not ran_elsewhere(case, key, keys)]:
            lacking.append(verdict)
            skipped.update(name for name in names if name != verdict.job.name)
    broken = (verdict for verdict in verdicts if verdict.category is Category.BROKEN_TRUNK)
    outside = [verdict for verdict in broken if not verdict.job.has_log]
    return [*lacking, *outside] if outside and not any_test_ran(case, jobs) else lacking, sorted(skipped)


def skipped_its_tests(case: Case, job: Job) -> bool:
    """Tells whether a job's failure made it skip steps that its green runs do not skip, and that may run tests."""
    last_pass, reading = record_of(case, job.key).last_pass, job.reading
    if reading is None or not steps_kept_from_running(job) - (last_pass.skipped_steps if last_pass else set()):
        return False
    if extent(job) is Extent.STOPPED:
        return True
    green = green_log(case, job.key)  # tests have run, so the rest may only upload their results
    return green.test_steps > max(1, reading.test_steps) if isinstance(green, Execution) else green is Tests.UNREAD


def any_test_ran(case: Case, jobs: Sequence[Job]) -> bool:
    """Tells whether the PR ran any test. A green job with no log to go by is taken to have run some."""
    if any(job.passed and not job.has_log for job in jobs) or any(map(_shows_tests, jobs)):
        return True
    for job in longest([job for job in jobs if job.passed]):
        tests = tests_of(case, job.key)
        if tests is Tests.UNREAD or (tests is Tests.NO_LOG and awaits_own_log(case, job)):
            return False  # logs are asked for one at a time, since the first mostly settles it
        if tests is Tests.SHOWN or (tests is Tests.NO_LOG and (job.reading is None or job.reading.gap)):
            return True
    return False


def longest(jobs: Sequence[Job]) -> list[Job]:
    return sorted(jobs, key=lambda job: (-job.duration, job.key))[:LONGEST_JOBS]


def _got_to_its_end(job: Job) -> bool:
    return job.passed or (job.red and extent(job) is Extent.FAILED)


def _shows_tests(job: Job) -> bool:
    return any(failure.test for failure in job.failures) or bool(job.passed and job.reading and job.reading.test_steps)


def _may_run_tests(case: Case, key: JobKey, failed: Job, whole: Sequence[Job]) -> bool:
    """Tells whether a job that `failed` stopped, or kept from starting, may run tests. In doubt, it may."""
    if key == failed.key and _shows_tests(failed):
        return True
    if record_of(case, key).linter and not record_of(case, key).has_failed_a_test and not record_of(case, key).roster:
        return False
    tests = tests_of(case, key)
    if tests is not Tests.NONE_SHOWN:
        return True
    # A log that shows no tests is believed where other jobs' logs show theirs, or where the job waits for tests.
    return not _shows_tests(failed) and not any(_log_shows_tests(case, job) for job in longest(whole))


def _log_shows_tests(case: Case, job: Job) -> bool:
    if (job.reading and job.reading.counts) or record_of(case, job.key).roster:
        return True
    green = green_log(case, job.key)
    return isinstance(green, Execution) and bool(green.test_steps or green.listed)


def _skipped_for(case: Case, failed: Job, jobs: Sequence[Job]) -> list[JobKey]:
    """Returns the jobs that were skipped because they need the failed one, under the names that they run with."""
    skipped = may_have_waited(failed, jobs)
    if not skipped:
        return []
    runs = case.evidence.history.passed_in.get(failed.workflow, ())
    usual = [run for run in runs if failed.name in run.jobs]
    if not usual and (list_a_green_run(case, failed.key) or not _shows_tests(failed)):
        return [job.key for job in skipped]  # nothing shows which of them would have run
    on_pulls = [run for run in usual if not run.on_trunk]
    recent = ([run for run in usual if run.on_trunk] or on_pulls)[:RECENT_RUNS]
    names = {name for run in recent for name in run.jobs if any(stands_for(job.name, name) for job in skipped)}
    names -= {job.name for job in jobs if job.workflow == failed.workflow and not job.skipped}
    if len(on_pulls) >= ENOUGH_PULLS:
        names = {name for name in names if any(name in run.jobs for run in on_pulls)}
    return [(failed.workflow, n) for n in sorted(names) if 2 * sum(n in run.jobs for run in recent) >= len(recent)]


def may_have_waited(failed: Job, jobs: Sequence[Job]) -> list[Job]:
    """Returns the skipped jobs of a failed job's run that may need it.

    GitHub skips a job as soon as its `if` is false, but one that `needs` others only when they have ended. Where
    nothing in the run passed, no job can have worked out a path filter, and the times are not relied on.
    """
    in_run = [job for job in jobs if job.run_id == failed.run_id]
    skipped = [job for job in in_run if job.skipped]
    if failed.completed_at is None or not any(job.passed for job in in_run):
        return skipped
    return [job for job in skipped if job.completed_at is None or job.completed_at >= failed.completed_at]


def steps(case: Case, lacking: Sequence[Verdict], verdicts: Sequence[Verdict]) -> list[Sentence]:
    """Returns, for each of the `lacking` verdicts, the one step that gets its tests run."""
    by_id = {verdict.job.id: verdict for verdict in verdicts}
    return list(dict.fromkeys(_step(case, verdict, by_id.get(verdict.echo_of or 0, verdict)) for verdict in lacking))


def _step(case: Case, verdict: Verdict, cause: Verdict) -> Sentence:
    if helped_by_rerun(cause):
        return case.how_to_rerun(verdict.job)
    if any(finding.break_lasts for finding in cause.findings):
        return wait_for_the_trunk(case)
    if silenced_in := cause.decisive.silenced_in:
        return "Rebase past ", *case.commit_and_pull(silenced_in), ", which silenced the failing test."
    if cause.fixed_in:
        return "Rebase past ", *case.commit_and_pull(cause.fixed_in), ", which fixed ", case.trunk, "."
    return "Rebase onto the latest ", case.trunk, ", where the break has ended."


def wait_for_the_trunk(case: Case) -> Sentence:
    return "Wait until ", case.trunk, f" is fixed{case.to_a_pull(', and then rebase')}."


def helped_by_rerun(verdict: Verdict) -> bool:
    """Tells whether a rerun can help. It tests the same trunk, so any break must be from outside and have ended."""
    breaks = [finding for finding in verdict.findings if finding.category is Category.BROKEN_TRUNK]
    return all(
        finding.remedy is Remedy.RERUN or (finding.basis is Basis.OUTSIDE_CHANGE and finding.fixed_in)
        for finding in breaks
    )
