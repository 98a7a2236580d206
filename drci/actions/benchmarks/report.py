"""Turns a PR's benchmark runs into sections of its report."""

from drci.actions.benchmarks.schedule import new_run
from drci.actions.benchmarks.watch import contained, observe
from drci.bench import plan
from drci.bench.plan import BenchRun
from drci.config import Settings
from drci.model.bench import BenchSection, BenchState
from drci.model.ci import Pull
from drci.model.records import Head
from drci.project import Project
from drci.store import RepoStore
from drci.store import benchmarks as stored


def sections(store: RepoStore, settings: Settings, pull: Pull) -> tuple[BenchSection, ...]:
    """Returns a section for each device that has something to show, from the store alone."""
    if not settings.bench.enabled:
        return ()
    runs = stored.runs(store, [pull.number], BenchRun)
    shown = (
        plan.shown([run for run in runs if run.device == device], pull.head_sha) for device in settings.bench.devices
    )
    return tuple(plan.section(run, store.repo.url, stored.comparison(store, run)) for run in shown if run)


def look_up(project: Project, pull: Pull, head: Head) -> tuple[BenchSection, ...]:
    """Returns the sections, asking GitHub where the store has no results for the head. It writes nothing."""
    by_device = {section.device: section for section in sections(project.store, project.settings, pull)}
    measured = {
        section.device
        for section in by_device.values()
        if (section.head_sha, section.state) == (head.sha, BenchState.DONE)
    }
    for device in project.settings.bench.devices:
        if head.changes and device not in measured:
            with contained(project):
                seen = observe(project, new_run(project, pull.number, head.sha, device, head.changes.merge_base))
                if seen.run.run_id:
                    by_device[device] = plan.section(seen.run, project.repo.url, seen.comparison)
    return tuple(by_device[device] for device in sorted(by_device))
