"""Adds to a PR's evidence what its jobs usually do, and what the logs on both sides say about its tests."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from drci.history.account import catch_up
from drci.history.open_failures import with_open_failures
from drci.history.outline import searching
from drci.model.ci import Job, JobKey, Run
from drci.model.current import current_runs, stands_for
from drci.model.evidence import Evidence
from drci.model.history import Extent, History, JobRecord, extent, steps_kept_from_running
from drci.model.ran import with_listed
from drci.store import RepoStore, habits, rosters, rows
from drci.store.history import Search
from drci.triage.chain import Chain
from drci.triage.echoes import is_silent
from drci.triage.matrix import family
from drci.triage.new_tests import LATER_COMMITS, holds
from drci.triage.unstarted import did_not_start
from drci.triage.untested import longest, may_have_waited


def with_what_ran(store: RepoStore, evidence: Evidence) -> Evidence:
    """Takes evidence that already holds the history of the PR's failures."""
    evidence = with_open_failures(store, _with_green_readings(store, evidence))
    runs = [*current_runs(evidence.runs), *(evidence.queue.runs if evidence.queue else ())]
    jobs = [job for run in runs for job in run.executions]
    if not any(job.red for job in (*jobs, *evidence.external)) and not any(map(did_not_start, runs)):
        return evidence
    catch_up(store, evidence.history.branch)
    with searching(store, evidence.history) as search:
        history = _with_habits(search, evidence.history, jobs)
        return replace(evidence, history=_with_trunk_logs(search, replace(evidence, history=history), runs))


def _with_green_readings(store: RepoStore, evidence: Evidence) -> Evidence:
    """Adds the readings and steps of the PR's green jobs that triage has asked for since the runs were loaded."""
    green = {job.id: job for run in evidence.runs for job in run.jobs or () if job.passed}
    with searching(store, evidence.history) as search:
        read = {green[key].run_id for key, reading in search.readings(green).items() if reading != green[key].reading}
        stored = rows.load_runs(search.connection, search.repo, sorted(read)) if read else []
    fresh = {job.id: job for run in stored for job in run.jobs or () if job.id in green}
    runs = (replace(run, jobs=run.jobs and tuple(fresh.get(job.id, job) for job in run.jobs)) for run in evidence.runs)
    return replace(evidence, runs=tuple(runs)) if fresh else evidence


def _with_habits(search: Search, history: History, jobs: Sequence[Job]) -> History:
    """Adds what is needed to tell a gate, and to tell which tests were kept from running."""
    red = [job for job in jobs if job.red]
    skipped = {job.key for failed in red for job in may_have_waited(failed, jobs)}
    passed_in = {workflow: habits.passed_in(search, workflow) for workflow in sorted({key[0] for key in skipped})}
    usual = {(workflow, name) for workflow, runs in passed_in.items() for run in runs for name in run.jobs}
    skipped |= {key for key in usual if any(key[0] == skip[0] and stands_for(skip[1], key[1]) for skip in skipped)}
    lacking = skipped | {job.key for job in red if extent(job) is not Extent.FAILED}
    looked_at = {job.key for job in longest([job for job in jobs if job.passed])} if lacking or not red else set()
    with_skips = {job.key: job for job in red if steps_kept_from_running(job)}
    records = {record.job: record for record in history.jobs}
    records |= {record.job: record for record in search.job_records((lacking | looked_at) - records.keys())[0]}
    held = rosters.of_jobs(search.connection, search.repo, records.keys() if lacking else {*looked_at, *with_skips})
    sources = {source.job: source for source in search.executions([row.execution for row in held.values()])}
    silent = {job.key for job in red if is_silent(job)}
    for key, record in records.items():
        records[key] = replace(record, roster_from=sources.get(key), gate=key in silent and habits.is_gate(search, key))
        if key in lacking or key in looked_at:
            records[key] = habits.with_failures_seen(search, records[key])
    lacking |= {key for key, job in with_skips.items() if key in records and _had_fewer_tests(job, records[key])}
    history = replace(history, jobs=tuple(records.values()), passed_in=passed_in)
    return _with_whole_rosters(search, history, lacking)


def _had_fewer_tests(job: Job, record: JobRecord) -> bool:
    usual = max((green.test_steps for green in (record.roster_from, record.last_pass) if green), default=0)
    return job.reading is not None and job.reading.test_steps < usual


def _with_whole_rosters(search: Search, history: History, lacking: Collection[JobKey]) -> History:
    """Adds all the tests of the `lacking` jobs' rosters, to every roster that has them."""
    whole = {record.roster for record in history.jobs if record.roster and record.job in lacking}
    if not whole:
        return history
    every = {record.roster for record in history.jobs if record.roster}
    more = rosters.tests_in(search.connection, search.repo, every, (), whole=whole)
    return replace(history, rosters={key: tests | history.rosters.get(key, set()) for key, tests in more.items()})


def _with_trunk_logs(search: Search, evidence: Evidence, runs: Sequence[Run]) -> History:
    """Adds what the tested trunk's logs say about the failed tests that the PR may have added."""
    history, chain = evidence.history, Chain(evidence.history.commits)
    files = evidence.changes.files if evidence.changes else ()
    tests, ids = set[str](), set[int]()
    for run, job in [(of, job) for of in runs for job in of.executions if job.reading]:
        failures = (*job.failures, *(job.reading.retried if job.reading else ()))
        edited = {failure.test for failure in failures if failure.test and any(holds(f, failure) for f in files)}
        if edited and (tested := chain.tested(evidence, run, job)) is not None:
            tests |= edited
            keys = {other.key for other in run.executions if family(other.key) == family(job.key)}
            for commit in chain.commits[tested : tested + LATER_COMMITS + 1]:
                ids |= search.at_commit(commit.sha, keys).keys()
    if not tests:
        return history
    added = search.executions(ids - {execution.id for execution in history.executions})
    executions = tuple(sorted((*history.executions, *added), key=lambda execution: (execution.time, execution.id)))
    listed = rosters.listed_by(search.connection, search.repo, (e for e in executions if e.id in ids), tests)
    return replace(history, executions=executions, listed=with_listed(history.listed, listed))
