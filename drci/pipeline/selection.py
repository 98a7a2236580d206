"""`poll --pr`, `--sha` and `--quick`: refreshes a few PRs, without the request for each open PR that a sweep makes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial

from drci.actions.commands import run_commands, sweep_commands
from drci.actions.publish import own_comments
from drci.model.ci import Pull, Run
from drci.model.current import current_runs
from drci.model.errors import DrciError
from drci.model.queue import QUEUE_EVENT, pull_in_queue
from drci.pipeline.refresh import make_stale, read_ci
from drci.pipeline.sweep import Refresh, Sweep, read_and_refresh
from drci.project import Project
from drci.store import queue
from drci.sync.head import head_runs, is_about
from drci.sync.pulls import active_pulls, sync_issues
from drci.sync.queue import live_entries, pull_queued_at

FRESH = timedelta(minutes=10)  # a run that ended longer ago has had its own event, or waits for a sweep
LOOK_TIME = timedelta(seconds=30)  # a comment may lack what happened this shortly before it was written


@dataclass(frozen=True, slots=True)
class Selection:
    """The PRs that `poll` was asked to refresh."""

    numbers: tuple[int, ...] = ()
    sha: str | None = None  # a head commit, or the start of one
    quick: bool = False  # take only PRs with a command or a new result, be they named or not

    def __post_init__(self) -> None:
        if self.sha is not None and not re.fullmatch("[0-9a-f]{7,64}", self.sha):
            raise DrciError(f"{self.sha!r} does not name a commit; give at least 7 hex digits of its SHA")

    def __bool__(self) -> bool:
        return bool(self.numbers or self.sha or self.quick)


def sweep_selection(project: Project, selection: Selection, refresh: Refresh, *, dry_run: bool = False) -> Sweep:
    asked = sweep_commands(project) if selection.quick and not dry_run else set()
    began, active = project.now(), active_pulls(project)
    named = _named(project, selection)
    queued = pull_queued_at(project, selection.sha) if selection.sha and not named else None
    if selection.quick:
        pulls = list({pull.number: pull for pull in (*named, *active)}.values())
        wanted = asked | {pull.number for pull in _with_news(project, pulls, {pull.head_sha for pull in named})}
        chosen = [pull for pull in pulls if pull.number in wanted]
    else:
        chosen = named
    in_queue = {*filter(None, [queued]), *(_with_news_from_the_queue(project, began) if selection.quick else ())}
    chosen = list({pull.number: pull for pull in (*_named(project, Selection(tuple(in_queue))), *chosen)}.values())
    sync_issues_once = cache(partial(sync_issues, project))

    def read(pull: Pull) -> None:
        if not selection.quick and not dry_run:
            run_commands(project, pull.number)
        make_stale(project, pull.number)
        read_ci(project, pull, began)
        if not selection.quick or _may_have_failed(project, pull):  # a workflow's database may lack a new quarantine
            sync_issues_once()

    return read_and_refresh(project, chosen, read, refresh)


def latest_news(runs: Iterable[Run]) -> datetime | None:
    """Returns when a run last ended that can change the PR's status: one that did not pass, or the last of all."""
    current = current_runs(runs)
    ended = [run for run in current if run.conclusion]
    news = (run for run in ended if len(ended) == len(current) or run.conclusion not in ("success", "skipped"))
    return max((run.updated_at for run in news), default=None)


def _may_have_failed(project: Project, pull: Pull) -> bool:
    head, jobs = project.store.head(pull.number), (job for run in head_runs(project, pull) for job in run.jobs or ())
    return head is None or bool(head.queue) or any(job.red for job in (*jobs, *head.external))


def _named(project: Project, selection: Selection) -> list[Pull]:
    project.store.save_pulls(map(project.api.pull, selection.numbers))
    return [
        pull
        for pull in project.store.open_pulls()
        if pull.number in selection.numbers or (selection.sha and pull.head_sha.startswith(selection.sha))
    ]


def _with_news_from_the_queue(project: Project, now: datetime) -> Iterator[int]:
    """Yields the PRs whose entries have a result that drci has yet to publish. Its own event may have been dropped."""
    if project.settings.check_run.decides:
        for entry in live_entries(project):
            posted = project.store.publication(entry.number).queue_check
            if not (posted.sha == entry.sha and posted.concluded):
                runs = project.api.runs_at(entry.sha)
                if not runs or latest_news(runs):
                    yield entry.number
    elif queue.is_used(project.store):
        by_entry: dict[tuple[int, str], list[Run]] = defaultdict(list)
        for run in project.api.recent_runs(event=QUEUE_EVENT):
            if number := pull_in_queue(run.branch):
                by_entry[number, run.head_sha].append(run)
        for (number, _), runs in by_entry.items():
            pull, news = project.store.pull(number), latest_news(runs)
            if pull and pull.open and news and now - news < FRESH and not _is_shown(project, pull, news):
                yield number


def _with_news(project: Project, pulls: Sequence[Pull], heads: set[str]) -> list[Pull]:
    """Returns the PRs with a result that their comment lacks.

    It looks among the repository's newest runs, since a workflow's concurrency group drops events, and at `heads`,
    since a rerun keeps its old place in that list.
    """
    runs: dict[str, list[Run]] = defaultdict(list)
    for run in project.api.recent_runs(event="pull_request"):
        runs[run.head_sha].append(run)
    runs |= {sha: project.api.runs_at(sha) for sha in heads}
    return [
        pull
        for pull in pulls
        if (time := latest_news(runs[pull.head_sha]))
        and (pull.head_sha in heads or project.now() - time < FRESH)
        and not _is_shown(project, pull, time)
    ]


def _is_shown(project: Project, pull: Pull, news: datetime) -> bool:
    """Tells whether the PR was read after that time. A workflow may lose its database, so the comment's time counts."""
    head = project.store.head(pull.number)
    if head and is_about(head, pull) and head.checked_at and head.checked_at > news:
        return True
    return any(comment.updated_at > news + LOOK_TIME for comment in own_comments(project, pull.number))
