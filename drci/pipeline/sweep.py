"""One pass over a repository's open PRs, which repairs whatever a crash or a lost event left."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

from drci.actions import benchmarks, quarantine
from drci.actions.commands import sweep_commands
from drci.github import Forbidden, NotFound, RateLimited, Rejected, Unauthorized, Unreachable
from drci.model.ci import Pull
from drci.model.errors import describe
from drci.model.records import Head
from drci.pipeline.inputs import is_stale
from drci.pipeline.refresh import check_comment, make_stale, read_ci
from drci.pipeline.trunk import look_closer, watch_trunk
from drci.project import Project, Stopped, digest
from drci.store import records
from drci.sync.backfill import QUOTA_RESERVE, Backfill
from drci.sync.branches import sync_rules_if_due
from drci.sync.head import DORMANT, is_read
from drci.sync.pulls import active_pulls, sync_issues
from drci.sync.pushes import list_pushes, read_pushes
from drci.sync.trunk import sync_trunk

FEW_PULLS = 10  # with no more open PRs than this, every sweep takes a full look at each
FULL_LOOK = timedelta(hours=2)  # how often a quiet PR's comment and other apps' checks are read
ALWAYS_PROBED = 200  # this many of the most recently active PRs have their runs listed in every sweep
PROBE_PERIOD = timedelta(hours=1)  # how often the other PRs have theirs listed
SLOWDOWN = 4  # those periods are this many times longer where quota is to be saved
UNREACHABLE_LIMIT = 3  # after this many PRs in a row, GitHub is taken to be down

Refresh = Callable[[int], object]
"""Refreshes the PR with that number, or queues that work."""

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Sweep:
    """What a sweep did."""

    pulls: int = 0
    refreshed: int = 0
    errors: dict[int, str] = field(default_factory=dict)  # by PR
    trunk_writes: list[str] = field(default_factory=list)  # a line for each write to the trunk's issues
    trunk_error: str | None = None  # an error in writing those issues, or in rerunning a job on the trunk

    def problems(self, repo: str) -> list[str]:
        """Returns one line for each cause of error, however many PRs it struck."""
        causes: dict[str, list[int]] = {}
        for number, error in self.errors.items():
            causes.setdefault(re.sub(rf"\b{number}\b|(?<=/)\d+\b", "N", error), []).append(number)
        of_pulls = [
            f"{repo}#{first}{f' and {len(others)} more' if others else ''}: {self.errors[first]}"
            for first, *others in causes.values()
        ]
        return [*of_pulls, f"{repo}: {self.trunk_error}"] if self.trunk_error else of_pulls


def sweep(
    project: Project, refresh: Refresh, *, queue_read: Callable[[Pull], None] | None = None, dry_run: bool = False
) -> Sweep:
    """Reads what may have changed, and hands each stale PR to `refresh`.

    The service gives `queue_read`, to read each PR's CI in a task of its own, where a slow log holds up no other PR.
    """
    asked = set() if dry_run else sweep_commands(project)
    began = project.now()
    pulls = active_pulls(project)
    sync_issues(project)
    sync_rules_if_due(project, project.default_trunk)
    backfill = Backfill(project, project.settings.history.budget * max(1, len(pulls)))
    list_pushes(backfill)  # first, since a dispatched run is the trunk's only if its workflow also runs on PRs
    sync_trunk(project, project.default_trunk, began)
    if not dry_run:
        benchmarks.cancel_closed(project)
        benchmarks.advance_trunk(project)
    backfill.complete(project.default_trunk)
    read_pushes(backfill, besides={pull.head_sha for pull in pulls})
    look_closer(project, backfill)
    last_sweep = records.SWEPT_AT.get(project.store)
    recent = set() if project.saves_quota else {pull.number for pull in pulls[:ALWAYS_PROBED]}

    read_its_ci = queue_read or partial(read_ci, project, fresh_since=began)

    def read(pull: Pull) -> None:
        head = project.store.head(pull.number)
        if pull.number in asked:
            make_stale(project, pull.number)
        if head:
            sync_trunk(project, head.trunk, began)
        if head is None or pull.number in asked or len(pulls) <= FEW_PULLS or _is_due(project, pull, head):
            check_comment(project, pull)
            read_its_ci(pull)
            return
        is_probed = pull.number in recent or has_turn(pull, _period(project, PROBE_PERIOD), last_sweep, began)
        if _may_have_news(project, pull, head) or (is_probed and _runs_have_changed(project, head)):
            read_its_ci(pull)
        comments_listed = project.store.publication(pull.number).pull_updated_at
        if comments_listed and comments_listed < pull.updated_at:  # deleting a comment moves the PR's time
            check_comment(project, pull)

    done = read_and_refresh(project, pulls, read, refresh)
    records.SWEPT_AT.save(project.store, began)
    if not dry_run:
        quarantine.keep_current(project)
    try:
        done.trunk_writes = watch_trunk(project, Backfill(project, project.settings.history.budget), dry_run=dry_run)
    except (Forbidden, NotFound, Rejected) as error:
        done.trunk_error = describe(error)
    return done


def read_and_refresh(project: Project, pulls: Sequence[Pull], read: Callable[[Pull], None], refresh: Refresh) -> Sweep:
    """Reads each PR, and refreshes those that are then stale. One PR's error stops no other.

    PRs are evidence about each other, so all are read before any is judged. Once the quota runs short, each is
    refreshed as soon as it is read, so that what is left goes to the first in the list.
    """
    done, unreachable = Sweep(len(pulls)), 0
    refreshed, published = set[int](), list[Pull]()

    def attempt(work: Callable[[Pull], None], pull: Pull) -> None:
        nonlocal unreachable
        project.checkpoint()
        try:
            work(pull)
            unreachable = 0
        except (RateLimited, Unauthorized, Stopped):
            raise
        except Exception as error:
            log.debug("refreshing #%d failed", pull.number, exc_info=True)
            done.errors[pull.number] = describe(error)
            unreachable += isinstance(error, Unreachable) and not error.status
            if unreachable == UNREACHABLE_LIMIT:
                raise

    def refresh_if_stale(pull: Pull) -> None:
        if pull.number not in done.errors and is_stale(project, pull):
            project.context.progress(f"Judging {project.repo.name}#{pull.number}")
            before = project.store.publication(pull.number).made_from
            refresh(pull.number)
            refreshed.add(pull.number)
            if project.store.publication(pull.number).made_from not in (before, {}):
                published.append(pull)

    waiting: list[Pull] = []
    for place, pull in enumerate(pulls, 1):
        project.context.progress(f"{project.repo.name}#{pull.number} ({place} of {len(pulls)})")
        attempt(read, pull)
        waiting.append(pull)
        if place == len(pulls) or is_quota_short(project):
            for ready in waiting:
                attempt(refresh_if_stale, ready)
            waiting.clear()
    for pull in published[:-1]:  # what was read or judged after it may bear on it, as a PR that fixes its break does
        attempt(refresh_if_stale, pull)
    done.refreshed = len(refreshed)
    return done


def has_turn(pull: Pull, period: timedelta, last: datetime | None, now: datetime) -> bool:
    """Tells whether the PR's moment in the period has come since `last`. Each has its own, which spreads the work."""
    offset, seconds = pull.number * 0.618 % 1, period.total_seconds()
    return last is None or int(last.timestamp() / seconds + offset) != int(now.timestamp() / seconds + offset)


