"""The service under faults: python -m benchmarks.faults

First three workers on PostgreSQL meet kills, a database restart and failing replies. Then one on SQLite meets a full
disk, a locked database and a stalled download. PRs arrive on the fake GitHub all the while. In the end their comments
must be those of an undisturbed run.
"""

import argparse
import difflib
import json
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import httpx

from drci.config import Settings
from drci.connect import connect
from tests.actions.benchmarks import runner
from tests.fake import PASS, RUNNING, FakeGitHub, Fault, Job, Outcome, Pull, Run, failed, pytest_log
from tests.postgres import Postgres, free_port
from tests.scenes import poll
from tests.service.process import Service, locked, wait_for

WORKERS, FAULT_RATE, OUTAGE_SWEEP_SECONDS = 3, 0.1, 3
HOUR = timedelta(hours=1)
NETWORK = failed("fatal: unable to access 'https://git.example/x.git/': Could not resolve host: git.example")
# What differs between any two fake GitHubs: commits, addresses and times. And the hidden fingerprint, which holds them.
INCIDENTAL = re.compile(
    r"<!--.*?-->|https?://[^\s)]+|\b(?=[a-f]*\d)[0-9a-f]{7,40}\b|`[a-f]{7}`|\d{4}-\d\d-\d\d( \d\d:\d\d)?"
)
# A comment is not edited when only its history counts move, and a benchmark's link counts a dispatch that was lost.
DRIFT = re.compile(r"\d+ times? in \d+ runs|\[(attempt \d+|workflow run)]")

Event = tuple[str, dict[str, Any]]


def failing(test: str) -> Outcome:
    return failed(pytest_log({f"tests/test_gears.py::test_{test}": f"KeyError: '{test}'"}))


class Story:
    """A trunk with a break and a flake, and PRs of each kind."""

    def __init__(self, hub: FakeGitHub, pulls: int) -> None:
        self.hub, self.repo, self._pulls = hub, hub.repo(), pulls
        self.started: Counter[str] = Counter()  # reruns and benchmarks
        for age in range(10, 0, -1):
            jobs = {"unit": failing("flake") if age % 3 == 0 else PASS, "libs": failing("broken") if age < 3 else PASS}
            self.repo.run(self.repo.commit(f"Change {age}", ago=5 * age * HOUR), "CI", jobs | {"gpu": PASS})
        runner.install(self.repo)
        self.repo.on_rerun, self.repo.on_dispatch = self._rerun, self._benchmark

    def events(self) -> Iterator[Event]:
        """Does each thing, and yields the event that GitHub would send."""
        for number in range(1, self._pulls + 1):
            own, lucky = failing(f"own_{number}"), failing(f"lucky_{number}")
            kinds = (
                {"unit": own, "gpu": own},
                {"unit": lucky},
                {"gpu": NETWORK},
                {"unit": failing("flake")},
                {"gpu": own},
            )
            outcomes = {"unit": PASS, "gpu": PASS, "libs": failing("broken")} | kinds[number % len(kinds)]
            with self.hub.lock:
                pull = self.repo.open_pull(f"Proposal {number}", ago=HOUR)
                run = self.repo.run(pull, "CI", dict.fromkeys(outcomes, RUNNING))
                if number % 2:
                    pull.label("benchmark")
            yield "pull_request", {"action": "opened", "pull_request": {"number": number}}
            with self.hub.lock:
                run.finish(outcomes)
            yield "workflow_run", {"action": "completed", "workflow_run": {"head_sha": pull.head.sha}}
            if number % len(kinds) == 0:
                with self.hub.lock:
                    body = pull.comment("maintainer", "@drci rerun", ago=timedelta(seconds=5)).body
                issue = {"number": number, "pull_request": {}}
                yield "issue_comment", {"action": "created", "issue": issue, "comment": {"body": body}}

    def comments(self) -> dict[int, list[str]]:
        with self.hub.lock:
            return {
                number: [INCIDENTAL.sub("", each.body) for each in pull.comments if each.author == self.hub.login]
                for number, pull in self.repo.pulls.items()
            }

    def _rerun(self, run: Run, jobs: list[Job]) -> None:
        first = {job.name: job.outcome for job in run.jobs if job.attempt == 1}
        for job in jobs:
            self.started[f"rerun of {job.name} on #{self._pull_at(run.commit.sha).number}"] += 1
        passes = {NETWORK, failing(f"lucky_{self._pull_at(run.commit.sha).number}")}
        run.finish({job.name: PASS if first[job.name] in passes else first[job.name] for job in jobs})

    def _benchmark(self, run: Run) -> None:
        self.started[f"benchmark of #{self._pull_at(run.inputs['head']).number}"] += 1
        runner.succeed(run)

    def _pull_at(self, sha: str) -> Pull:
        return next(pull for pull in self.repo.pulls.values() if pull.head.sha == sha)


