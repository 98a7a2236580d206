"""Classifies merged PRs as of their merge, and reads what the trunk then did."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from drci.bot import fetch, investigate, survey
from drci.bot.dig import Digger
from drci.bot.head import sync_head
from drci.bot.project import Project
from drci.bot.trunk import history, sync_trunk
from drci.model.ci import Pull, Repo, Run
from drci.model.evidence import Evidence
from drci.triage.audit import Review, review
from drci.triage.head import current_runs
from drci.triage.rewind import before_merge, runs_at


@dataclass(frozen=True, slots=True)
class Audit:
    repo: Repo
    trunk: str
    pulls: int
    reviews: tuple[Review, ...]  # the latest merge first
    budget: int  # requests allowed for history
    spent: int  # and those made


def audit(project: Project, limit: int) -> Audit:
    """Of the latest merges within the history's window. Writes nothing to GitHub."""
    branch = project.default_trunk
    survey.sync_merged_pulls(project)
    sync_trunk(project, branch, project.now())
    pulls = sorted(history(project, branch).merged, key=_merged_at, reverse=True)[:limit]
    red = [found for pull in pulls if (found := _evidence_if_red(project, pull))]
    budget = project.settings.history.budget * len(red)
    digger = Digger(project, budget)
    reviews, doubted = _settle(project, branch, red, digger)
    for _ in digger.search(branch, sorted(doubted)) if doubted else ():
        reviews, doubted = _settle(project, branch, red, digger)
        if not doubted:
            break
    return Audit(project.repo, branch, len(pulls), tuple(reviews), budget, budget - digger.left)


def _evidence_if_red(project: Project, pull: Pull) -> Evidence | None:
    """Today's evidence with all the head's runs, since one that began after the merge may hide one that counted."""
    project.context.progress(f"Reading the jobs of #{pull.number}")
    head, moment = sync_head(project, pull), _merged_at(pull)

    def stored() -> tuple[Run, ...]:
        return project.store.runs([pull.head_sha], project.parser)[pull.head_sha]

    counted = {run.id for run in current_runs(runs_at(stored(), moment))}
    unlisted = [run for run in stored() if run.id in counted and run.jobs is None]
    project.each(lambda run: fetch.list_jobs(project, run, history=True), unlisted)
    unread = [job for run in stored() if run.id in counted for job in fetch.unread_jobs(run)]
    project.each(lambda job: fetch.read_job(project, job, history=True), unread)
    evidence = replace(investigate.inquire(project, pull, head).evidence, runs=stored())
    return evidence if _as_merged(evidence).report.verdicts else None


def _settle(project: Project, branch: str, pulls: Sequence[Evidence], digger: Digger) -> tuple[list[Review], set[str]]:
    """Reads what verdicts and proofs ask for. Also names the workflows whose older history might change a verdict."""
    while True:
        project.context.progress(f"Comparing with {branch}")
        known = history(project, branch)
        reviews, needs, doubted = [], [], set[str]()
        for today in (replace(evidence, history=known) for evidence in pulls):
            then = _as_merged(today).assessment
            found, wanted = review(today, then.report.verdicts)
            reviews += found
            needs += [*then.needs, *wanted]
            doubted.update(workflow for workflow, _ in then.doubts)
        if not digger.meet(branch, needs):
            return reviews, doubted


def _as_merged(today: Evidence) -> investigate.Inquiry:
    then = before_merge(today, _merged_at(today.pull))
    return investigate._against(then, then.history)


def _merged_at(pull: Pull) -> datetime:
    return pull.merged_at or pull.updated_at
