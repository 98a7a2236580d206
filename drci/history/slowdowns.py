"""The benchmarks that got slower on the trunk."""

from drci.bench import plan, trunk
from drci.config import Settings
from drci.model.bench import Slowdown
from drci.store import RepoStore, benchmarks


def slowdowns(store: RepoStore, settings: Settings) -> list[Slowdown]:
    """Those that last and those that are gone, oldest first. From the store alone; `settings` are the repository's."""
    runs = benchmarks.runs(store, plan.TRUNK_TICKETS, plan.BenchRun)
    by_device = ([run for run in runs if run.device == device] for device in sorted({run.device for run in runs}))
    found = (each for own in by_device for each in trunk.slowdowns(own, settings.bench.threshold, store.repo.url))
    return sorted(found, key=lambda each: each.found_at)