@dataclass(frozen=True)
class Trial:
    seed: int = 1
    kills: int = 100
    pulls: int = 40
    pace: float = 2  # mean seconds between kills
    patience: float = 20  # seconds until a worker, a rerun or a benchmark counts as lost; the last two take minutes
    interval: float = 10  # seconds between sweeps
    recovery: float = 300  # seconds allowed after the last fault
    full: float = 10  # seconds for which the disk is full
    lock: float = 75  # and the database locked


def configuration(story: Story, trial: Trial, database_url: str) -> dict[str, Any]:
    return {
        "database_url": database_url,
        "github": {"api_url": story.hub.url, "token": story.hub.token, "write_interval": 0},
        "sweep": {"interval_minutes": trial.interval / 60},
        "rerun": {"enabled": True},
        "bench": {"runners": {"cpu": "linux"}},
    }


def undisturbed(trial: Trial) -> Story:
    with FakeGitHub(quota=10**6) as hub, TemporaryDirectory() as folder:
        story = Story(hub, trial.pulls)
        list(story.events())
        with connect(Settings.model_validate(configuration(story, trial, f"sqlite:///{folder}/calm.db"))) as bot:
            writes = None
            while writes != hub.stats.writes:
                writes = hub.stats.writes
                poll(bot)
    return story


class Fleet:
    """The workers, each started again when it has ended, as a supervisor would."""

    def __init__(self, story: Story, trial: Trial, folder: Path, database_url: str) -> None:
        self._story, self._trial, self._config = story, trial, folder / "config.json"
        self._config.write_text(json.dumps(configuration(story, trial, database_url)))
        self._environment = {"GITHUB_API_URL": story.hub.url, "DRCI_DATABASE_URL": database_url}  # over the user's own
        self.lives: list[Service] = []
        self._ports = [free_port() for _ in range(WORKERS)]
        self.workers = [self._start(place) for place in range(WORKERS)]

    def kill(self, place: int, *, for_good: bool) -> None:
        """A worker on a new port is a stranger, so the tasks of the dead one must be taken over."""
        self.workers[place].kill()
        if for_good:
            self._ports[place] = free_port()
        self.revive()

    def revive(self) -> None:
        self.workers = [each if each.process.is_alive() else self._start(n) for n, each in enumerate(self.workers)]

    def has_quorum(self) -> bool:
        self.revive()
        return sum(bool(worker.logged(message="serving")) for worker in self.workers) > WORKERS / 2

    def deliver(self, place: int, name: str, fields: dict[str, Any]) -> None:
        """As on GitHub, an event that nobody takes is lost."""
        if self.workers[place].logged(message="serving"):
            with suppress(httpx.TransportError):
                self.workers[place].send(name, self._story.repo, **fields)

    def close(self) -> None:
        for worker in self.workers:
            worker.kill()

    def _start(self, place: int) -> Service:
        log = self._config.with_name(f"worker-{len(self.lives)}.log")
        arguments = "--repo", self._story.repo.name, "--config", str(self._config)
        port, patience = self._ports[place], self._trial.patience
        self.lives.append(Service(log, *arguments, port=port, patience=patience, **self._environment))
        return self.lives[-1]


def measure(trial: Trial, folder: Path) -> tuple[dict[str, object], list[str]]:
    """The figures, and all that is wrong at the end."""
    calm, dice = undisturbed(trial), Random(trial.seed)
    with FakeGitHub(quota=10**6, seed=trial.seed) as hub, closing(Postgres()) as postgres:
        story, hub.fault_rate = Story(hub, trial.pulls), FAULT_RATE
        events, events_a_kill = story.events(), 2.2 * trial.pulls / trial.kills
        with closing(Fleet(story, trial, folder, postgres.new_database())) as fleet:
            wait_for(lambda: all(worker.url for worker in fleet.workers))
            sent = 0
            for kill in range(1, trial.kills + 1):
                while (sent < kill * events_a_kill or kill == trial.kills) and (event := next(events, None)):
                    fleet.deliver(dice.randrange(WORKERS), *event)
                    sent += 1
                wait_for(fleet.has_quorum, pause=0.2)  # or on a slow machine every worker would die before it worked
                time.sleep(dice.uniform(0, 2 * trial.pace))
                if kill == trial.kills // 2:
                    postgres.stop()
                    time.sleep(trial.pace)
                    postgres.start()
                fleet.kill(dice.randrange(WORKERS), for_good=dice.random() < 0.5)
            last_kill = time.monotonic()
            with suppress(AssertionError):
                wait_for(lambda: fleet.revive() or not differences(story, calm), trial.recovery, pause=0.5)
            recovered = time.monotonic() - last_kill
    bugs = [line["traceback"] for life in fleet.lives for line in life.logged(level="error") if "traceback" in line]
    figures = {
        "pulls": trial.pulls,
        "kills": trial.kills,
        "other exits": len(fleet.lives) - WORKERS - trial.kills,
        "requests": hub.stats.requests,
        "reruns": hub.stats.reruns,
        "benchmarks": hub.stats.dispatches,
        "takeovers": sum(life.text.count("took over") for life in fleet.lives),
        "comments equal to the letter": sum(calm.comments()[n] == each for n, each in story.comments().items()),
        "tracebacks": len(bugs),
        "seconds to recover": round(recovered),
    }
    return figures, differences(story, calm)


