"""The requests of a day with 10 merges and 40 pushes to PRs, on the fake GitHub: python -m benchmarks.steady_day token

All of them fall within ten working hours. A workflow takes from 3 to 90 minutes.
"""

import argparse
import os
import sched
import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from benchmarks.busy_repo import (
    COMMITS_A_DAY,
    HISTORY_DAYS,
    UNLIMITED,
    WORKFLOWS,
    BusyRepo,
    Cost,
    Drci,
    Work,
    drci_process,
)
from drci.github import App, Token
from drci.pipeline.selection import Selection
from tests.fake import APP_ID, NOW, PASS, RUNNING, SKIPPED, Commit, FakeGitHub, Outcome, Pull, Run

MINUTE, HOUR = 60, 3600
START = datetime(2026, 3, 4, 7, tzinfo=UTC).timestamp()
PUSHES, WORKING_HOURS = 40, 10
ACTION_TIME = MINUTE  # to get a runner and install drci, after which the poll takes no time
MODES = {
    "token": "sweeps every 15 minutes with a personal token",
    "app": "the same with an App's token, renewed every hour",
    "token-webhooks": "token, and an event for every push and for every job and run that ends",
    "app-webhooks": "app, and the same events",
    "action": "the example workflow",
    "action-read-only": "the same, where only the schedule's runs may save the cache",
}


class Day:
    def __init__(self, hub: FakeGitHub, busy: BusyRepo, drci: Drci, mode: str, folder: Path) -> None:
        self.hub, self.busy, self.drci, self.mode = hub, busy, drci, mode
        self.repo, self.dice, self.database = busy.repo, busy.dice, folder / "drci.db"
        self.agenda = sched.scheduler(hub.time, hub.sleep)
        self.costs: list[tuple[float, Cost]] = []
        self.free_at, self.waiting = 0.0, list[sched.Event]()  # the workflow's concurrency group

    def run(self, hours: float) -> None:
        """After sweeps that catch up with the history, which are not counted."""
        as_action = self.mode.startswith("action")
        self.drci.start(self._credentials(), self.database, **self._settings())
        for _ in range(2):
            self.drci.do()
            self.hub.sleep(HOUR / 2)
        self.hub.access.quota = 1000 if as_action else 5000
        self.hub.leave_quota(self.hub.access.quota)
        for count, event in ((PUSHES, self._push), (COMMITS_A_DAY, self._merge)):
            for index in range(count):
                self._in((index + self.dice.random()) * WORKING_HOURS * HOUR / count, event)
        for delay in range(0, int(hours * HOUR), HOUR if as_action else 15 * MINUTE):
            self._in(delay, partial(self._trigger if as_action else self._do, None))
        self._in(hours * HOUR, lambda: [self.agenda.cancel(event) for event in self.agenda.queue])
        self.agenda.run()

    def counted_in(self, start: float) -> int:
        return sum(cost.counted for time, cost in self.costs if start <= time < start + HOUR)

    def _in(self, seconds: float, event: Callable[[], object]) -> sched.Event:
        return self.agenda.enter(int(seconds), 0, event)

    def _credentials(self) -> Token | App:
        if not self.mode.startswith("app"):
            return Token(self.hub.workflow_token() if self.mode.startswith("action") else self.hub.token)
        self.hub.install(self.repo.owner)
        key = rsa.generate_private_key(65537, 2048).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        return App(APP_ID, key.decode())

    def _settings(self) -> dict[str, object]:
        if self.mode.startswith("action"):
            return {"sweep": {"interval_minutes": 60, "thrifty": True}}
        return {"github": {"webhook_secret": "unused"}} if self.mode.endswith("webhooks") else {}

    def _any_pull(self) -> Pull:
        return self.dice.choice([pull for pull in self.repo.pulls.values() if pull.open])

    def _push(self) -> None:
        """As many open a PR as are merged."""
        if self.dice.random() < COMMITS_A_DAY / PUSHES:
            pull = self.repo.open_pull()
        else:
            (pull := self._any_pull()).push()
        self._start_ci(pull)
        self._deliver("pull_request", pull_request={"number": pull.number})

    def _merge(self) -> None:
        self._start_ci((pull := self._any_pull()).merge())
        self._deliver("pull_request", pull_request={"number": pull.number})
        self._deliver("push", ref="refs/heads/main")

    def _deliver(self, name: str, **payload: object) -> None:
        """Each event is dealt with by itself, as if none came close enough to another to be merged."""
        if self.mode.endswith("webhooks"):
            self._do((name, payload))

    def _start_ci(self, target: Commit | Pull) -> None:
        for workflow, outcomes in self.busy.outcomes(target).items():
            run = self.repo.run(target, workflow, dict.fromkeys(outcomes, RUNNING))
            minutes = 3 + 87 * (WORKFLOWS.index(workflow) / (len(WORKFLOWS) - 1)) ** 2
            for job, outcome in outcomes.items():
                self._in(minutes * MINUTE * self.dice.uniform(0.7, 1), partial(self._end, target, run, job, outcome))

    def _end(self, target: Commit | Pull, run: Run, job: str, outcome: Outcome) -> None:
        run.finish({job: outcome})
        about = {"head_sha": run.commit.sha, "head_branch": "main"}
        self._deliver("workflow_job", action="completed", workflow_job=about | {"conclusion": outcome.conclusion})
        if run.conclusion:
            about |= {
                "id": run.id,
                "conclusion": run.conclusion,
                "event": "pull_request" if isinstance(target, Pull) else "push",
            }
            self._deliver("workflow_run", action="completed", workflow_run=about)
        if self.mode.startswith("action") and run.conclusion:
            if isinstance(target, Pull):
                self._trigger(Selection(sha=run.commit.sha, quick=True))
            else:
                self._own_run("workflow_run", SKIPPED)

    def _trigger(self, selection: Selection | None) -> None:
        """One run at a time. A newer one takes the place of one that waits."""
        self._own_run("workflow_run" if selection else "schedule", PASS)
        while self.waiting:
            self.agenda.cancel(self.waiting.pop())
        self.waiting.append(self._in(max(0, self.free_at - self.hub.time()), partial(self._start_action, selection)))

    def _own_run(self, event: str, outcome: Outcome) -> None:
        """drci's own runs lengthen the trunk's lists."""
        self.repo.run(self.repo.tip, "drci", {"drci": outcome}, event=event, ago=NOW)

    def _start_action(self, selection: Selection | None) -> None:
        self.waiting.clear()
        self.free_at = self._in(ACTION_TIME, partial(self._poll, selection)).time

    def _poll(self, selection: Selection | None) -> None:
        database = self.database
        self.drci.stop()
        if selection and self.mode == "action-read-only":
            database = shutil.copy(database, database.with_name("unsaved.db"))
        self.drci.start(self._credentials(), Path(database), **self._settings())
        self._do(selection)

    def _do(self, work: Work) -> None:
        self.costs.append((self.hub.time(), self.drci.do(work)))


