"""Reads history, newest first and within a budget of requests."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from drci.github import NotFound, Rejected, Unreachable
from drci.history.outline import outline_of, searching
from drci.model.ci import Job, Run
from drci.model.current import current_runs
from drci.model.history import Need
from drci.project import Project
from drci.sync.checks import sync_trunk_checks
from drci.sync.jobs import is_unread, lacks_steps, list_jobs, list_runs, read_job, unread_jobs
from drci.sync.trunk import follow_rename, list_page

QUOTA_RESERVE = 0.4  # the share of the hour's quota that a search leaves to the PRs themselves
FIRST_BATCH, LARGEST_BATCH = 4, 64
WORTH_A_PAGE = 3  # unlisted commits in a row, from which a page of the branch's runs is cheaper than a request for each

log = logging.getLogger(__name__)

T = TypeVar("T")
Allowance = Callable[[], int]


class Backfill:
    """Reads history within one budget of requests, on any of a repository's trunks. It asks for nothing twice."""

    def __init__(self, project: Project, requests: int) -> None:
        self.project, self._limit = project, project.api.counted + requests
        self._tried: set[Need] = set()
        self._met_an_error = False

    @property
    def left(self) -> int:
        return self._limit - self.project.api.counted

    @property
    def spare(self) -> int:
        """The requests that a search may still make. A search can wait, so it leaves part of the hour's quota."""
        quota = self.project.api.quota
        return self.left if quota is None else min(self.left, quota.remaining - int(quota.limit * QUOTA_RESERVE))

    @property
    def hindered(self) -> bool:
        """Tells whether an error or the quota, rather than the budget, left something unread."""
        return self._met_an_error or self.spare <= 1 < self.left

    def read(self, branch: str, needs: Sequence[Need], *, spare_only: bool = False) -> set[Need]:
        """Reads what was asked for, and returns the needs that it tried: none, once the budget is spent.

        With `spare_only`, it leaves the PRs their share of the quota.
        """
        fresh = [need for need in dict.fromkeys(needs) if need not in self._tried and self.left > 0]
        self._tried.update(fresh)
        self._fill(branch, fresh, lambda: self.spare if spare_only else self.left, asked=True)
        return set(fresh)

    def search(self, branch: str, workflows: Collection[str] = ()) -> Iterator[None]:
        """Reads the window's failures, those workflows' first. The caller may stop after any batch."""
        unread, outdated = self.unread_commits(branch), self._outdated(branch, workflows)
        passes = [[[Need(sha, workflow) for workflow in sorted(workflows)] for sha in unread]] if workflows else []
        for commits in (*passes, [[need] for need in outdated], [[Need(sha)] for sha in unread]):
            start, size = 0, FIRST_BATCH
            while start < len(commits) and self.spare > 1:
                self.project.context.progress(f"Searching the history of {branch}: {start} of {len(commits)} commits")
                size = max(1, min(size, self.spare // 10))  # so that the budget ends on few half-read commits
                batch = [need for needs in commits[start : start + size] for need in needs]
                self._fill(branch, batch, lambda: self.spare, asked=False)
                start, size = start + size, min(size * 2, LARGEST_BATCH)
                yield

    def complete(self, branch: str) -> None:
        """Reads the whole window, and then lists the jobs of the trunk's green runs too."""
        for _ in self.search(branch):
            pass
        outline = outline_of(self.project, branch)
        green = [run for run in outline.green_runs if run.on_trunk and run.time >= outline.since]
        newest = [Need(run.sha, run.job[0]) for run in sorted(green, key=lambda run: run.time, reverse=True)]
        self._fill(branch, newest[: max(0, self.spare)], lambda: self.spare, asked=True)

    def unread_commits(self, branch: str) -> list[str]:
        """Returns the unread trunk commits, newest first, and then merged PRs' heads, which only tell about flakes."""
        outline = outline_of(self.project, branch)
        unread = {need.sha for need in outline.unread}
        with searching(self.project.store, outline) as search:
            merged = [sha for sha, listed in search.merged_heads() if not listed or sha in unread]
        commits = (commit.sha for commit in reversed(outline.commits) if commit.time >= outline.since)
        return list(dict.fromkeys([*(sha for sha in commits if sha in unread), *merged]))

    def _outdated(self, branch: str, workflows: Collection[str]) -> list[Need]:
        with searching(self.project.store, outline_of(self.project, branch)) as search:
            return search.read_by_others(self.project.parser, workflows) if workflows else []

    def _fill(self, branch: str, needs: Sequence[Need], allowance: Allowance, *, asked: bool) -> None:
        """Reads runs, then jobs, then logs. A green run's jobs are listed only if triage `asked` for them."""
        if not needs:
            return
        project, by_sha = self.project, defaultdict(list)
        self.spend(self._read_files, [need.sha for need in needs if need.files], allowance)
        self.spend(lambda sha: sync_trunk_checks(project, sha), [n.sha for n in needs if n.checks], allowance, 2)
        for need in (need for need in needs if not (need.files or need.checks)):
            by_sha[need.sha].append(need)

        def wanted_runs() -> Iterator[tuple[Need, Run]]:
            stored = project.store.good_runs(by_sha) | self._own_runs(needs)
            for sha, of_commit in by_sha.items():
                for run in stored.get(sha, ()):
                    yield from ((need, run) for need in of_commit if need.workflow in (None, run.workflow))

        self._list_runs(branch, list(by_sha), allowance)
        unlisted = {run.id: run for need, run in wanted_runs() if run.jobs is None or (need.own and lacks_steps(run))}
        runs = [run for run in unlisted.values() if asked or run.conclusion != "success" or run.attempt > 1]
        self.spend(lambda run: list_jobs(project, run), runs, allowance)
        tried: set[int] = set()
        while jobs := {
            job.id: (run, job) for need, run in wanted_runs() for job in self._to_read(need, run) if job.id not in tried
        }:
            self.spend(lambda each: read_job(project, *each, for_history=True), list(jobs.values()), allowance, 2)
            tried.update(jobs)
            if all(run.attempt == 1 for run, _ in jobs.values()):  # else their failures may call for a rerun's log
                break

    def _own_runs(self, needs: Sequence[Need]) -> dict[str, list[Run]]:
        """Returns the runs that count at the heads whose own logs are asked for."""
        stored = self.project.store.runs({need.sha for need in needs if need.own})
        counted = {run.id for runs in stored.values() for run in current_runs(runs)}
        return {sha: [run for run in runs if run.id in counted] for sha, runs in stored.items()}

    def _list_runs(self, branch: str, shas: Sequence[str], allowance: Allowance) -> None:
        listed = self.project.store.listed_at(shas)
        unlisted = [sha for sha in shas if sha not in listed]
        while len(unlisted) >= WORTH_A_PAGE and allowance() > 0:
            if (whole := self._list_page(branch, set(unlisted))).isdisjoint(unlisted):
                break
            unlisted = [sha for sha in unlisted if sha not in whole]
        self.spend(lambda sha: list_runs(self.project, sha), unlisted, allowance)
        follow_rename(self.project, branch, unlisted)

    def _list_page(self, branch: str, unlisted: Collection[str]) -> set[str]:
        """Lists one page of the branch's runs, from the newest unlisted commit back. Returns the commits it covers."""
        commits = outline_of(self.project, branch).commits
        place = max((place for place, commit in enumerate(commits) if commit.sha in unlisted), default=len(commits))
        later = self.project.store.good_runs([commit.sha for commit in commits[place + 1 : place + 6]])
        pushes = [run.created_at for runs in later.values() for run in runs if run.event == "push"]
        return list_page(self.project, branch, commits[: place + 1], min(pushes)) if pushes else set()

    def _to_read(self, need: Need, run: Run) -> list[Job]:
        """Returns the jobs whose logs a need calls for. An outdated reading counts only if the need names its job."""
        if need.green:
            jobs = [job for job in run.executions if job.passed and is_unread(self.project, job)]
        else:
            jobs = [job for job in unread_jobs(self.project, run) if need.job or job.reading is None]
        return [job for job in jobs if need.job in (None, job.name)]

    def _read_files(self, sha: str) -> None:
        files: tuple[str, ...] = ()
        with suppress(NotFound, Rejected):  # too large a change to list
            files = self.project.api.commit_files(sha)
        self.project.store.save_files({sha: files})

    def spend(self, work: Callable[[T], None], items: list[T], allowance: Allowance, cost: int = 1) -> None:
        def tolerant(item: T) -> None:
            try:
                work(item)
            except (NotFound, Rejected, Unreachable) as error:
                if isinstance(error, Unreachable) and not error.status:
                    raise
                self._met_an_error = True
                log.warning("a piece of history stays unread: %s", error)

        while items and (count := allowance() // cost) > 0:
            self.project.each(tolerant, items[:count])
            items = items[count:]
