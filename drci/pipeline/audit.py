"""Classifies merged PRs as of their merge, and reads what the trunk then did."""

from dataclasses import dataclass, replace
from datetime import datetime

from drci.history.evidence import with_history
from drci.history.outline import outline_before, outline_of, window_start
from drci.model.ci import Pull, Repo, Run
from drci.model.current import current_runs
from drci.model.evidence import Evidence
from drci.model.history import Need
from drci.model.records import Dispute
from drci.pipeline.judge import judge, judge_stored, with_enough_history
from drci.project import Project
from drci.store import disputes
from drci.sync.backfill import Backfill
from drci.sync.head import sync_head
from drci.sync.jobs import list_jobs, read_runs
from drci.sync.pulls import sync_merged_pulls
from drci.sync.trunk import sync_trunk
from drci.triage.audit import Review, review
from drci.triage.rewind import before_merge, runs_at


@dataclass(frozen=True, slots=True)
class Audit:
    repo: Repo
    trunk: str
    pulls: int
    reviews: tuple[Review, ...]  # the latest merge first
    budget: int  # the requests that were allowed for reading history
    spent: int  # the requests that were made for it
    disputes: tuple[Dispute, ...]  # the latest first


@dataclass(frozen=True, slots=True)
class _Reviewed:
    """One merged PR's verdicts, each held against what the trunk did afterwards."""

    today: Evidence
    reviews: list[Review]
    needs: list[Need]  # the history that the verdicts and their checks still lack
    doubts: frozenset[tuple[str, str]]

    def again(self, project: Project) -> "_Reviewed":
        return _review(project, self.today)


def audit(project: Project, limit: int, since: datetime | None = None) -> Audit:
    """Reviews the latest merges within the history's window. Writes nothing to GitHub."""
    branch = project.default_trunk
    sync_merged_pulls(project)
    sync_trunk(project, branch, project.now())
    start = max(since or window_start(project), window_start(project))
    merged = (pull for pull in project.store.merged_pulls(start) if pull.base_ref == branch)
    pulls = sorted(merged, key=_merged_at, reverse=True)[:limit]
    red = [reviewed for pull in pulls if (reviewed := _review(project, _evidence(project, pull))).reviews]
    budget = project.settings.history.budget * len(red)
    backfill = Backfill(project, budget)
    reviews = tuple(review for reviewed in with_enough_history(backfill, branch, red) for review in reviewed.reviews)
    return Audit(
        project.repo,
        branch,
        len(pulls),
        reviews,
        budget,
        budget - backfill.left,
        tuple(disputes.listed(project.store, since)),
    )


def _evidence(project: Project, pull: Pull) -> Evidence:
    """Returns today's evidence with all of the head's runs, since a run after the merge may hide an earlier one."""
    project.context.progress(f"Reading the jobs of #{pull.number}")
    head = sync_head(project, pull)

    def stored() -> tuple[Run, ...]:
        runs = project.store.runs([pull.head_sha])[pull.head_sha]
        return tuple(run for run in runs if not project.is_benchmark(run))

    counted = {run.id for run in current_runs(runs_at(stored(), _merged_at(pull)))}
    project.each(lambda run: list_jobs(project, run), [r for r in stored() if r.id in counted and r.jobs is None])
    read_runs(project, lambda: [run for run in stored() if run.id in counted])
    return replace(judge_stored(project, pull, head).evidence, runs=stored())


def _review(project: Project, today: Evidence) -> _Reviewed:
    store, pull, moment = project.store, today.pull, _merged_at(today.pull)
    outline = outline_of(project, today.history.branch)
    then = replace(before_merge(today, moment), history=outline_before(store, outline, pull.merge_commit, moment))
    judged = judge(project, then, store.revision())
    hindsight = with_history(store, replace(today, history=outline, runs=then.runs))
    reviews, needs = review(hindsight, judged.report.verdicts)
    return _Reviewed(today, reviews, [*judged.needs, *needs], judged.doubts)


def _merged_at(pull: Pull) -> datetime:
    return pull.merged_at or pull.updated_at
