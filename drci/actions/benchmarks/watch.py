"""Reads from GitHub how a benchmark run is doing, and what it measured. Writes nothing."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from http import HTTPStatus

from drci.bench import plan
from drci.bench.compare import compare, typical_times
from drci.bench.plan import BenchRun
from drci.bench.results import MEGABYTE, read_archive
from drci.github import NotFound, RateLimited, Unauthorized, Unreachable
from drci.model.bench import BenchState, Comparison
from drci.model.ci import Artifact, Run
from drci.model.errors import DrciError, describe
from drci.project import Project
from drci.store import benchmarks as stored

EVENT = "workflow_dispatch"
ARTIFACT = "drci-bench"
MAX_ARTIFACT_BYTES = 32 * MEGABYTE
MAX_BENCHMARKS = 2000
CLOCK_SKEW = timedelta(hours=1)
PASSING_TROUBLE = (RateLimited, Unauthorized, Unreachable)  # these errors say nothing about the run

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class RunState:
    run: BenchRun
    going: int | None = None  # the id of its workflow run, while that has not ended
    comparison: Comparison | None = None
    times: Mapping[str, float] = field(default_factory=dict)  # the head's seconds a call


@contextmanager
def contained(project: Project) -> Iterator[None]:
    """Triage goes on whatever befalls the benchmarks. Their records stay open, so the next look tries again."""
    try:
        yield
    except Exception as error:
        log.warning("%s: benchmarks are held up: %s", project.repo.name, describe(error))
        log.debug("benchmarks failed", exc_info=True)


def observe(project: Project, run: BenchRun) -> RunState:
    if run.state is BenchState.DONE:
        return RunState(run)
    run, workflow_run = _locate(project, run)
    if run.dispatched_at is None:
        return RunState(run)
    if workflow_run and workflow_run.conclusion == "success" and (artifact := _artifact(project, workflow_run)):
        try:
            return _measured(project, run, artifact)
        except DrciError as error:
            if isinstance(error, PASSING_TROUBLE) and error.status != HTTPStatus.NOT_FOUND:
                raise
            return RunState(plan.failed(run, f"Its results cannot be used: {str(error).rstrip('.')}."))
    going = workflow_run.id if workflow_run and workflow_run.conclusion is None else None
    if going:
        run = replace(run, state=BenchState.RUNNING if project.api.has_started(going) else BenchState.QUEUED)
    timeout = timedelta(minutes=project.settings.bench.timeout_minutes)
    return RunState(plan.without_results(run, workflow_run, timeout, project.now()), going)


def _locate(project: Project, run: BenchRun) -> tuple[BenchRun, Run | None]:
    with suppress(NotFound):
        if run.dispatched_at and run.run_id:
            return run, project.api.run(run.run_id)
        since = min(run.base_time, run.created_at) - CLOCK_SKEW
        listed = project.api.workflow_runs(project.settings.bench.workflow, event=EVENT, since=since)
        trusted = (candidate for candidate in listed if candidate.branch == project.repo.default_branch)
        return plan.recognised(run, trusted) or (run, None)
    return run, None


def _artifact(project: Project, workflow_run: Run) -> Artifact | None:
    ours = (
        artifact
        for artifact in project.api.artifacts(workflow_run.id)
        if artifact.name == ARTIFACT and not artifact.expired
    )
    return max(ours, key=lambda artifact: artifact.created_at, default=None)


def _measured(project: Project, run: BenchRun, artifact: Artifact) -> RunState:
    base, head = read_archive(project.api.download(artifact, MAX_ARTIFACT_BYTES))
    if len({name for results in (*base, *head) for name in (*results.timings, *results.mishaps)}) > MAX_BENCHMARKS:
        raise DrciError(f"the artifact holds more than {MAX_BENCHMARKS} benchmarks; select fewer")
    history = stored.recent_history(project.store, run.device)
    comparison = compare(base, head, threshold=project.settings.bench.threshold, history=history)
    return RunState(plan.done(run, comparison), comparison=comparison, times=typical_times(head))
