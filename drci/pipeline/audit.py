"""Classifies each push of the latest merged PRs as it stood at the time, and reads what CI showed later."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from drci.history.evidence import with_history
from drci.history.outline import outline_before, outline_of, window_start
from drci.model.ci import Pull, Repo, Run
from drci.model.current import NOT_ABOUT_THE_COMMIT, did_work
from drci.model.evidence import Evidence
from drci.model.history import Need
from drci.model.records import Dispute
from drci.pipeline.judge import judge, read_ahead, with_enough_history
from drci.project import Project
from drci.store import disputes
from drci.sync.backfill import Backfill
from drci.sync.evidence import outline_evidence
from drci.sync.head import changes_of, sync_head
from drci.sync.jobs import list_jobs, read_runs
from drci.sync.pulls import sync_merged_pulls
from drci.sync.pushes import list_pushes_of
from drci.sync.trunk import sync_trunk
from drci.triage.audit import Review, review
from drci.triage.rewind import last_shown, rewound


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
class _Moment:
    """A time at which one push of a PR is judged again."""

    today: Evidence  # the merged PR, with the changes of that push and all of its runs
    head_sha: str
    time: datetime
    besides: frozenset[tuple[object, ...]]  # the fingerprints of the jobs that are reviewed at another moment

    @property
    def has_a_failed_job(self) -> bool:
        jobs = (job for run in self.today.runs for job in run.executions)
        return any(job.red for job in (*jobs, *self.today.external))


@dataclass(frozen=True, slots=True)
class _Reviewed:
    """The verdicts of one moment, each held against what happened afterwards."""

    moment: _Moment
    revision: int
    reviews: list[Review]
    needs: list[Need]  # the history that the verdicts and their checks still lack
    doubts: frozenset[tuple[str, str]]

    def again(self, project: Project) -> "_Reviewed":
        return self if project.store.revision() == self.revision else _review(project, self.moment)


def audit(project: Project, limit: int, since: datetime | None = None) -> Audit:
    """Reviews the latest merges within the history's window. Writes nothing to GitHub."""
    branch = project.default_trunk
    sync_merged_pulls(project)
    sync_trunk(project, branch, project.now())
    start = max(since or window_start(project), window_start(project))
    merged = (pull for pull in project.store.merged_pulls(start) if pull.base_ref == branch)
    pulls = sorted(merged, key=_merged_at, reverse=True)[:limit]
    moments = [moment for pull in pulls for moment in _moments(project, pull)]
    failed = {moment.today.pull.number for moment in moments if moment.has_a_failed_job}
    budget = project.settings.history.budget * len(failed)
    backfill = Backfill(project, budget)
    read_ahead(Backfill(project, budget // 2), branch, len(failed))  # the rest is for what the verdicts ask for
    red = [reviewed for moment in moments if (reviewed := _review(project, moment)).reviews]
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


def _moments(project: Project, pull: Pull) -> Iterator[_Moment]:
    """Reads the PR's pushes, and yields the merge and each earlier moment that replaced a failed job, latest first."""
    project.context.progress(f"Reading the jobs of #{pull.number}")
    head, end = sync_head(project, pull), _merged_at(pull)
    merged = outline_evidence(project, pull, head)
    pushes = list_pushes_of(project, pull, head.changes.commits if head.changes else ())
    began = {sha: min(run.created_at for run in runs) for sha in pushes if (runs := _runs(project, sha))}
    for sha in dict.fromkeys([pull.head_sha, *sorted(began, key=began.__getitem__, reverse=True)]):
        runs, is_head = _read_runs(project, sha), sha == pull.head_sha
        shown = last_shown(runs, end)
        today = replace(merged, runs=runs)
        if shown and not is_head:
            today = replace(today, changes=changes_of(project, replace(pull, head_sha=sha), head.trunk), external=())
        for time in sorted({*shown.values(), *[end] * is_head}, reverse=True):
            yield _Moment(today, sha, time, frozenset(job for job, last in shown.items() if last != time))
        end = min(end, began.get(sha, end))


def _runs(project: Project, sha: str) -> tuple[Run, ...]:
    runs = project.store.runs([sha]).get(sha, ())
    return tuple(run for run in runs if run.event not in NOT_ABOUT_THE_COMMIT and not project.is_benchmark(run))


def _read_runs(project: Project, sha: str) -> tuple[Run, ...]:
    """Reads the jobs and logs of a push's runs that failed or were rerun, those that a later run hides included."""
    unlisted = [run for run in _runs(project, sha) if run.jobs is None and did_work(run)]
    project.each(
        partial(list_jobs, project), [run for run in unlisted if run.conclusion != "success" or run.attempt > 1]
    )
    read_runs(project, partial(_runs, project, sha))
    return _runs(project, sha)


def _review(project: Project, moment: _Moment) -> _Reviewed:
    store, today, revision = project.store, moment.today, project.store.revision()
    outline = outline_of(project, today.history.branch)
    history = outline_before(store, outline, today.pull.merge_commit, moment.time)
    then = replace(rewound(today, moment.head_sha, moment.time), history=history)
    judged = judge(project, then, revision)
    verdicts = [verdict for verdict in judged.report.verdicts if verdict.job.fingerprint not in moment.besides]
    hindsight = with_history(store, replace(today, history=outline, runs=then.runs))
    same_push = [job for run in today.runs for job in run.executions]
    reviews, needs = review(hindsight, verdicts, moment.head_sha, same_push)
    return _Reviewed(moment, revision, reviews, [*judged.needs, *needs], judged.doubts)


def _merged_at(pull: Pull) -> datetime:
    return pull.merged_at or pull.updated_at
