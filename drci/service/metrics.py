"""What /metrics tells Prometheus."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)

from drci.model.report import Category, Status
from drci.project import Project
from drci.store.overview import count_open, count_verdicts
from drci.store.workers import SweepRecord

disable_created_metrics()  # type: ignore[no-untyped-call]
_PROCESS = CollectorRegistry()
ProcessCollector(registry=_PROCESS)
TASKS = Counter("drci_tasks", "Tasks that this worker ran", ["kind", "outcome"], registry=_PROCESS)
WEBHOOKS = Counter("drci_webhooks", "Deliveries that this worker answered", ["status"], registry=_PROCESS)

GAUGES = {
    "drci_sweep_age_seconds": ("Time since a sweep last succeeded", "repository"),
    "drci_sweep_duration_seconds": ("How long that sweep took", "repository"),
    "drci_quota_remaining": ("Requests left this hour, as this worker last heard", "repository"),
    "drci_pulls": ("Open pull requests by their report's status", "repository", "status"),
    "drci_verdicts": ("Jobs of open pull requests that did not pass", "repository", "category"),
    "drci_queue_depth": ("Tasks that are waiting", "queue"),
    "drci_workers": ("Workers that are alive",),
}

Sample = tuple[str, tuple[str, ...], float]


@dataclass(frozen=True, slots=True)
class Watched:
    """A served repository, as /healthz and /metrics show it."""

    label: str  # its name, or a stand-in for a private name
    record: SweepRecord | None
    project: Project | None


def exposition(
    repos: Sequence[Watched], depths: Mapping[str, int], workers: int, started_at: datetime, now: datetime
) -> bytes:
    registry = CollectorRegistry()
    gauges = {name: Gauge(name, text, labels, registry=registry) for name, (text, *labels) in GAUGES.items()}
    gauges["drci_workers"].set(workers)
    for queue, depth in depths.items():
        gauges["drci_queue_depth"].labels(queue).set(depth)
    for repo in repos:
        for name, labels, value in _samples(repo, started_at, now):
            gauges[name].labels(repo.label, *labels).set(value)
    return generate_latest(registry) + generate_latest(_PROCESS)


def _samples(repo: Watched, started_at: datetime, now: datetime) -> Iterator[Sample]:
    record, project = repo.record, repo.project
    yield "drci_sweep_age_seconds", (), (now - ((record and record.succeeded_at) or started_at)).total_seconds()
    if record and record.seconds is not None:
        yield "drci_sweep_duration_seconds", (), record.seconds
    if project:
        if project.api.quota:
            yield "drci_quota_remaining", (), project.api.quota.remaining
        statuses, categories = count_open(project.store), count_verdicts(project.store)
        yield from (("drci_pulls", (status,), statuses[status]) for status in Status)
        yield from (("drci_verdicts", (category,), categories[category]) for category in Category)