def _is_due(project: Project, pull: Pull, head: Head) -> bool:
    """Tells whether it is time for a full look, which finds the changes that no cheaper request shows."""
    is_dormant = head.finished and head.quiet_since and project.now() - head.quiet_since > DORMANT
    return has_turn(pull, DORMANT if is_dormant else _period(project, FULL_LOOK), head.checked_at, project.now())


def _may_have_news(project: Project, pull: Pull, head: Head) -> bool:
    """Tells whether the head is new or its CI is under way. To save quota, one that an event just read is skipped."""
    half_interval = timedelta(minutes=project.settings.sweep.interval_minutes / 2)
    was_just_read = head.checked_at is not None and project.now() - head.checked_at < half_interval
    return not is_read(project, pull, head) or not (head.finished or (project.saves_quota and was_just_read))


def _runs_have_changed(project: Project, head: Head) -> bool:
    """Asks GitHub about a finished head. The request is free unless CI has done something or the token is new."""
    return head.finished and digest(project.api.runs_at(head.sha)) != head.runs_digest


def _period(project: Project, usual: timedelta) -> timedelta:
    return usual * SLOWDOWN if project.saves_quota else usual


def is_quota_short(project: Project) -> bool:
    quota = project.api.quota
    return quota is not None and quota.remaining <= quota.limit * QUOTA_RESERVE
