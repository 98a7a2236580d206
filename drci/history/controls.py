"""Gathers the controls for one PR: each failed job's rates, and what other PRs and its own earlier pushes showed."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from drci.history.account import pasts_of
from drci.history.outline import searching
from drci.model.ci import Job, JobKey, Pull
from drci.model.controls import Controls, OtherPull, Push, Relative
from drci.model.current import current_runs
from drci.model.evidence import Evidence
from drci.model.failure import Failure, Kind
from drci.model.history import Execution, History, identity
from drci.model.records import Head
from drci.store import RepoStore
from drci.store.controls import ControlRows
from drci.triage.matrix import family
from drci.triage.relatives import Relatives

MOST_JOBS = 24  # failed jobs whose own history is read; the others borrow their siblings'
MOST_SIBLINGS = 6  # of each job that failed with more than an outage
MOST_RELATIVES = 6  # of one error or one test, whose pasts are looked up to find a flake among them


def with_controls(store: RepoStore, evidence: Evidence) -> Evidence:
    """Adds the controls to the evidence. What is read follows the PR's failures, and not the repository's size."""
    runs = [*current_runs(evidence.runs), *(evidence.queue.runs if evidence.queue else ())]
    jobs = [job for run in runs for job in run.executions]
    if not (red := _one_of_each_family_first([job for job in jobs if job.failures])[:MOST_JOBS]):
        return evidence
    failures = [failure for job in jobs for failure in job.failures]
    not_outages = [failure for failure in failures if failure.kind is not Kind.INFRA]
    created, at_head = {run.id: run.created_at for run in runs}, {run.head_sha for run in runs}
    with searching(store, evidence.history) as history:
        rows = ControlRows(
            history.connection, store.repo.id, evidence.pull.number, history.branches, history.since, history.until
        )
        sightings = rows.sightings({key for failure in failures if (key := identity(failure))}, max(created.values()))
        ids = {row.execution for row in sightings} | rows.own_executions({job.workflow for job in red})
        ids.update(*(rows.nearby(key, created[job.run_id]) for job in red for key in (job.key, (job.workflow, ""))))
        executions = [execution for execution in history.executions(ids, sightings) if execution.sha not in at_head]
        pushes, relatives = rows.pushes({execution.sha for execution in executions}), rows.relatives(not_outages)
        numbers = {push.number for push in pushes.values()}
        own_files = set(evidence.changes.files if evidence.changes else ())
        with_strays = {job.workflow for job in jobs if job.red and job.reading and job.reading.stray_errors}
        latest_red = history.executions(set().union(*map(rows.latest_red, with_strays)))
        controls = Controls(
            executions=tuple(execution for execution in executions if execution.sha in pushes),
            pushes=pushes,
            pulls={pull.number: _as_other(pull, head, own_files) for pull, head in rows.pulls(numbers)},
            rates=tuple(map(rows.rate, _with_siblings(red, jobs))),
            usual_errors=_usual_errors(jobs, latest_red, rows.pushes({one.sha for one in latest_red})),
        )
    flakes = _flakes_among(store, evidence.history, relatives, not_outages)
    return replace(evidence, controls=replace(controls, relatives=flakes))


def _flakes_among(
    store: RepoStore, history: History, relatives: Collection[Relative], failures: Sequence[Failure]
) -> tuple[Relative, ...]:
    """Keeps the relatives that came by chance. The error of a break was a bug's, so it suggests no flake."""
    index = Relatives(sorted(relatives, key=repr))
    by_error, by_test = {one.error_signature: one for one in failures}, {one.test: one for one in failures}
    groups = [*map(index.with_same_error, by_error.values()), *map(index.of_same_test, by_test.values())]
    unproven = [[one for one in group if not one.passed_later][:MOST_RELATIVES] for group in groups]
    pasts = dict(history.pasts)
    if unknown := {one.identity for group in unproven for one in group} - pasts.keys():
        pasts |= pasts_of(store, history, unknown)
    flakes = {one for group in unproven for one in group if pasts[one.identity].flakes}
    return tuple(sorted(flakes.union(one for one in relatives if one.passed_later), key=repr))


def _one_of_each_family_first(jobs: Sequence[Job]) -> list[Job]:
    firsts = {family(job.key): job for job in reversed(jobs)}
    return list({job.key: job for job in (*firsts.values(), *jobs)}.values())


def _with_siblings(red: Sequence[Job], jobs: Sequence[Job]) -> list[JobKey]:
    """Returns the jobs to count. One with no name stands for a workflow's green runs whose jobs are not listed."""
    keys = {job.key for job in red} | {(job.workflow, "") for job in red}
    for name in {family(job.key) for job in red if any(one.kind is not Kind.INFRA for one in job.failures)}:
        keys.update(sorted({job.key for job in jobs if family(job.key) == name})[:MOST_SIBLINGS])
    return sorted(keys)


def _usual_errors(jobs: Sequence[Job], red: Sequence[Execution], pushes: Mapping[str, Push]) -> frozenset[int]:
    """Returns the jobs' stray errors that failed jobs also printed on good code, or on two other PRs."""
    wanted = {line.mark for job in jobs if job.reading for line in job.reading.stray_errors}
    on_pulls = {
        (mark, pushes[one.sha].number) for one in red if one.sha in pushes for mark in one.stray_errors & wanted
    }
    on_good_code = {mark for one in red if one.branch for mark in one.stray_errors & wanted}
    return frozenset(
        on_good_code | {mark for mark, pulls in Counter(mark for mark, _ in on_pulls).items() if pulls > 1}
    )


def _as_other(pull: Pull, head: Head | None, own_files: set[str]) -> OtherPull:
    files = head.changes.files if head and head.changes else () if pull.merged_at else None
    shared = None if files is None else tuple(sorted(own_files.intersection(files)))
    open_at = pull.head_sha if pull.open else None
    return OtherPull(pull.number, pull.title, pull.author, pull.newcomer, pull.gets_secrets, open_at, shared)
