"""Syncs what concerns a whole repository: its pull requests, and the issues that bear on verdicts."""

import logging
from datetime import datetime, timedelta
from itertools import islice, takewhile

from drci.github import PAGE_SIZE, Forbidden, NotFound
from drci.history.outline import window_start
from drci.model.ci import Issue, Pull
from drci.model.evidence import Issues
from drci.model.quarantine import quarantine_in
from drci.project import Project
from drci.store import RepoStore, overview, records

OVERLAP = timedelta(minutes=2)  # GitHub's lists can lag a little
RECENTLY_CLOSED = 200

log = logging.getLogger(__name__)


def active_pulls(project: Project) -> list[Pull]:
    """Returns the open PRs that a sweep covers, most recently active first. Only pages with changes are fetched."""
    store = project.store
    active_since = project.now() - timedelta(days=project.settings.sweep.active_days)
    wanted = min(active_since, window_start(project))
    covered = records.PULLS_LISTED.get(store)
    since = covered[1] - OVERLAP if covered and covered[0] <= wanted else wanted
    listing, pulls = project.api.pulls("all"), list[Pull]()
    while page := list(islice(listing, PAGE_SIZE)):
        pulls += (pull for pull in page if pull.updated_at >= wanted)
        if page[-1].updated_at < since:
            break
    store.save_pulls(pulls)
    if pulls:
        records.PULLS_LISTED.save(store, (min(since, wanted), pulls[0].updated_at))
    active = (pull for pull in store.open_pulls() if pull.updated_at >= active_since)
    return sorted(active, key=lambda pull: (pull.updated_at, pull.number), reverse=True)


def sync_idle_pulls(project: Project) -> None:
    """Once a day, notes the open PRs that are too quiet for a sweep to cover, so that the dashboard can list them."""
    store, now = project.store, project.now()
    if records.IDLE_PULLS_LISTED.get(store) != now.date():
        idle = project.api.idle_pulls(now - timedelta(days=project.settings.sweep.active_days))
        overview.save_idle_pulls(store, idle)
        records.IDLE_PULLS_LISTED.save(store, now.date())


def sync_merged_pulls(project: Project) -> None:
    """Stores the most recently closed PRs, for the commands that run with no sweep before them."""
    since = window_start(project)
    closed = islice(project.api.pulls("closed"), RECENTLY_CLOSED)
    project.store.save_pulls(takewhile(lambda pull: pull.updated_at >= since, closed))


def sync_issues(project: Project) -> None:
    options = project.settings.triage
    try:
        labels = (options.unstable_label, options.disabled_label, options.sev_label, options.quarantine_label)
        unstable, disabled, sevs, quarantined = project.each(lambda label: _labelled(project, label), labels)
        # From a Monday on, so that the listing keeps its address, and with it its ETag, for a week.
        since = window_start(project) - timedelta(days=window_start(project).weekday())
        closed = _labelled(project, options.disabled_label, since)
        # An ended quarantine changes places, so that the verdicts that rested on it count as stale.
        quarantines, now = list(filter(None, map(quarantine_in, quarantined))), project.now()
        current = Issues(
            unstable,
            disabled,
            sevs,
            enabled_again=tuple(issue for issue in closed if issue.closed_at),
            quarantines=tuple(held for held in quarantines if now < held.until),
            ended_quarantines=tuple(held for held in quarantines if now >= held.until),
        )
    except (Forbidden, NotFound) as error:  # issues may be switched off
        log.info("no issue is taken into account: %s", error)
        current = Issues()
    if current != issues(project):
        records.ISSUES.save(project.store, current)
        project.store.announce()


def issues(project: Project) -> Issues:
    return stored_issues(project.store)


def stored_issues(store: RepoStore) -> Issues:
    return records.ISSUES.get(store) or Issues()


def _labelled(project: Project, label: str, closed_since: datetime | None = None) -> tuple[Issue, ...]:
    listed = project.api.issues(label, closed_since) if label else []
    return tuple(issue for issue in listed if label.lower() in map(str.lower, issue.labels))
