"""Classifies merged PRs as of their merge, and reads what the trunk then did."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from drci.actions import benchmarks
from drci.model.ci import Pull, Repo, Run
from drci.model.current import current_runs
from drci.model.evidence import Evidence, History, Need
from drci.pipeline.judge import judge_stored, weigh
from drci.project import Project
from drci.sync.backfill import Backfill
from drci.sync.head import sync_head
from drci.sync.jobs import list_jobs, read_job, unread_jobs
from drci.sync.pulls import sync_merged_pulls
from drci.sync.trunk import history, latest_merges, merged_at, sync_trunk
from drci.triage import Assessment
from drci.triage.audit import Review, review
from drci.triage.rewind import before_merge, runs_at


@dataclass(frozen=True, slots=True)
class Audit:
    repo: Repo
    trunk: str
    pulls: int
    reviews: tuple[Review, ...]  # the latest merge first
    budget: int  # requests allowed for history
    spent: int  # and those made


@dataclass(frozen=True, slots=True)
class _Hearing:
    today: Evidence
    then: Assessment
    reviews: list[Review]
    needs: list[Need]  # of the verdicts, and of their proofs

    def given(self, known: History) -> "_Hearing":
        return _hear(self.today, known) if self.needs and self.today.history is not known else self


def audit(project: Project, limit: int) -> Audit:
    """Of the latest merges within the history's window. Writes nothing to GitHub."""
    branch = project.default_trunk
    sync_merged_pulls(project)
    sync_trunk(project, branch, project.now())
    pulls = latest_merges(history(project, branch))[:limit]
    red = [found for pull in pulls if (found := _evidence_if_red(project, pull))]
    budget = project.settings.history.budget * len(red)
    backfill = Backfill(project, budget)

    def hear(cases: Iterable[Evidence]) -> list[_Hearing]:
        known = history(project, branch)
        return backfill.settle(branch, [_hear(today, known) for today in cases])

    hearings = hear(red)
    if doubted := [each for each in hearings if each.then.doubts]:
        for _ in backfill.search(branch, [each.then for each in doubted]):
            doubted = [each for each in hear(each.today for each in doubted) if each.then.doubts]
            if not doubted:
                break
        hearings = hear(red)
    reviews = tuple(review for each in hearings for review in each.reviews)
    return Audit(project.repo, branch, len(pulls), reviews, budget, budget - backfill.left)


def _evidence_if_red(project: Project, pull: Pull) -> Evidence | None:
    """Today's evidence with all the head's runs, since one that began after the merge may hide one that counted."""
    project.context.progress(f"Reading the jobs of #{pull.number}")
    head, moment = sync_head(project, pull), merged_at(pull)

    def stored() -> tuple[Run, ...]:
        runs = project.store.runs([pull.head_sha], project.parser)[pull.head_sha]
        return tuple(run for run in runs if not benchmarks.is_benchmark(project, run))

    counted = {run.id for run in current_runs(runs_at(stored(), moment))}
    unlisted = [run for run in stored() if run.id in counted and run.jobs is None]
    project.each(lambda run: list_jobs(project, run, history=True), unlisted)
    unread = [job for run in stored() if run.id in counted for job in unread_jobs(run)]
    project.each(lambda job: read_job(project, job, history=True), unread)
    evidence = replace(judge_stored(project, pull, head).evidence, runs=stored())
    return evidence if _as_merged(evidence).report.verdicts else None


def _hear(today: Evidence, known: History) -> _Hearing:
    today = replace(today, history=known)
    then = _as_merged(today)
    reviews, needs = review(today, then.report.verdicts)
    return _Hearing(today, then, reviews, [*then.needs, *needs])


def _as_merged(today: Evidence) -> Assessment:
    return weigh(before_merge(today, merged_at(today.pull))).assessment
