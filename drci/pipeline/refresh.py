"""Brings one PR's comment up to date. Sweeps, webhooks and workers all come through here."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta

from drci.actions import benchmarks
from drci.actions.publish import own_comments, publish_check, publish_comment
from drci.actions.rerun import start_reruns, wanted_reruns
from drci.history.outline import window_start
from drci.model.ci import Pull
from drci.model.records import Head
from drci.model.report import Report
from drci.pipeline.judge import Judged, judge_pulls
from drci.project import SLOWDOWN, Project, digest
from drci.render.causes import count_causes
from drci.render.comment import fingerprint
from drci.store import queue
from drci.sync.backfill import Backfill
from drci.sync.head import DORMANT, is_about, read_logs, sync_head, was_queued_again
from drci.sync.queue import sync_queue
from drci.sync.trunk import sync_trunk

FULL_LOOK = timedelta(hours=2)  # how often a quiet PR's comment and other apps' checks are looked at


@dataclass(frozen=True, slots=True)
class Refreshed:
    report: Report
    wrote: bool  # the comment was posted or edited


def needs_refresh(project: Project, pull: Pull, fresh_since: datetime, *, probe: bool = True) -> bool:
    """The probe costs one request, which is free unless CI has done something or the token is new."""
    head = project.store.head(pull.number)
    if head is None or not is_about(head, pull) or not head.finished or _is_due(project, pull, head):
        return True
    if was_queued_again(project, pull, head) or (probe and digest(project.api.runs_at(head.sha)) != head.runs_digest):
        project.store.save_head(pull.number, replace(head, finished=False))
        return True
    if benchmarks.is_busy(project, pull):
        return True
    sync_trunk(project, head.trunk, fresh_since)
    published = project.store.publication(pull.number)
    if published.inputs != _inputs(project, pull, head, project.store.revision()):
        return True
    return published.pull_updated_at != pull.updated_at and not pull.locked and not _comment_stands(project, pull)


def refresh(
    project: Project,
    number: int,
    swept_at: datetime | None = None,
    *,
    thorough: bool = False,
    only_ci: bool = False,
    dry_run: bool = False,
) -> Refreshed | None:
    """None for a closed PR. A sweep passes the time at which it began, and what it synced is not fetched again.

    Nor is the PR itself, after an event that was `only_ci`.
    """
    store = project.store
    with store.database.lock(_lock_name(project, number)):
        pull = store.pull(number) if swept_at or only_ci else None
        if pull is None:
            pull = project.api.pull(number)
            store.save_pulls([pull])
        if not pull.open:
            if not dry_run:
                benchmarks.cancel_closed(project)
            return None
        head, published = store.head(number), store.publication(number)
        verify = thorough or head is None or _is_due(project, pull, head)
        if published.inputs:  # until all is out, the PR counts as stale
            store.save_publication(number, published := replace(published, inputs=""))
        judged, inputs = _look(project, pull, swept_at, verify=verify or not swept_at, dry_run=dry_run)
        if dry_run:
            return Refreshed(judged.report, wrote=False)
        try:
            if start_reruns(project, number, wanted_reruns(project, judged.report, judged.evidence.runs)):
                judged, inputs = _look(project, pull, swept_at, verify=True)
        finally:  # a rerun that is refused must not keep the comment back
            wrote = _publish(project, judged.report, verify=verify)
        if not judged.needs and not wanted_reruns(project, judged.report, judged.evidence.runs):
            store.save_publication(number, replace(store.publication(number), inputs=inputs))
        return Refreshed(judged.report, wrote)


def _look(
    project: Project, pull: Pull, swept_at: datetime | None, *, verify: bool, dry_run: bool = False
) -> tuple[Judged, str]:
    head = project.store.head(pull.number)
    is_current = head and is_about(head, pull) and not verify and (head.finished or _was_just_synced(project, head))
    is_current = is_current and head and not was_queued_again(project, pull, head)
    if head is None or not is_current:
        is_queued = queue.is_used(project.store)
        sync_queue(project, swept_at or project.now() - (timedelta() if is_queued else FULL_LOOK))
        head = sync_head(project, pull)
    if not dry_run:
        benchmarks.advance(project, pull, head)
    runs = read_logs(project, pull, head, broken_off=not is_current)
    backfill = Backfill(project, project.settings.history.budget)
    is_red = any(job.red for run in runs for job in run.jobs or ())
    fresh_since = swept_at or project.now() - (timedelta() if is_red else FULL_LOOK)  # only failures need the trunk
    [judged] = judge_pulls(project, [(pull, head)], backfill, fresh_since)
    judged = judged.with_benchmarks(benchmarks.sections(project.store, project.settings, pull))
    return judged, _inputs(project, pull, head, judged.revision)


def _was_just_synced(project: Project, head: Head) -> bool:
    """So lately, by an event, that a sweep which saves quota leaves it to the next."""
    recently = project.now() - timedelta(minutes=project.settings.sweep.interval_minutes / 2)
    return project.saves_quota and head.checked_at is not None and head.checked_at > recently


def _publish(project: Project, report: Report, *, verify: bool) -> bool:
    store, pull = project.store, report.pull
    store.save_report(report, count_causes(report))
    published, wrote = store.publication(pull.number), False
    if not pull.locked:
        published, wrote = publish_comment(project, report, published, verify=verify)
        store.save_publication(pull.number, published)
    if project.settings.check_run.enabled:
        store.save_publication(pull.number, publish_check(project, report, published))
    return wrote


def _comment_stands(project: Project, pull: Pull) -> bool:
    """Looks, since the PR's time may have moved because the comment was deleted."""
    store = project.store
    with store.database.lock(_lock_name(project, pull.number)):
        published = store.publication(pull.number)
        stands = [fingerprint(each.body) for each in own_comments(project, pull.number)] == [published.fingerprint]
        if stands:
            store.save_publication(pull.number, replace(published, pull_updated_at=pull.updated_at))
    return stands


def _lock_name(project: Project, number: int) -> str:
    return f"pull {project.repo.id} {number}"


def _inputs(project: Project, pull: Pull, head: Head, revision: int) -> str:
    """Stands for all that a finished PR's report is made from. The head is in it since `classify` syncs heads too."""
    content = asdict(pull) | {"updated_at": None}  # every comment moves it, ours too
    facts = replace(head, finished=False, checked_at=None, quiet_since=None, progress=())
    return digest(content, facts, revision, project.settings_digest, window_start(project))


def _is_due(project: Project, pull: Pull, head: Head) -> bool:
    dormant = head.finished and head.quiet_since and project.now() - head.quiet_since > DORMANT
    period = DORMANT if dormant else FULL_LOOK * (SLOWDOWN if project.saves_quota else 1)
    return has_turn(pull, period, head.checked_at, project.now())


def has_turn(pull: Pull, period: timedelta, last: datetime | None, now: datetime) -> bool:
    """Each PR has its own moment in the period, so that one sweep does not get them all."""
    offset, seconds = pull.number * 0.618 % 1, period.total_seconds()
    return last is None or int(last.timestamp() / seconds + offset) != int(now.timestamp() / seconds + offset)
