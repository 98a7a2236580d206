"""Reads history, newest first and within a budget of requests."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol, Self, TypeVar

from drci.github import NotFound, Rejected, Unreachable
from drci.model.ci import Job, Run
from drci.model.evidence import History, Need
from drci.project import Project
from drci.sync.jobs import list_jobs, list_runs, read_job, unread_jobs
from drci.sync.trunk import good_runs, history, latest_merges
from drci.triage import Assessment
from drci.triage.index import index_of, is_read

QUOTA_RESERVE = 0.4  # the share of the hour's quota that a search leaves to the PRs themselves
FIRST_BATCH, LARGEST_BATCH = 4, 64

log = logging.getLogger(__name__)


class Judgement(Protocol):
    """Verdicts, and the unread history that bears on them."""

    @property
    def needs(self) -> Sequence[Need]: ...

    def given(self, known: History) -> Self: ...


T = TypeVar("T")
J = TypeVar("J", bound=Judgement)


class Backfill:
    """One budget, spent on any of a repository's trunks. It asks for nothing twice."""

    def __init__(self, project: Project, requests: int) -> None:
        self.project, self._limit = project, project.api.counted + requests
        self._tried: set[tuple[str, Need]] = set()
        self._stumbled = False

    @property
    def left(self) -> int:
        return self._limit - self.project.api.counted

    @property
    def spare(self) -> int:
        """What is left for a search, which can wait for the next hour."""
        quota = self.project.api.quota
        return self.left if quota is None else min(self.left, quota.remaining - int(quota.limit * QUOTA_RESERVE))

    @property
    def hindered(self) -> bool:
        """Whether an error or the quota, rather than the budget, left something unread."""
        return self._stumbled or self.spare <= 1 < self.left

    def meet(self, branch: str, needs: Sequence[Need]) -> bool:
        """Reads what triage asked for. False if there was nothing new to try."""
        fresh = [need for need in dict.fromkeys(needs) if (branch, need) not in self._tried]
        if not fresh or self.left <= 0:
            return False
        self._tried.update((branch, need) for need in fresh)
        self._fill(branch, fresh, lambda: self.left, green_runs=True)
        return True

    def settle(self, branch: str, judgements: Sequence[J]) -> list[J]:
        """Reads what they ask for and judges again, until they ask for nothing new."""
        while True:
            known = history(self.project, branch)
            judgements = [each.given(known) for each in judgements]
            self.project.context.progress(f"Comparing with {branch}")
            if not self.meet(branch, [need for each in judgements for need in each.needs]):
                return judgements

    def search(self, branch: str, doubted: Iterable[Assessment] = ()) -> Iterator[None]:
        """Reads the window's failures, the doubted workflows' first. The caller may stop after any batch."""
        known = history(self.project, branch)
        workflows = sorted({workflow for each in doubted for workflow, _ in each.doubts})
        unread = [sha for sha in _newest_first(known) if not is_read(known, sha)]
        passes = [[[Need(sha, workflow) for workflow in workflows] for sha in unread]] if workflows else []
        for commits in (*passes, [[Need(sha)] for sha in unread]):
            start, size = 0, FIRST_BATCH
            while start < len(commits) and self.spare > 1:
                self.project.context.progress(f"Searching the history of {branch}: {start} of {len(commits)} commits")
                size = max(1, min(size, self.spare // 10))  # so that the budget ends on few half-read commits
                batch = [need for needs in commits[start : start + size] for need in needs]
                self._fill(branch, batch, lambda: self.spare, green_runs=False)
                start, size = start + size, min(size * 2, LARGEST_BATCH)
                yield

    def complete(self, branch: str) -> None:
        """Reads the whole window, and then lists the jobs of the trunk's green runs too."""
        for _ in self.search(branch):
            pass
        known = history(self.project, branch)
        on_trunk = index_of(known).position
        runs = (run for sha in _newest_first(known) if sha in on_trunk for run in known.runs.get(sha, ()))
        self._spend(self._list_jobs, [run for run in runs if run.jobs is None], lambda: self.spare)

    def _fill(self, branch: str, needs: Sequence[Need], allowance: Callable[[], int], *, green_runs: bool) -> None:
        project, shas = self.project, list(dict.fromkeys(need.sha for need in needs))
        known = project.histories[branch][1]  # only for its chain, which digging does not change
        on_trunk = {commit.sha for commit in known.commits}

        def wanted_runs() -> Iterator[tuple[Need, Run]]:
            stored = project.store.runs(shas, project.parser)
            for need in needs:
                runs = good_runs(stored.get(need.sha, ()), on_trunk=need.sha in on_trunk)
                yield from ((need, run) for run in runs if need.workflow in (None, run.workflow))

        listed = project.store.listed_at(shas)
        self._spend(lambda sha: list_runs(project, sha), [sha for sha in shas if sha not in listed], allowance)
        runs = {
            run.id: run
            for _, run in wanted_runs()
            if run.jobs is None and (green_runs or run.conclusion != "success" or run.attempt > 1)
        }
        self._spend(self._list_jobs, list(runs.values()), allowance)
        jobs = {job.id: job for need, run in wanted_runs() for job in _jobs_to_read(need, run)}
        self._spend(self._read_job, list(jobs.values()), allowance, cost=2)

    def _list_jobs(self, run: Run) -> None:
        list_jobs(self.project, run, history=True)

    def _read_job(self, job: Job) -> None:
        read_job(self.project, job, history=True, skim=True)

    def _spend(self, work: Callable[[T], None], items: list[T], allowance: Callable[[], int], cost: int = 1) -> None:
        def tolerant(item: T) -> None:
            try:
                work(item)
            except (NotFound, Rejected, Unreachable) as error:
                if isinstance(error, Unreachable) and not error.status:
                    raise
                self._stumbled = True
                log.warning("a piece of history stays unread: %s", error)

        while items and (count := allowance() // cost) > 0:
            self.project.each(tolerant, items[:count])
            items = items[count:]


def _jobs_to_read(need: Need, run: Run) -> list[Job]:
    jobs = [job for job in run.executions if job.passed and not job.reading] if need.green else unread_jobs(run)
    return [job for job in jobs if need.job in (None, job.name)]


def _newest_first(known: History) -> list[str]:
    """Trunk commits, and then merged PRs, which tell about flakes but little about breaks."""
    commits = [commit.sha for commit in reversed(known.commits) if commit.time >= known.since]
    return list(dict.fromkeys([*commits, *(pull.head_sha for pull in latest_merges(known))]))
