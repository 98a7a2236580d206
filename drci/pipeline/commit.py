"""Judges what is named by a branch, a SHA or a run: the open PR that it heads, or else the commit by itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from drci import logs
from drci.github import NotFound, Rejected
from drci.history.outline import outline_before, outline_of
from drci.model.ci import NO_PULL, Changes, Commit, Pull, Run
from drci.model.current import NOT_ABOUT_THE_COMMIT, current_runs
from drci.model.errors import DrciError
from drci.model.evidence import Evidence
from drci.model.failure import Reading
from drci.model.history import Need
from drci.model.queue import QUEUE_EVENT, entry_of
from drci.model.records import Head
from drci.pipeline.judge import Judged, judge, with_enough_history
from drci.project import Project
from drci.sync.backfill import Backfill
from drci.sync.evidence import outline_evidence
from drci.sync.head import changes_of
from drci.sync.jobs import annotations_of, list_jobs, list_runs, read_runs
from drci.sync.pulls import sync_issues, sync_merged_pulls
from drci.sync.reports import with_reports
from drci.sync.trunk import sync_trunk

_AS_PUSHES = (*NOT_ABOUT_THE_COMMIT, QUEUE_EVENT)  # events whose runs check out the commit itself


@dataclass(frozen=True, slots=True)
class LoneCommit:
    """A commit that heads no open PR."""

    commit: Commit
    run_id: int | None = None  # the only run to judge


def resolve_ref(project: Project, ref: str) -> int | LoneCommit:
    """Returns the number of the PR that a ref heads, or else its commit. A trunk always stands for its tip."""
    owner, _, branch = ref.rpartition(":")
    if ref != project.default_trunk and (pull := project.api.pull_from(branch, owner)):
        return pull.number
    if owner:
        raise DrciError(f"{project.repo.name} has no open pull request from {ref}; name it by its number")
    try:
        commit = project.api.commit(ref)
    except (NotFound, Rejected):
        raise DrciError(
            f"{project.repo.name} has no branch or commit {ref!r}; check the name, and push it first"
        ) from None
    return (ref != project.default_trunk and project.api.pull_at(commit.sha)) or LoneCommit(commit)


def resolve_run(project: Project, run_id: int) -> int | LoneCommit:
    run = _run(project, run_id)
    if (entry := entry_of(run)) and project.api.pull(entry.number).open:
        return entry.number
    number = project.api.pull_at(run.head_sha) if run.event not in _AS_PUSHES else None
    return number or LoneCommit(project.api.commit(run.head_sha), run.id)


def explain_job(project: Project, run_id: int, job_id: int) -> Reading:
    run = _run(project, run_id)
    run = replace(run, jobs=tuple(project.api.jobs(run)))
    if (job := next((job for job in run.jobs or () if job.id == job_id), None)) is None:
        raise DrciError(f"run {run_id} of {project.repo.name} has no job {job_id}; check the address")
    if job.pending:
        raise DrciError(f"job {job_id} has not ended, so GitHub has no log of it yet; ask again later")
    reading = project.api.read_log(job, partial(logs.read, rules=project.rules, passed=job.passed, roster=True, of=job))
    return with_reports(project, run, job, logs.with_annotations(reading, annotations_of(project, job) or ()))


@dataclass(frozen=True, slots=True)
class _JudgedCommit:
    """A commit's verdicts. One on the trunk is judged by what was known when its CI ended, and not by itself."""

    judged: Judged
    today: Evidence

    @property
    def needs(self) -> Sequence[Need]:
        return self.judged.needs

    @property
    def doubts(self) -> frozenset[tuple[str, str]]:
        return self.judged.doubts

    def again(self, project: Project) -> "_JudgedCommit":
        return _judge(project, self.today)


def classify_commit(project: Project, target: LoneCommit) -> Judged:
    commit, branch = target.commit, project.default_trunk
    sync_issues(project)
    sync_merged_pulls(project)
    sync_trunk(project, branch, project.now())
    list_runs(project, commit.sha)

    def runs() -> list[Run]:
        stored = (run for run in project.store.runs([commit.sha])[commit.sha] if not project.is_benchmark(run))
        if target.run_id:
            chosen = [run for run in stored if run.id == target.run_id]
        else:
            chosen = [run for run in stored if run.event not in NOT_ABOUT_THE_COMMIT or run.event == "schedule"]
        return current_runs(replace(run, event="push") if run.event in _AS_PUSHES else run for run in chosen)

    project.each(lambda run: list_jobs(project, run), [run for run in runs() if run.jobs is None or run.unfinished])
    read_runs(project, runs)
    url = project.repo.commit_url(commit.sha)
    pull = Pull(NO_PULL, commit.title, commit.author, url, commit.sha, "", branch, "", commit.time, open=False)
    head = Head(commit.sha, branch, branch, _changes(project, pull))
    today = replace(outline_evidence(project, pull, head), runs=tuple(runs()))
    [result] = with_enough_history(Backfill(project, project.settings.history.budget), branch, [_judge(project, today)])
    return result.judged


def _judge(project: Project, today: Evidence) -> _JudgedCommit:
    sha, outline = today.pull.head_sha, outline_of(project, today.history.branch)
    if any(commit.sha == sha for commit in outline.commits):
        ended = max((run.updated_at for run in today.runs), default=today.now)
        outline = outline_before(project.store, outline, sha, ended)
    return _JudgedCommit(judge(project, replace(today, history=outline), project.store.revision()), today)


def _changes(project: Project, pull: Pull) -> Changes | None:
    """Returns what the commit changes. A trunk's commit is compared with its parent."""
    commits = outline_of(project, pull.base_ref).commits
    place = next((place for place, commit in enumerate(commits) if commit.sha == pull.head_sha), None)
    if place is None:
        return changes_of(project, pull, pull.base_ref)
    return Changes(commits[place - 1], (pull.head_sha,), project.api.commit_files(pull.head_sha)) if place else None


def _run(project: Project, run_id: int) -> Run:
    try:
        return project.api.run(run_id)
    except NotFound:
        raise DrciError(f"{project.repo.name} has no workflow run {run_id}; check the address") from None
