"""Reads a trunk's history for the views of it as a whole, and acts on what it shows."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice

from drci.actions import issues, reverts
from drci.actions.rerun import narrow_suspects
from drci.history.outline import outline_of
from drci.history.slowdowns import slowdowns
from drci.history.trunk import trunk_of
from drci.model.ci import Pull
from drci.model.history import Need, identity
from drci.model.trunk import Break, Trunk
from drci.pipeline.judge import Judged, classify
from drci.project import Project, digest
from drci.store import records
from drci.sync.backfill import Backfill
from drci.sync.head import head_runs, is_about, sync_changes
from drci.sync.jobs import list_jobs, list_runs, read_runs
from drci.sync.pulls import active_pulls, sync_issues, sync_merged_pulls
from drci.sync.trunk import sync_trunk
from drci.sync.workflows import sync_path_filters


def read_for_flakes(project: Project, requests: int, since: datetime | None = None) -> Trunk:
    """Spends about that many requests on history that the store lacks, the newest first."""
    branch, backfill = project.default_trunk, Backfill(project, requests)
    sync_merged_pulls(project)
    sync_trunk(project, branch, project.now())
    _read_merged_pulls(Backfill(project, backfill.spare // 2), branch)
    for _ in backfill.search(branch):
        pass
    return _trunk(project, branch, since)


def read_for_breaks(project: Project, branch: str, requests: int) -> Trunk:
    """Reads the trunk's history, and with the requests that are left, the open PRs that its breaks may have failed."""
    backfill = Backfill(project, requests)
    pulls = [pull for pull in active_pulls(project) if pull.base_ref == branch]
    sync_issues(project)
    sync_trunk(project, branch, project.now())
    for _ in Backfill(project, backfill.left * 3 // 4).search(branch):
        pass
    trunk = _with_needs_met(project, backfill, branch)
    workflows = {job.job[0] for broken in trunk.lasting for job in broken.jobs}
    for pull in (pull for pull in pulls if workflows and backfill.spare > 1):
        _read_pull(project, pull, workflows)
    if not (workflows and pulls):
        return trunk
    return _with_untriaged_fixes(project, _trunk(project, branch), pulls, backfill.spare)


def look_closer(project: Project, backfill: Backfill) -> None:
    """Reads the logs on which the main trunk's breaks rest, if the trunk has news."""
    store, branch = project.store, project.default_trunk
    if records.TRUNK_EXAMINED.get(store) != (state := digest(store.trunk_revision(), project.settings_digest)):
        _with_needs_met(project, backfill, branch)
        if backfill.spare > 1 and not backfill.hindered:
            records.TRUNK_EXAMINED.save(store, state)


def watch_trunk(project: Project, backfill: Backfill, *, dry_run: bool = False) -> list[str]:
    """Sees to issues, reverts and suspects, if anything has changed. Returns a line for each write."""
    settings, store = project.settings, project.store
    may_rerun = settings.rerun.enabled and not dry_run
    if not (settings.issues.wanted or may_rerun or settings.revert.enabled or reverts.has_open_revert(project)):
        return []
    slower = slowdowns(store, settings)

    def state() -> str:
        return digest(store.revision(), slower, project.settings_digest, project.now().date())

    if records.TRUNK_WATCHED.get(store) == state():
        return []
    trunk = _with_needs_met(project, backfill, project.default_trunk)
    seen = state()
    kept = issues.keep_current(project, trunk, slower, dry_run=dry_run)
    revert_writes, are_reverts_done = reverts.keep_current(project, trunk, dry_run=dry_run)
    if may_rerun:
        narrow_suspects(project, trunk)
    if kept.is_done and are_reverts_done and not dry_run:
        records.TRUNK_WATCHED.save(store, seen)
    return [*kept.writes, *revert_writes]


def _trunk(project: Project, branch: str, since: datetime | None = None) -> Trunk:
    triage = project.settings.triage
    return trunk_of(project.store, outline_of(project, branch), (*triage.ignore, *triage.unstable), since)


def _with_needs_met(project: Project, backfill: Backfill, branch: str) -> Trunk:
    """Reads for the lasting breaks first, then for the commit to rebase onto, and then for the ended breaks."""
    trunk, has_filters = _trunk(project, branch), False
    while backfill.spare > 1:
        best = trunk.rebase_onto
        has_gaps = any(len(broken.suspects) > 1 and broken.last_good for broken in trunk.breaks)
        if not has_filters and (has_gaps or (best and best.lacks)):
            has_filters = True
            sync_path_filters(project, branch)
        else:
            needs = [need for broken in trunk.lasting for need in broken.unread] + list(best.unread if best else ())
            needs += (need for broken in trunk.breaks if not broken.lasts for need in broken.unread)
            if not backfill.read(branch, needs, spare_only=True):
                break
        trunk = _trunk(project, branch)
    return trunk


def _with_untriaged_fixes(project: Project, trunk: Trunk, pulls: Sequence[Pull], requests: int) -> Trunk:
    """Judges the PRs that passed a broken workflow and have no stored report, to find those that fix a break."""
    since = {job.job[0]: broken.first_bad.time for broken in trunk.lasting for job in broken.jobs}

    def may_fix(pull: Pull) -> bool:
        green = (run for run in head_runs(project, pull) if run.conclusion == "success" and run.workflow in since)
        if not any(run.created_at >= since[run.workflow] for run in green):
            return False
        report = project.store.report(pull.number)
        return report is None or report.pull.head_sha != pull.head_sha

    most = max(0, requests // max(1, project.settings.history.budget))
    numbers = [pull.number for pull in islice(filter(may_fix, pulls), most)]
    reports = [judged.report for judged in classify(project, numbers) if isinstance(judged, Judged)] if numbers else []

    def with_fixes(broken: Break) -> Break:
        fixing = {report.pull.number for report in reports if any(broken.has(identity(f)) for f in report.fixes)}
        return replace(broken, fixing_pulls=tuple(sorted({*fixing, *broken.fixing_pulls}, reverse=True)))

    return replace(trunk, breaks=tuple(with_fixes(broken) if broken.lasts else broken for broken in trunk.breaks))


def _read_pull(project: Project, pull: Pull, workflows: Collection[str]) -> None:
    project.context.progress(f"Reading the jobs of #{pull.number}")
    list_runs(project, pull.head_sha)
    red = {run.id for run in head_runs(project, pull) if run.workflow in workflows and run.conclusion == "failure"}
    project.each(
        lambda run: list_jobs(project, run), [r for r in head_runs(project, pull) if r.id in red and r.jobs is None]
    )
    read_runs(project, lambda: [run for run in head_runs(project, pull) if run.id in red])
    checkouts = (job.reading.checkout for run in head_runs(project, pull) for job in run.jobs or () if job.reading)
    head = project.store.head(pull.number)
    if any(checkout and not checkout.merged_into for checkout in checkouts) and not (head and is_about(head, pull)):
        # Only its merge base tells which of the trunk's commits a bare head holds.
        sync_changes(project, pull)


def _read_merged_pulls(backfill: Backfill, branch: str) -> None:
    """Reads merged PRs' runs. A search leaves them for last, and on a busy trunk its budget would not reach them."""
    on_trunk = {commit.sha for commit in outline_of(backfill.project, branch).commits}
    for sha in backfill.unread_commits(branch):
        if sha not in on_trunk:
            backfill.read(branch, [Need(sha)])
