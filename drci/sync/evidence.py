"""A PR's evidence, from what has been synced. It asks GitHub nothing."""

from dataclasses import replace

from drci import logs
from drci.history.evidence import with_history
from drci.history.outline import outline_of
from drci.model.ci import Job, Pull
from drci.model.evidence import Evidence
from drci.model.history import Extent, History
from drci.model.records import Head
from drci.project import Project
from drci.sync.branches import rules_for
from drci.sync.head import head_runs
from drci.sync.pulls import issues
from drci.sync.queue import stored_queue_runs


def outline_evidence(project: Project, pull: Pull, head: Head) -> Evidence:
    """Returns a PR's evidence, with only the outline of the trunk: its commits, and which of them are read."""
    return Evidence(
        repo=project.repo,
        pull=pull,
        history=outline_of(project, head.trunk),
        now=project.now(),
        changes=head.changes,
        runs=tuple(run for run in head_runs(project, pull) if not project.is_benchmark(run)),
        external=head.external,
        issues=issues(project),
        policy=project.policy,
        warnings=head.warnings,
        unseen=head.unseen,
        rules=rules_for(project, pull),
        expected=head.expected,
        conflicts=head.conflicts,
        queue=stored_queue_runs(project, head),
    )


def completed(project: Project, evidence: Evidence) -> Evidence:
    """Adds the rows of history that bear on the PR's failures."""
    evidence = with_history(project.store, evidence)
    runs = tuple(
        replace(run, jobs=tuple(_beside_green(job, evidence.history) for job in run.jobs)) if run.jobs else run
        for run in evidence.runs
    )
    return replace(evidence, runs=runs)


def _beside_green(job: Job, history: History) -> Job:
    """Picks an unknown tool's error again, preferring a line that the job's last green log lacks."""
    if job.reading is None or not any(failure.guesses for failure in job.failures):
        return job
    passes = (past for past in reversed(history.executions) if past.job == job.key and past.extent is Extent.PASSED)
    green = next((history.green_logs[past.id] for past in passes if past.id in history.green_logs), None)
    return replace(job, reading=logs.against_green(job.reading, green)) if green else job
