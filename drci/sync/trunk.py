"""Keeps a trunk's commits and their lists of runs current."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from itertools import islice

from drci.github import PAGE_SIZE
from drci.history.outline import OLDER_COMMITS, chain_from, whole_chain, window_start
from drci.model.ci import Commit, Run
from drci.project import Project
from drci.store import overview, queue, records
from drci.sync.jobs import list_jobs, list_runs
from drci.sync.queue import find_good_entries, listed_since, sync_queue

TRUNK_EVENTS = ("push", "schedule", "merge_group", "workflow_dispatch")
START_DELAY = timedelta(hours=1)  # a commit listed sooner than this may have had more runs coming


def sync_trunk(project: Project, branch: str, fresh_since: datetime) -> None:
    """Fetches the branch's commits and newest runs, unless that was done since the time given."""
    if project.is_synced(branch, fresh_since):
        return
    store, now = project.store, project.now()
    project.context.progress(f"Reading the history of {branch}")
    is_new, chain = store.tip(branch) is None, _sync_commits(project, branch)
    follow_rename(project, branch, [commit.sha for commit in chain] if is_new else ())
    sync_queue(project, fresh_since)
    find_good_entries(project)
    fresh = list_page(project, branch, chain)
    listed_at = store.listed_at([commit.sha for commit in chain])
    early = {commit.sha for commit in chain if listed_at.get(commit.sha, now) < min(now, commit.time + START_DELAY)}
    running = store.good_runs(store.commits_with_unfinished_runs())
    unfinished = {sha for sha, runs in running.items() if any(run.conclusion is None for run in runs)}
    project.each(lambda sha: list_runs(project, sha), sorted((early | unfinished) - fresh))
    runs = (run for each in store.good_runs(running).values() for run in each)
    project.each(lambda run: list_jobs(project, run), [run for run in runs if run.jobs is not None and run.unfinished])
    project.synced_at[branch] = now


def list_page(project: Project, branch: str, commits: Sequence[Commit], until: datetime | None = None) -> set[str]:
    """Stores one page of the branch's runs: the newest, or the newest up to a time.

    The commits must have had all their runs by that time. Returns those of which the page holds every run.
    """
    page = project.api.recent_runs(branch=branch, **({"created": f"<={until:%Y-%m-%dT%H:%M:%SZ}"} if until else {}))
    shas, since = {commit.sha for commit in commits}, window_start(project, branch)
    runs = [run for run in page if run.event in TRUNK_EVENTS and not run.from_fork]
    # On a quiet trunk the page reaches back to runs that retention would only delete again.
    runs = [run for run in runs if run.head_sha in shas or run.updated_at >= since]
    with_runs = {run.head_sha for run in runs}
    oldest = min((run.created_at for run in page), default=project.now())
    if queue.is_used(project.store):  # a commit's runs in the queue are in no page of its branch
        oldest = max(oldest, listed_since(project))
    whole = {commit.sha for commit in commits if commit.sha in with_runs and commit.time > oldest}
    project.store.save_runs(runs, whole, project.now())
    return whole


def follow_rename(project: Project, branch: str, listed: Collection[str]) -> None:
    """Finds out whether the main trunk had another name, once the runs of those commits have been listed.

    GitHub keeps the old name on old runs. So a name is a former one if it alone has runs at several of the trunk's
    commits, and they are all older than the first run under today's name.
    """
    store = project.store
    chain = (
        {commit.sha for commit in whole_chain(store, branch)} if listed and branch == project.default_trunk else set()
    )
    if not chain or not _under_other_names(
        overview.runs_at(store, chain.intersection(listed)), branch, records.FORMER_NAME.get(store, branch)
    ):
        return
    runs = overview.runs_at(store, chain)
    first = min((run.created_at for run in runs if run.branch == branch and _is_the_trunks(run)), default=project.now())
    earlier = [run for run in _under_other_names(runs, branch, None) if run.created_at < first]
    for name, commits in Counter(name for name, _ in {(run.branch, run.head_sha) for run in earlier}).most_common(1):
        if commits > 1:
            store.save_former_name(branch, name, first)


def _under_other_names(runs: Sequence[Run], branch: str, known: tuple[str, datetime] | None) -> list[Run]:
    """Returns the trunk's runs at commits that have none under its name, or under the former one that is `known`."""
    own = [run for run in runs if _is_the_trunks(run)]
    named = {run.head_sha for run in own if run.branch == branch or (known and run.branch == known[0])}
    return [run for run in own if run.head_sha not in named]


def _is_the_trunks(run: Run) -> bool:
    return run.event in ("push", "schedule") and not run.from_fork


def _sync_commits(project: Project, branch: str) -> list[Commit]:
    store, since = project.store, window_start(project, branch)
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
