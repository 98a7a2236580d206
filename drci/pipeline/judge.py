"""Judges PRs, reading as much history as their failures call for."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from threading import Lock
from typing import Protocol, Self, TypeVar

from drci.actions import benchmarks
from drci.github import RateLimited
from drci.history.outline import outline_of
from drci.model.bench import BenchSection
from drci.model.ci import Pull
from drci.model.errors import DrciError
from drci.model.evidence import Evidence
from drci.model.history import Need
from drci.model.records import Head
from drci.model.report import Report
from drci.project import Project, digest
from drci.store import records
from drci.sync.backfill import Backfill
from drci.sync.evidence import completed, outline_evidence
from drci.sync.head import read_logs, sync_head
from drci.sync.pulls import active_pulls, sync_issues, sync_merged_pulls
from drci.sync.pushes import list_pushes, read_pushes
from drci.sync.queue import sync_queue
from drci.sync.retention import prune_unswept
from drci.sync.trunk import sync_trunk
from drci.triage import Assessment, assess

MANY_PULLS = 20  # so many need most of the history between them
OTHER_PULLS_SHARE = 0.25  # of a search's requests
OTHER_TRUNK_LASTS = timedelta(hours=1)
NEEDS_AT_ONCE = 12  # for each PR


@dataclass(frozen=True, slots=True)
class Judged:
    """A PR's report, with the evidence that it was made from."""

    evidence: Evidence
    assessment: Assessment
    revision: int  # the store's revision when the evidence was taken

    @property
    def report(self) -> Report:
        return self.assessment.report

    @property
    def needs(self) -> Sequence[Need]:
        return self.assessment.needs

    @property
    def doubts(self) -> frozenset[tuple[str, str]]:
        return self.assessment.doubts

    def again(self, project: Project) -> "Judged":
        """Judges again with the history that the store now holds, if that has changed."""
        if (revision := project.store.revision()) == self.revision:
            return self
        return judge(project, replace(self.evidence, history=outline_of(project, self.report.trunk)), revision)

    def with_benchmarks(self, sections: tuple[BenchSection, ...]) -> "Judged":
        return replace(self, assessment=replace(self.assessment, report=replace(self.report, benchmarks=sections)))


class Revisable(Protocol):
    """Verdicts that more history may change. `needs` names what to read, and `doubts` the failures to search for."""

    @property
    def needs(self) -> Sequence[Need]: ...

    @property
    def doubts(self) -> frozenset[tuple[str, str]]: ...

    def again(self, project: Project) -> Self: ...


V = TypeVar("V", bound=Revisable)


def classify(project: Project, numbers: Sequence[int]) -> list[Judged | DrciError]:
    """Reads and judges PRs, and writes nothing to GitHub. Each gets its verdicts, or its own error."""
    prune_unswept(project.store.database, project.settings, project.now())
    began, heads = project.now(), []
    results: dict[int, Judged | DrciError] = {}
    queue_lock = Lock()

    def prepare(number: int) -> None:
        project.context.progress(f"Reading the jobs of #{number}")
        try:
            pull = project.api.pull(number)
            project.store.save_pulls([pull])
            with queue_lock:
                sync_queue(project, began)
            heads.append((pull, sync_head(project, pull)))
        except DrciError as error:
            results[number] = error

    project.each(prepare, list(dict.fromkeys(numbers)))
    heads.sort(key=lambda pair: -pair[0].number)
    try:
        project.context.progress("Reading logs")
        project.each(lambda pair: read_logs(project, *pair), heads)
        backfill = Backfill(project, project.settings.history.budget * len(heads))
        if heads:
            sync_issues(project)
            sync_merged_pulls(project)
        verdicts = judge_pulls(project, heads, backfill, began)
    except RateLimited as error:  # what could not be read is unclassified
        warned = ((pull, replace(head, warnings=(*head.warnings, str(error)))) for pull, head in heads)
        verdicts = [judge_stored(project, pull, head) for pull, head in warned]
    for (pull, head), judged in zip(heads, verdicts, strict=True):
        results[pull.number] = judged.with_benchmarks(benchmarks.look_up(project, pull, head))
    return [results[number] for number in numbers]