def measure(mode: str, pulls: int, days: int, hours: float, folder: Path) -> None:
    os.environ["GITHUB_ACTIONS"] = "true" if mode.startswith("action") else ""
    with FakeGitHub(quota=UNLIMITED, clock=lambda: START) as hub, drci_process(hub) as drci:
        day = Day(hub, BusyRepo(hub, pulls, days), drci, mode, folder)
        day.run(hours)
    began, worst = day.costs[0][0], max(day.counted_in(time) for time, _ in day.costs)
    stopped = sum(not cost.finished for _, cost in day.costs)
    print(f"{mode}: at most {worst} counted in any 60 minutes; {len(day.costs)} runs, {stopped} stopped by the limit")
    print("  by the hour:", *(day.counted_in(began + hour * HOUR) for hour in range(int(hours))), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modes", nargs="+", choices=MODES, help="; ".join(map(": ".join, MODES.items())))
    parser.add_argument("--pulls", type=int, default=120, help="how many are open")
    parser.add_argument("--days", type=int, default=HISTORY_DAYS, help="of trunk history")
    parser.add_argument("--hours", type=float, default=24, help="how much of the day to run")
    options = parser.parse_args()
    for mode in options.modes:
        with TemporaryDirectory() as folder:
            measure(mode, options.pulls, options.days, options.hours, Path(folder))


if __name__ == "__main__":
    main()
