"""Keeps the outline of a trunk's history current, and loads it for triage."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from itertools import islice

from drci.github import PAGE_SIZE
from drci.model.ci import Commit, Pull, Run
from drci.model.current import current_runs
from drci.model.evidence import History
from drci.project import Project
from drci.store import RepoStore
from drci.sync.jobs import is_unfinished, list_jobs, list_runs

TRUNK_EVENTS = ("push", "schedule", "merge_group")
OLDER_COMMITS = 40  # kept from before the window, as a baseline for PRs that branched off then
START_DELAY = timedelta(hours=1)  # a commit listed sooner than this may have had more runs coming


def sync_trunk(project: Project, branch: str, fresh_since: datetime) -> None:
    """Fetches the branch's commits and newest runs, unless that was done since the time given."""
    if branch in project.synced_at and project.synced_at[branch] >= fresh_since:
        return
    now = project.now()
    project.context.progress(f"Reading the history of {branch}")
    chain = _sync_commits(project, branch)
    fresh = _sync_newest_runs(project, branch, chain)
    known = history(project, branch)
    listed_at = project.store.listed_at(list(known.runs))
    early = {commit.sha for commit in chain if listed_at.get(commit.sha, now) < min(now, commit.time + START_DELAY)}
    running = {sha for sha, runs in known.runs.items() if any(run.conclusion is None for run in runs)}
    project.each(lambda sha: list_runs(project, sha), sorted((early | running) - fresh))
    listed = (run for runs in history(project, branch).runs.values() for run in runs if run.jobs is not None)
    project.each(lambda run: list_jobs(project, run, history=True), list(filter(is_unfinished, listed)))
    project.synced_at[branch] = now


def history(project: Project, branch: str) -> History:
    """From the store alone."""
    revision, since = project.store.revision(), window_start(project)
    loaded, known = project.histories.get(branch, (None, None))
    if known is None or loaded != revision or known.since != since:
        known = load_history(project.store, branch, since, project.parser)
        project.histories[branch] = revision, known
    return known


def latest_merges(known: History) -> list[Pull]:
    return sorted(known.merged, key=merged_at, reverse=True)


def merged_at(pull: Pull) -> datetime:
    return pull.merged_at or pull.updated_at


def window_start(project: Project) -> datetime:
    return days_back(project.now(), project.settings.history.days)


def days_back(now: datetime, days: float) -> datetime:
    """The midnight before. It moves once a day, so that verdicts on an idle repository stand still."""
    return (now - timedelta(days=days)).replace(hour=0, minute=0, second=0, microsecond=0)


def good_runs(runs: Iterable[Run], *, on_trunk: bool) -> tuple[Run, ...]:
    """Those of a commit's runs that tested the commit itself."""
    if on_trunk:
        return tuple(run for run in runs if run.event in TRUNK_EVENTS and not run.from_fork)
    return tuple(current_runs(runs))


def load_history(store: RepoStore, branch: str, since: datetime, parser: str | None = None) -> History:
    chain = list(chain_from(store.commits(), store.tip(branch), since))
    merged = tuple(pull for pull in store.merged_pulls(since) if pull.base_ref == branch)
    on_trunk = {commit.sha for commit in chain}
    stored = store.runs(on_trunk | {pull.head_sha for pull in merged}, parser)
    runs = {sha: good_runs(found, on_trunk=sha in on_trunk) for sha, found in sorted(stored.items())}
    return History(branch, since, tuple(reversed(chain)), merged, runs, tuple(store.reruns(since, parser)))


def chain_from(commits: Mapping[str, Commit], tip: str | None, since: datetime) -> Iterator[Commit]:
    """First parents from the tip, through the window and a little beyond, as far as they are known."""
    older, sha = 0, tip
    while sha is not None and sha in commits and older < OLDER_COMMITS:
        yield commits[sha]
        older, sha = older + (commits[sha].time < since), commits[sha].parent


def _sync_commits(project: Project, branch: str) -> list[Commit]:
    store, since = project.store, window_start(project)
    commits, listing, tip = store.commits(), project.api.commits(branch), None
    chain: list[Commit] = []
    while page := list(islice(listing, PAGE_SIZE)):
        tip = tip or page[0].sha
        store.save_commits(commit for commit in page if commit.sha not in commits)
        commits |= {commit.sha: commit for commit in page}
        chain = list(chain_from(commits, tip, since))
        if chain[-1].parent is None or sum(commit.time < since for commit in chain) >= OLDER_COMMITS:
            break
    if tip and tip != store.tip(branch):
        store.save_tip(branch, tip)
    return chain


def _sync_newest_runs(project: Project, branch: str, chain: list[Commit]) -> set[str]:
    """One page shows new runs, schedules and recent reruns. Returns the commits of which it holds every run."""
    page = project.api.recent_runs(branch=branch)
    shas, since = {commit.sha for commit in chain}, window_start(project)
    # On a quiet trunk the page reaches back to runs that retention would only delete again.
    runs = [run for run in good_runs(page, on_trunk=True) if run.head_sha in shas or run.updated_at >= since]
    with_runs = {run.head_sha for run in runs}
    oldest = min((run.created_at for run in page), default=project.now())
    whole = {commit.sha for commit in chain if commit.sha in with_runs and commit.time > oldest}
    project.store.save_runs(runs, whole, project.now(), history=True)
    return whole