def judge_pulls(
    project: Project, heads: Sequence[tuple[Pull, Head]], backfill: Backfill, fresh_since: datetime
) -> list[Judged]:
    """Judges PRs whose heads are read. Each trunk is read again unless that was done since `fresh_since`."""
    by_number: dict[int, Judged] = {}
    for branch in sorted({head.trunk for _, head in heads}):
        sync_trunk(project, branch, fresh_since)
        on_branch = [(pull, head) for pull, head in heads if head.trunk == branch]
        read_ahead(backfill, branch, len(on_branch))
        own = [judge_stored(project, pull, head) for pull, head in on_branch]
        own = with_enough_history(backfill, branch, own, lambda judged: _is_new_doubt(project, judged))
        for judged in own:
            if not backfill.hindered and _is_new_doubt(project, judged):
                records.SEARCHED.save(project.store, _search_terms(project, judged), judged.report.pull.number)
            by_number[judged.report.pull.number] = judged
    return [by_number[pull.number] for pull, _ in heads]


def read_ahead(backfill: Backfill, branch: str, pulls: int) -> None:
    """Reads all of the history before many PRs are judged, so that they are not judged again after each batch of it."""
    if pulls >= MANY_PULLS:
        backfill.complete(branch)
        _read_other_pulls(backfill)


def with_enough_history(
    backfill: Backfill, branch: str, verdicts: Sequence[V], worth_a_search: Callable[[V], bool] = lambda judged: True
) -> list[V]:
    """Reads what the verdicts need. Then, while a failure is in doubt, it searches ever older history."""
    verdicts = _with_needs_met(backfill, branch, verdicts)
    doubts = (doubt for judged in verdicts if judged.doubts and worth_a_search(judged) for doubt in judged.doubts)
    if workflows := {workflow for workflow, _ in doubts}:
        for _ in _search(backfill, branch, workflows):
            verdicts = [judged.again(backfill.project) if judged.doubts else judged for judged in verdicts]
            verdicts = _with_needs_met(backfill, branch, verdicts)
            if not any(judged.doubts for judged in verdicts):
                break
    return _with_needs_met(backfill, branch, [judged.again(backfill.project) for judged in verdicts])


def _search(backfill: Backfill, branch: str, workflows: set[str]) -> Iterator[None]:
    """Other PRs come first. A release branch has little history of its own, and the flakes of the default branch."""
    _read_other_pulls(backfill, workflows)
    yield
    yield from backfill.search(branch, workflows)
    if (default := backfill.project.repo.default_branch) != branch and backfill.spare > 1:
        sync_trunk(backfill.project, default, backfill.project.now() - OTHER_TRUNK_LASTS)
        yield from backfill.search(default, workflows)


def _read_other_pulls(backfill: Backfill, workflows: Collection[str] = ()) -> None:
    """Spends a share of the budget on the latest failures of other PRs, unless sweeps keep those read."""
    project = backfill.project
    share, swept_at = Backfill(project, int(backfill.spare * OTHER_PULLS_SHARE)), records.SWEPT_AT.get(project.store)
    if share.spare > 1 and (swept_at is None or project.now() - swept_at > OTHER_TRUNK_LASTS):
        active_pulls(project)
        list_pushes(share)
        read_pushes(share, workflows)


def _with_needs_met(backfill: Backfill, branch: str, verdicts: Sequence[V]) -> list[V]:
    """Reads each PR's most important needs and judges it again, until it needs nothing more or the budget is spent.

    A verdict may ask for a long stretch of history, of which the first part often makes the rest unnecessary.
    """
    project, asked = backfill.project, set[Need]()
    project.context.progress(f"Comparing with {branch}")

    def next_needs(judged: V) -> list[Need]:
        return [need for need in judged.needs if need not in asked][:NEEDS_AT_ONCE]

    while backfill.left > 0 and (batch := [need for judged in verdicts for need in next_needs(judged)]):
        asked.update(batch)
        tried = backfill.read(branch, batch)
        verdicts = [judged if tried.isdisjoint(judged.needs) else judged.again(project) for judged in verdicts]
    return list(verdicts)


def judge_stored(project: Project, pull: Pull, head: Head) -> Judged:
    """Judges a PR from the store alone."""
    revision = project.store.revision()
    return judge(project, outline_evidence(project, pull, head), revision)


def judge(project: Project, evidence: Evidence, revision: int) -> Judged:
    """Takes evidence that holds only the outline of the trunk, adds the rows of history, and judges it."""
    evidence = completed(project, evidence)
    return Judged(evidence, assess(evidence), revision)


def _is_new_doubt(project: Project, judged: Judged) -> bool:
    """Tells whether the PR has failures in doubt that history has not been searched for today."""
    number = judged.report.pull.number
    return bool(judged.doubts) and records.SEARCHED.get(project.store, number) != _search_terms(project, judged)


def _search_terms(project: Project, judged: Judged) -> str:
    return digest(sorted(judged.doubts), project.settings.history, project.now().date())
