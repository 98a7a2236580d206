"""Fills an outline with the rows that a question needs: one PR's verdicts, or a view of the whole trunk."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from drci.history.account import pasts_of
from drci.history.controls import with_controls
from drci.history.outline import searching
from drci.history.what_ran import with_what_ran
from drci.model.ci import Commit, Job, JobKey, Run
from drci.model.current import current_runs
from drci.model.evidence import Evidence
from drci.model.failure import Failure, Kind, groups_of
from drci.model.history import Execution, Extent, History, StoredPast, identity
from drci.store import RepoStore, pull_commits, records, rosters
from drci.store.account import NO_END
from drci.store.history import Search
from drci.triage.case import own_commits
from drci.triage.chain import Chain
from drci.triage.declarations import disabled_name
from drci.triage.matrix import family
from drci.triage.unstarted import did_not_start, places_to_compare

OTHER_JOBS = 60  # of a PR's jobs that did not fail, those nearest to a failed one are asked about
CHECKS_BEGIN = timedelta(hours=3)  # after a commit, by when every service has reported or begun
CHECKS_LAST = timedelta(minutes=10)  # before a commit's unfinished checks are read again
OUTAGE_REACH = timedelta(hours=12)  # an outage further from the PR's jobs and its merge says nothing about it


def with_history(store: RepoStore, evidence: Evidence) -> Evidence:
    """Fills the evidence's outline with the history of the PR's failures. The repository's size costs nothing."""
    evidence = _with_what_has_no_log(store, evidence)
    outline, runs = evidence.history, [*current_runs(evidence.runs), *(evidence.queue.runs if evidence.queue else ())]
    jobs = [job for run in runs for job in run.executions]
    red = [job for job in jobs if job.red]
    if not red:
        return with_what_ran(store, evidence)
    failures, own = [failure for job in red for failure in job.failures], own_commits(evidence)
    chain, by_id = Chain(outline.commits), {run.id: run for run in runs}
    places = {chain.tested(evidence, by_id[job.run_id], job) for job in red}
    places.add(chain.places.get(evidence.pull.merge_commit or ""))
    tested = [chain.commits[place] for place in places if place is not None]
    with searching(store, outline) as search:
        outages = [failure for failure in failures if failure.kind is Kind.INFRA]
        rows = search.failure_rows(_oldest(outline), [each for each in failures if each.kind is not Kind.INFRA])
        started = [run.created_at for run in runs] + [job.started_at for job in red if job.started_at]
        last = max([*started, *filter(None, [evidence.pull.merged_at])])
        rows += search.failure_rows(min(started) - OUTAGE_REACH, outages, last + OUTAGE_REACH)
        sightings = search.executions({row.execution for row in rows}, rows)
        # An outage has no episodes, so the other jobs that it struck need no history of their own.
        struck = (seen for seen in sightings if any(failure.kind is not Kind.INFRA for failure in seen.failures))
        failing = {job.key for job in red} | {seen.job for seen in struck if seen.branch}
        pasts = pasts_of(store, outline, {row.identity for row in rows} - set(map(identity, outages)))
        moments = {NO_END, *(job.started_at.replace(minute=0, second=0) for job in red if job.started_at)}
        ids = set[int]()
        for commit in tested:
            at_commit = search.at_commit(commit.sha, failing)
            ids.update(at_commit)
            moments.add(min(at_commit.values(), default=commit.time))
        ids.update(*(search.around_moment(job, moment) for job in failing for moment in moments))
        executions = _with_those_around(search, sightings, ids.union(*(past.ends for past in pasts.values())))
        near = (execution for execution in executions if execution.id in ids)
        listed = rosters.listed_by(search.connection, search.repo, near, {f.test for f in failures if f.test})
        asked = failing | _nearest_jobs(jobs, red)
        held = {
            key: row.roster for key, row in rosters.of_jobs(search.connection, search.repo, asked).items() if row.roster
        }
        names = {name for failure in failures if failure.test for name in groups_of(failure.test)}
        tests = rosters.tests_in(
            search.connection,
            search.repo,
            set(held.values()),
            names,
            named=_disabled_names(evidence, failures),
        )
        records, roster_logs = search.job_records(asked)
        tolerated = search.tolerated({job.key for job in red})
        records = [replace(record, tolerated=record.job in tolerated) for record in records]
        passes = (each for each in (*executions, *(record.last_pass for record in records)) if each)
        read = (each for each in passes if each.extent is Extent.PASSED and each.parser is not None)
        green = {each.id for each in read if each.job in failing}
        history = replace(
            outline,
            executions=executions,
            pasts=pasts,
            fixing_pulls=_fixing_pulls(store, outline, pasts),
            listed=listed,
            jobs=tuple(records),
            merged=tuple(search.merged_pulls({each.sha for each in executions} | own)),
            files=search.files({each.sha for each in (*executions, *outline.green_runs)}),
            rosters=tests,
            green_logs=search.readings(green | {roster_logs[job.key] for job in red if job.key in roster_logs}),
        )
    return with_controls(store, with_what_ran(store, replace(evidence, history=history)))


