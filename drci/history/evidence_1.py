"""Opens saved evidence of format 1, which holds a whole history as runs. It goes through a store, as live runs do."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from tempfile import TemporaryDirectory

from drci import logs
from drci.history.evidence import with_history
from drci.history.outline import outline
from drci.model.ci import Job, Pull, Run
from drci.model.evidence import Evidence
from drci.store import Database, RepoStore


@dataclass(frozen=True)
class WholeHistory:
    """The parts of format 1's history that today's lacks."""

    merged: tuple[Pull, ...] = ()
    runs: Mapping[str, tuple[Run, ...]] = field(default_factory=dict)  # of each commit whose runs were listed
    reruns: tuple[Run, ...] = ()


def from_format_1(evidence: Evidence, whole: WholeHistory) -> Evidence:
    saved = evidence.history
    evidence = replace(evidence, runs=tuple(map(_upgraded, evidence.runs)))
    with TemporaryDirectory() as folder, closing(Database(f"sqlite:///{folder}/evidence.db")) as database:
        store = RepoStore(database, evidence.repo)
        store.register()
        store.save_pulls(whole.merged)
        store.save_commits(saved.commits)
        store.save_files({commit.sha: () for commit in saved.commits})  # the format has none
        if saved.commits:
            store.save_tip(saved.branch, saved.commits[-1].sha)
        store.save_runs([], list(whole.runs), evidence.now)
        runs = (*whole.reruns, *(run for of_commit in whole.runs.values() for run in of_commit))
        store.import_runs(map(_upgraded, runs))
        return with_history(store, replace(evidence, history=outline(store, saved.branch, saved.since)))


def _upgraded(run: Run) -> Run:
    def upgraded(job: Job) -> Job:
        if job.reading is None:
            return job
        failures = tuple(map(logs.upgraded, job.reading.failures))
        return replace(job, reading=replace(job.reading, failures=failures))

    return replace(run, jobs=run.jobs and tuple(map(upgraded, run.jobs)))
