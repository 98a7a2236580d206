"""A simulated repository shaped like pytorch/rl, and drci in a process of its own, whose CPU and memory are drci's."""

import multiprocessing
import re
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from drci.cli.poll import Refresher
from drci.config import Settings
from drci.connect import Bot
from drci.github import App, GitHub, RateLimited, Token
from drci.pipeline.selection import Selection, sweep_selection
from drci.pipeline.sweep import sweep
from drci.project import Context, Project
from drci.service.events import Event, tasks_for
from drci.service.worker import carry_out
from drci.store import Database
from tests.fake import PASS, Commit, FakeGitHub, Outcome, Pull, failed, pytest_log

NAME = "octo/widgets"
WORKFLOWS = [f"Suite {index}" for index in range(15)]
JOBS = [f"test (3.{minor})" for minor in range(11, 15)]
COMMITS_A_DAY, HISTORY_DAYS, ACTIVE_DAYS = 10, 21, 12
FLAKE_RATE = 0.01  # of jobs
BUG_RATE = 0.3  # of pushes to a PR; a bug fails every job of one workflow
BROKEN_COMMITS, BREAK_EVERY = 3, 30  # on the trunk, in one workflow
UNLIMITED = 10**9

Outcomes = dict[str, dict[str, Outcome]]
"""By workflow and job."""
Delivery = tuple[str, dict[str, object]]
"""An event's name and payload."""
Work = Selection | Delivery | None


class BusyRepo:
    def __init__(self, hub: FakeGitHub, pulls: int, days: int = HISTORY_DAYS) -> None:
        self.repo, self.dice = hub.repo(NAME), Random(0)
        self._trunk = [self.repo.tip]
        commits, hour = days * COMMITS_A_DAY, timedelta(hours=1)
        for index in range(commits):
            self._run(self.repo.commit(ago=timedelta(days=days) * (1 - index / commits)))
        for _ in range(pulls):
            ago = 2 * hour + self.dice.random() * timedelta(days=min(days - 1, ACTIVE_DAYS))
            base = next(commit for commit in self.repo.tip.lineage() if commit.time < hub.now(ago))
            self._run(self.repo.open_pull(at=base, ago=ago, fork=self.dice.random() < 0.5))

    def outcomes(self, target: Commit | Pull) -> Outcomes:
        """How the jobs of a new trunk commit or a PR's new head will end."""
        found = {name: {job: self._flake_or_pass(name) for job in JOBS} for name in WORKFLOWS}
        if isinstance(target, Commit):
            self._trunk.append(target)
        elif self.dice.random() < BUG_RATE:
            found[self.dice.choice(WORKFLOWS)] = _failing(f"test_change_{target.number}", "KeyError: 'reward'")
        pushed = target.time if isinstance(target, Commit) else target.head.time
        episode, place = divmod(sum(commit.time <= pushed for commit in self._trunk), BREAK_EVERY)
        if 0 < place <= BROKEN_COMMITS:
            found[WORKFLOWS[episode % len(WORKFLOWS)]] = _failing(f"test_trunk_{episode}", "ValueError: bad shape")
        return found

    def _flake_or_pass(self, workflow: str) -> Outcome:
        flake = _failing(f"test_race_{WORKFLOWS.index(workflow)}", "TimeoutError: no answer")[JOBS[0]]
        return flake if self.dice.random() < FLAKE_RATE else PASS

    def _run(self, target: Commit | Pull) -> None:
        for workflow, jobs in self.outcomes(target).items():
            self.repo.run(target, workflow, jobs)


def _failing(test: str, error: str) -> dict[str, Outcome]:
    return dict.fromkeys(JOBS, failed(pytest_log({f"test/test_all.py::{test}": error})))


@dataclass(frozen=True)
class Cost:
    requests: int
    counted: int
    cpu_seconds: float
    peak_mb: float
    finished: bool  # not stopped by the rate limit


class Drci:
    """Drives drci's process, which is told the fake GitHub's time."""

    def __init__(self, hub: FakeGitHub, process: ProcessPoolExecutor) -> None:
        self._hub, self._process = hub, process

    def start(self, credentials: Token | App, database: Path, **settings: object) -> None:
        """Afresh, with nothing but the database."""
        self._process.submit(
            _inside.start, self._hub.url, credentials, database, Settings.model_validate(settings)
        ).result()

    def stop(self) -> None:
        self._process.submit(_inside.stop).result()

    def do(self, work: Work = None) -> Cost:
        """A poll of the selection, all that a webhook's event sets off, or a sweep."""
        stats = self._hub.stats
        requests, counted = stats.requests, stats.counted
        spent = self._process.submit(_inside.do, self._hub.time(), work).result()
        return Cost(stats.requests - requests, stats.counted - counted, *spent)


@contextmanager
def drci_process(hub: FakeGitHub) -> Iterator[Drci]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        yield Drci(hub, process)


def peak_mb(pid: int | str = "self") -> float:
    """Of resident memory, on Linux."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


class _inside:
    """What runs in drci's process."""

    now = 0.0
    bot: Bot
    opened = ExitStack()

    @classmethod
    def start(cls, url: str, credentials: Token | App, path: Path, settings: Settings) -> None:
        cls.stop()
        database = Database(f"sqlite:///{path}")
        cls.opened.callback(database.close)
        github = cls.opened.enter_context(GitHub(url, credentials, database, write_interval=0, clock=lambda: cls.now))
        cls.bot = Bot(settings, database, github, Context(clock=lambda: datetime.fromtimestamp(cls.now, UTC)))

    @classmethod
    def stop(cls) -> None:
        cls.opened.close()

    @classmethod
    def do(cls, now: float, work: Work) -> tuple[float, float, bool]:
        cls.now, began, finished = now, time.process_time(), True
        try:
            _work(cls.bot.project(NAME), work)
        except RateLimited:
            finished = False
        return time.process_time() - began, peak_mb(), finished


def _work(project: Project, work: Work) -> None:
    if isinstance(work, tuple):
        tasks = tasks_for(work[0], Event.model_validate(work[1]), NAME, project.settings)
        for task in tasks:  # which grows
            carry_out(project, task, lambda task, _: tasks.append(task))
    elif errors := (
        sweep_selection(project, work, Refresher(project)) if work else sweep(project, Refresher(project))
    ).errors:
        raise RuntimeError(errors)
