"""A PR's benchmarks as sections of its report."""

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
    """One for each device that has something to show. From the store alone."""
    if not settings.bench.enabled:
        return ()
    runs = stored.runs(store, [pull.number], BenchRun)
    shown = (plan.shown([run for run in runs if run.device == each], pull.head_sha) for each in settings.bench.devices)
    return tuple(plan.section(run, store.repo.url, stored.comparison(store, run)) for run in shown if run)


def look_up(project: Project, pull: Pull, head: Head) -> tuple[BenchSection, ...]:
    """The same, but where the store has no results for the head, GitHub is asked. Writes nothing."""
    found = {section.device: section for section in sections(project.store, project.settings, pull)}
    measured = {each.device for each in found.values() if (each.head_sha, each.state) == (head.sha, BenchState.DONE)}
    for device in project.settings.bench.devices:
        if head.changes and device not in measured:
            with contained(project):
                seen = observe(project, new_run(project, pull.number, head.sha, device, head.changes.merge_base))
                if seen.run.run_id:
                    found[device] = plan.section(seen.run, project.repo.url, seen.comparison)
    return tuple(found[device] for device in sorted(found))
