"""Keeps the runs of each PR in step with what is wanted of them."""

from datetime import datetime

from drci.actions.benchmarks.drive import holding, reconcile
from drci.actions.benchmarks.watch import contained
from drci.bench import plan
from drci.bench.plan import BenchRun
from drci.model.ci import Commit, Pull
from drci.model.records import Head
from drci.project import Project
from drci.store import benchmarks as stored


def request(project: Project, pull: Pull, sha: str, by: str, at: datetime) -> None:
    """Records a maintainer's request for one commit, given by its full SHA. The next `advance` acts on it."""
    stored.save_request(project.store, pull.number, sha.lower(), by, at)


def is_busy(project: Project, pull: Pull) -> bool:
    """Says, from the store alone, whether a run is open or a request has not been acted on."""
    if not project.settings.bench.enabled:
        return False
    runs = stored.runs(project.store, [pull.number], BenchRun)
    asked_at = stored.requests(project.store, pull.number).get(pull.head_sha)
    heeded = asked_at is None or any(run.asked_at == asked_at for run in runs)
    return not heeded or any(run.open for run in runs)


def advance(project: Project, pull: Pull, head: Head) -> None:
    """Takes the PR's runs one step further. Raises nothing."""
    options = project.settings.bench
    if not options.enabled:
        return
    with contained(project), holding(project, pull.number) as runs:
        asked, changes, wanted = stored.requests(project.store, pull.number), head.changes, []
        rules = options.model_dump(include={"label", "paths", "always"})
        if pull.open and changes and (asked or plan.qualifies(pull, changes.files, **rules)):
            for device in options.devices:
                fresh = new_run(project, pull.number, pull.head_sha, device, changes.merge_base)
                run = next((run for run in runs if run.key == fresh.key), fresh)
                wanted.append(plan.wanted(run, options.retries, fork=pull.fork, asked_at=asked.get(pull.head_sha)))
        reconcile(project, runs, wanted)


def cancel_closed(project: Project) -> None:
    """Cancels the runs of PRs that have been closed or merged."""
    for number in stored.open_numbers(project.store) if project.settings.bench.enabled else ():
        if (pull := project.store.pull(number)) and not pull.open:
            with contained(project), holding(project, number) as runs:
                reconcile(project, runs, [])


def new_run(project: Project, number: int, sha: str, device: str, base: Commit) -> BenchRun:
    return BenchRun(number, sha, device, base.sha, base.time, project.now())
