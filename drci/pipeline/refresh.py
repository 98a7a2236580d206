"""Brings one PR's comment up to date. Sweeps, webhooks and `poll` all come through here.

There are two steps. The caller first reads from GitHub whatever may have changed: `read_ci` and `check_comment`.
Then `refresh` judges the PR and publishes the report, unless the last report still stands (see `inputs`).
"""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from drci.actions import benchmarks
from drci.actions.publish import own_comments, publish_check, publish_comment
from drci.actions.rerun import renew_controls, start_reruns, wanted_reruns
from drci.model.ci import Pull
from drci.model.records import Head
from drci.model.report import Report
from drci.pipeline.inputs import inputs_of, is_stale, used_by
from drci.pipeline.judge import Judged, judge_pulls, judge_stored
from drci.project import Project
from drci.render.comment import fingerprint, short_comment
from drci.store import queue
from drci.sync.backfill import Backfill
from drci.sync.head import is_read, read_logs, sync_head
from drci.sync.queue import sync_queue
from drci.sync.trunk import sync_trunk

RECENT = timedelta(hours=2)  # what is unlikely to matter is not read from GitHub again within this time


@dataclass(frozen=True, slots=True)
class Refreshed:
    report: Report
    wrote: bool  # whether the comment was posted or edited


def read_ci(project: Project, pull: Pull, fresh_since: datetime) -> None:
    """Reads the PR's CI from GitHub. The trunk and the merge queue are read too, unless that was done since then."""
    with _lock(project, pull.number):
        _read_ci(project, pull, fresh_since)


def leave_unread(project: Project, number: int) -> None:
    """Leaves the reading of the PR's CI to `read_if_unread` or to `refresh`, whichever comes first."""
    if head := project.store.head(number):
        project.store.save_head(number, replace(head, checked_at=None, finished=False))


def read_if_unread(project: Project, pull: Pull) -> None:
    with _lock(project, pull.number):
        _stored_head(project, pull)


def check_comment(project: Project, pull: Pull) -> None:
    """Makes the PR stale if its comment on GitHub is not the one on record, as when someone has deleted it."""
    published = project.store.publication(pull.number)
    if published.pull_updated_at is None or pull.locked:
        return  # the next refresh that can write lists the comments itself
    on_github = [fingerprint(comment.body) for comment in own_comments(project, pull.number)]
    if on_github != ([published.fingerprint] if published.fingerprint else []):
        make_stale(project, pull.number)
    elif published.pull_updated_at < pull.updated_at:
        with _lock(project, pull.number):
            if project.store.publication(pull.number) == published:
                project.store.save_publication(pull.number, replace(published, pull_updated_at=pull.updated_at))


def make_stale(project: Project, number: int) -> None:
    """Has the next refresh judge the PR and list its comments, whether or not anything has changed."""
    with _lock(project, number):
        project.store.save_publication(number, project.store.publication(number).in_doubt())


def refresh(project: Project, number: int) -> Refreshed | None:
    """Judges a stale PR, starts its reruns and publishes its report. Returns None if it is closed or not stale."""
    store = project.store
    with _lock(project, number):
        pull = store.pull(number)
        if pull is None or not pull.open:
            benchmarks.cancel_closed(project)
            return None
        if not is_stale(project, pull):
            return None
        # The PR stays stale until everything is published, so work that is cut off is done again.
        store.save_publication(number, replace(store.publication(number), made_from={}))
        head = _stored_head(project, pull)
        benchmarks.advance(project, pull, head)
        judged, inputs = _judge(project, pull, head)
        try:
            if start_reruns(project, number, wanted_reruns(project, judged.report, judged.evidence.runs)):
                judged, inputs = _judge(project, pull, _read_ci(project, pull, project.now() - RECENT))
            renew_controls(project, judged.report)
        finally:  # a rerun that is refused must not keep the comment back
            wrote = _publish(project, judged.report)
        published = store.publication(number)
        was_refused = published.fingerprint == fingerprint(short_comment(judged.report))
        if not was_refused and not wanted_reruns(project, judged.report, judged.evidence.runs):
            store.save_publication(number, replace(published, made_from=inputs))
        return Refreshed(judged.report, wrote)


def preview(project: Project, number: int) -> Report | None:
    """Returns the report that `refresh` would publish, and writes nothing to GitHub. None if the PR is closed."""
    pull = project.store.pull(number)
    return _judge(project, pull, _stored_head(project, pull))[0].report if pull and pull.open else None


def _stored_head(project: Project, pull: Pull) -> Head:
    """Returns the record of the PR's head, reading it first if it is unread or the PR has been pushed to or queued."""
    head = project.store.head(pull.number)
    return head if head and is_read(project, pull, head) else _read_ci(project, pull, project.now() - RECENT)


def _read_ci(project: Project, pull: Pull, fresh_since: datetime) -> Head:
    lately = min(fresh_since, project.now() - RECENT)
    sync_queue(project, fresh_since if queue.is_used(project.store) or project.settings.check_run.decides else lately)
    head = sync_head(project, pull)
    has_failed = any(job.red for run in read_logs(project, pull, head) for job in run.jobs or ())
    sync_trunk(project, head.trunk, fresh_since if has_failed else lately)
    return head


def _judge(project: Project, pull: Pull, head: Head) -> tuple[Judged, dict[str, str]]:
    """Also returns the report's inputs. There are none where the report lacks something that a later try may get."""
    before, backfill = inputs_of(project, pull, head), Backfill(project, project.settings.history.budget)
    [judged] = judge_pulls(project, [(pull, head)], backfill, project.now() - RECENT)
    inputs = inputs_of(project, pull, head)
    if inputs != before:  # history was read meanwhile, here or by another worker
        judged = judge_stored(project, pull, head)
    # Nothing tells drci when another app's check on the trunk ends, so it is asked for again while it may matter.
    awaits_checks = not head.finished and any(check.red for check in (*head.external, *head.queue_external))
    is_complete = not (judged.needs or awaits_checks or (judged.doubts and backfill.hindered))
    judged = judged.with_benchmarks(benchmarks.sections(project.store, project.settings, pull))
    return judged, used_by(judged, inputs) if is_complete else {}


def _publish(project: Project, report: Report) -> bool:
    """Returns whether the comment was posted or edited."""
    store, pull = project.store, report.pull
    store.save_report(report)
    published, wrote = store.publication(pull.number), False
    try:
        if not pull.locked:
            published, wrote = publish_comment(project, report, published)
            store.save_publication(pull.number, published)
    finally:  # a merge may be waiting for the check, whatever became of the comment
        if project.settings.check_run.enabled:
            store.save_publication(pull.number, publish_check(project, report, published))
    return wrote


def _lock(project: Project, number: int) -> AbstractContextManager[None]:
    return project.store.database.lock(f"pull {project.repo.id} {number}")