def measure_outages(trial: Trial, folder: Path) -> tuple[dict[str, object], list[str]]:
    """The same for one worker on SQLite, which gets no webhooks."""
    trial = replace(trial, interval=OUTAGE_SWEEP_SECONDS)
    calm, database_url = undisturbed(trial), f"sqlite:///{folder}/outages.db"
    figures: dict[str, object] = {}
    with FakeGitHub(quota=10**6) as hub:
        story, config = Story(hub, trial.pulls), folder / "outages.json"
        config.write_text(json.dumps(configuration(story, trial, database_url)))
        environment = {"GITHUB_API_URL": hub.url, "DRCI_DATABASE_URL": database_url}
        arguments = "--repo", story.repo.name, "--config", str(config)
        service, events = (
            Service(folder / "outages.log", *arguments, patience=trial.patience, **environment),
            story.events(),
        )

        def arrive() -> None:
            list(islice(events, trial.pulls // 2))

        try:
            wait_for(lambda: service.logged(task="sweep"))
            for name, fault, seconds in (
                ("full disk", service.disk_full(), trial.full),
                ("locked database", locked(database_url), trial.lock),
            ):
                arrive()
                time.sleep(trial.interval)
                with fault:
                    figures[f"{name}, seconds until 503"] = noticed = seconds_until(service.problems, trial)
                    time.sleep(max(0, seconds - noticed))
                sweeps = len(service.logged(task="sweep", message="done"))
                figures[f"{name}, seconds until a sweep and 200"] = seconds_until(
                    lambda sweeps=sweeps: (
                        len(service.logged(task="sweep", message="done")) > sweeps and not service.problems()
                    ),
                    trial,
                )
            wait_for(lambda: all(story.comments().values()), trial.recovery)
            downloads = hub.stats.downloads
            hub.fail(Fault.TRICKLE, path="/storage")
            arrive()
            wait_for(lambda: hub.stats.downloads > downloads)
            figures["stalled download, seconds until all other PRs have a comment"] = seconds_until(
                lambda: sum(not each for each in story.comments().values()) <= 1, trial
            )
            list(events)
            with suppress(AssertionError):
                wait_for(lambda: not differences(story, calm), trial.recovery, pause=0.5)
            figures["stalls logged"] = len(service.logged(logger="drci.github.wire"))
        finally:
            service.kill()
    return figures, differences(story, calm)


def seconds_until(condition: Callable[[], object], trial: Trial) -> float:
    began = time.monotonic()
    wait_for(condition, trial.recovery, pause=0.2)
    return round(time.monotonic() - began, 1)


def differences(story: Story, calm: Story) -> list[str]:
    found = [
        f"the {what} was started {story.started[what]} times, not {calm.started[what]}"
        for what in sorted({*story.started, *calm.started})
        if story.started[what] != calm.started[what]
    ]
    expected = calm.comments()
    for number, comments in story.comments().items():
        if len(comments) != 1:
            found.append(f"#{number} has {len(comments)} comments")
        elif DRIFT.sub("", comments[0]) != DRIFT.sub("", expected[number][0]):
            lines = difflib.unified_diff(expected[number][0].splitlines(), comments[0].splitlines(), lineterm="", n=0)
            found.append("\n".join([f"#{number} has another comment:", *lines]))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in vars(Trial()).items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--logs", type=Path, help="a folder in which to keep the workers' logs")
    options = vars(parser.parse_args())
    with TemporaryDirectory() as scratch:
        folder = (options.pop("logs") or Path(scratch)).resolve()
        folder.mkdir(exist_ok=True)
        figures, wrong = measure(Trial(**options), folder)
        more_figures, more_wrong = measure_outages(Trial(**options), folder)
    figures, wrong = figures | more_figures, wrong + more_wrong
    print(*(f"{name}: {value}" for name, value in figures.items()), *wrong, f"differences: {len(wrong)}", sep="\n")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
