"""One pass over a repository's open PRs, which repairs whatever a crash or a lost event left."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from drci.actions import benchmarks
from drci.actions.commands import sweep_commands
from drci.github import Forbidden, NotFound, RateLimited, Rejected, Unauthorized, Unreachable
from drci.model.ci import Pull
from drci.model.errors import describe
from drci.pipeline.refresh import has_turn, needs_refresh
from drci.pipeline.trunk import watch_trunk
from drci.project import SLOWDOWN, Project, Stopped
from drci.sync.backfill import Backfill
from drci.sync.branches import sync_rules_if_due
from drci.sync.pulls import active_pulls, sync_issues
from drci.sync.trunk import sync_trunk

FEW_PULLS = 10  # with no more than this, every sweep looks at all there is to see
ALWAYS_PROBED = 200  # the most recently active PRs; the others take turns
PROBE_PERIOD = timedelta(hours=1)
UNREACHABLE_LIMIT = 3  # PRs in a row, after which GitHub is taken to be down

Refresh = Callable[[int, datetime, bool], object]
"""Refreshes a PR, or queues that: its number, when the sweep began, and whether to be thorough."""

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Sweep:
    pulls: int = 0
    refreshed: int = 0
    errors: dict[int, str] = field(default_factory=dict)  # by PR
    trunk_writes: list[str] = field(default_factory=list)  # a line for each, about its issues
    trunk_error: str | None = None  # in keeping its issues, or in a rerun there

    def problems(self, repo: str) -> list[str]:
        """One line for each cause, however many PRs it struck."""
        causes: dict[str, list[int]] = {}
        for number, error in self.errors.items():
            causes.setdefault(re.sub(rf"\b{number}\b|(?<=/)\d+\b", "N", error), []).append(number)
        of_pulls = [
            f"{repo}#{first}{f' and {len(others)} more' if others else ''}: {self.errors[first]}"
            for first, *others in causes.values()
        ]
        return [*of_pulls, f"{repo}: {self.trunk_error}"] if self.trunk_error else of_pulls


def sweep(project: Project, refresh: Refresh, *, dry_run: bool = False) -> Sweep:
    """The most recently active PRs come first, so that a short quota goes to them."""
    asked = set() if dry_run else sweep_commands(project)
    began = project.now()
    pulls = active_pulls(project)
    sync_issues(project)
    sync_rules_if_due(project, project.default_trunk)
    sync_trunk(project, project.default_trunk, began)
    if not dry_run:
        benchmarks.cancel_closed(project)
        benchmarks.advance_trunk(project)
    Backfill(project, project.settings.history.budget * max(1, len(pulls))).complete(project.default_trunk)
    always, period = (0, PROBE_PERIOD * SLOWDOWN) if project.saves_quota else (ALWAYS_PROBED, PROBE_PERIOD)
    last_sweep, recent = project.store.note("probed", datetime), {pull.number for pull in pulls[:always]}

    def refresh_if_stale(pull: Pull) -> bool:
        thorough = len(pulls) <= FEW_PULLS or pull.number in asked
        probe = pull.number in recent or has_turn(pull, period, last_sweep, began)
        if stale := thorough or needs_refresh(project, pull, began, probe=probe):
            refresh(pull.number, began, thorough)
        return stale

    done = refresh_each(project, pulls, refresh_if_stale)
    project.store.save_note("probed", began)
    try:
        done.trunk_writes = watch_trunk(project, Backfill(project, project.settings.history.budget), dry_run=dry_run)
    except (Forbidden, NotFound, Rejected) as error:
        done.trunk_error = describe(error)
    return done


def refresh_each(project: Project, pulls: Sequence[Pull], work: Callable[[Pull], bool]) -> Sweep:
    """`work` tells whether it refreshed the PR. One PR's error stops no other."""
    done, unreachable = Sweep(len(pulls)), 0
    for place, pull in enumerate(pulls, 1):
        project.checkpoint()
        project.context.progress(f"{project.repo.name}#{pull.number} ({place} of {len(pulls)})")
        try:
            done.refreshed += work(pull)
            unreachable = 0
        except (RateLimited, Unauthorized, Stopped):
            raise
        except Exception as error:
            log.debug("refreshing #%d failed", pull.number, exc_info=True)
            done.errors[pull.number] = describe(error)
            unreachable += isinstance(error, Unreachable) and not error.status
            if unreachable == UNREACHABLE_LIMIT:
                raise
    return done