def _fixing_pulls(store: RepoStore, outline: History, pasts: Mapping[str, StoredPast]) -> dict[str, tuple[int, ...]]:
    lasting = {key for key, past in pasts.items() if past.on_trunk and past.on_trunk[-1].end is None}
    fixing = pull_commits.fixing_pulls(store, outline.branch) if lasting and not outline.until else {}
    return {key: tuple(numbers) for key, numbers in fixing.items() if key in lasting}


def _with_what_has_no_log(store: RepoStore, evidence: Evidence) -> Evidence:
    """Adds the trunk's results for other services' red checks, and for the workflows that did not start."""
    outline, chain = evidence.history, Chain(evidence.history.commits)
    external = (*evidence.external, *(evidence.queue.external if evidence.queue else ()))
    checks: dict[str, tuple[Job, ...]] = {}
    if keys := {job.key for job in external if job.red}:
        for sha, stored in records.COMMIT_CHECKS.all(store).items():
            found = tuple(job for job in stored.found if job.key in keys)
            if sha in chain.places and _still_holds(
                found, stored.read_at, chain.commits[chain.places[sha]], evidence.now
            ):
                checks[sha] = found
    runs: list[Run] = []
    for run in filter(did_not_start, current_runs(evidence.runs)):
        near = [chain.commits[place].sha for place in places_to_compare(chain, evidence, run)]
        runs += (each for found in store.good_runs(near).values() for each in found if each.workflow == run.workflow)
    return replace(evidence, history=replace(outline, checks=checks, runs_to_compare=tuple(runs)))


def _still_holds(checks: Sequence[Job], read_at: datetime, commit: Commit, now: datetime) -> bool:
    has_ended = not any(job.pending for job in checks) and (bool(checks) or read_at > commit.time + CHECKS_BEGIN)
    return has_ended or now - read_at < CHECKS_LAST


def _with_those_around(search: Search, sightings: Sequence[Execution], ids: set[int]) -> tuple[Execution, ...]:
    others = search.executions(ids - {execution.id for execution in sightings})
    return tuple(sorted((*sightings, *others), key=lambda execution: (execution.time, execution.id)))


def _oldest(outline: History) -> datetime:
    return min(outline.since, outline.commits[0].time) if outline.commits else outline.since


def _nearest_jobs(jobs: Sequence[Job], red: Sequence[Job]) -> set[JobKey]:
    families, workflows = {family(job.key) for job in red}, {job.workflow for job in red}
    others = {job.key for job in jobs} - {job.key for job in red}
    return set(sorted(others, key=lambda key: (family(key) not in families, key[0] not in workflows, key))[:OTHER_JOBS])


def _disabled_names(evidence: Evidence, failures: Sequence[Failure]) -> set[str]:
    issues = (*evidence.issues.disabled, *evidence.issues.enabled_again)
    tests = {failure.test for failure in failures if failure.test}
    return {name for issue in issues for test in tests if (name := disabled_name(issue, test))}
