"""Times the dashboard's pages over HTTP, on a simulated repository of 1,200 open PRs and 210 commits of 60 jobs.

    python benchmarks/pages.py [--database URL]

Each trunk commit comes with a merged PR that ran the same jobs. The visitor has a process of its own. Exits 1 if any
answer but the first, which waits for the history, takes 200 ms or more.
"""

import argparse
import random
import secrets
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count, cycle, islice
from multiprocessing import get_context
from tempfile import TemporaryDirectory

import httpx

from drci import web
from drci.config import Settings
from drci.history.evidence import with_history
from drci.history.outline import outline
from drci.model.bench import BenchRow, BenchSection, BenchState, BenchVerdict, Comparison
from drci.model.ci import Changes, Commit, Job, Pull, Repo, Run
from drci.model.evidence import Evidence
from drci.model.failure import Failure, Kind, Reading
from drci.store import Database, RepoStore, benchmarks
from drci.triage import assess
from drci.web.server import listen, serving, shorten_pauses

PULLS, COMMITS, WORKFLOWS, JOBS_EACH, BENCHMARKS = 1200, 210, 6, 10, 170
BAR, REPEATS, PUSHES = 0.2, 15, 6
REPO = Repo(1, "example/large", "https://github.example/example/large", "main")
NOW = datetime.now(UTC)
PACKAGES = tuple((f"package-{number}", "1.0") for number in range(100))
NAMES = [f"bench/test_part{number // 20}.py::test_speed[{number}]" for number in range(BENCHMARKS)]
PATHS = (
    "",
    "?page=24",
    "/pull/1",
    "/pull/2",
    "/trunk",
    "/flaky",
    "/benchmarks",
    f"/benchmarks/history?name={NAMES[0]}",
)

ids, chance = count(10_000), random.Random(1)


def failure(name: str) -> Failure:
    test, error = f"test/test_things.py::test_{name}", f"AssertionError: {name} went wrong"
    return Failure(Kind.TEST, f"{test} - {error}", name, test, error, excerpt=f"E   {error}\n" * 12, line=900)


def failures_at(place: int, job: int) -> list[Failure]:
    """Every 20 commits a break hits a whole workflow for 5 of them, and 2% of jobs meet one of 60 flakes."""
    broken = place % 20 >= 15 and job // JOBS_EACH == place // 20 % WORKFLOWS
    found = [failure(f"break_{place // 20}_{test}") for test in range(5)] if broken else []
    return found + ([failure(f"flake_{job}")] if chance.random() < 0.02 else [])


def ci_runs(sha: str, event: str, at: datetime, failures: list[list[Failure]]) -> list[Run]:
    runs = []
    for workflow in range(WORKFLOWS):
        number, file, name = next(ids), f"{workflow}.yml", f"Workflow {workflow}"
        url, jobs = f"{REPO.url}/actions/runs/{number}", []
        for shard, found in enumerate(failures[workflow * JOBS_EACH : (workflow + 1) * JOBS_EACH]):
            passed = Job(
                next(ids), f"tests (linux, shard {shard})", f"{url}/job/{shard}", "success", file, name, number
            )
            job = replace(passed, started_at=at, completed_at=at + timedelta(minutes=25))
            reading = Reading(tuple(found), packages=PACKAGES)
            jobs.append(replace(job, conclusion="failure", reading=reading) if found else job)
        conclusion = "failure" if any(job.red for job in jobs) else "success"
        runs.append(Run(number, file, name, url, event, sha, conclusion, at, at, branch="main", jobs=tuple(jobs)))
    return runs


def save_runs(store: RepoStore, runs: list[Run]) -> None:
    store.save_runs([], [runs[0].head_sha], NOW)
    store.import_runs(runs)


def new_sha() -> str:
    return f"{chance.getrandbits(160):040x}"


def new_pull(number: int, at: datetime) -> Pull:
    url, title = f"{REPO.url}/pull/{number}", f"Change number {number}"
    return Pull(number, title, "contributor", url, new_sha(), f"change-{number}", "main", "", at, body="Words. " * 200)


def fill(store: RepoStore) -> None:
    store.register()
    jobs, trunk = range(WORKFLOWS * JOBS_EACH), list[Commit]()
    for place in range(COMMITS):
        at = NOW - timedelta(hours=2.3) * (COMMITS - place)
        merged = replace(new_pull(PULLS + 1 + place, at), open=False, merged_at=at)
        trunk.append(Commit(new_sha(), trunk[-1].sha if trunk else None, at, merged.title, merged.author))
        store.save_pulls([merged])
        for sha, event in ((trunk[-1].sha, "push"), (merged.head_sha, "pull_request")):
            save_runs(store, ci_runs(sha, event, at, [failures_at(place, job) for job in jobs]))
        benchmarks.save_times(store, "cpu", trunk[-1].sha, at, {name: chance.gauss(2e-3, 5e-5) for name in NAMES})
    store.save_commits(trunk)
    store.save_tip("main", trunk[-1].sha)

    history = outline(store, "main", trunk[0].time)
    rows = (BenchRow(name, BenchVerdict.UNCHANGED, 0.01, (0, 0.02), None, 6, 2e-3, 2e-3, 3e-3) for name in NAMES)
    timed = BenchSection("cpu", BenchState.DONE, new_sha(), new_sha(), comparison=Comparison(tuple(rows)))
    for number in range(1, PULLS + 1):
        place = chance.randrange(COMMITS)
        pull = new_pull(number, trunk[place].time + timedelta(hours=1))
        failures = [failures_at(place, job) for job in jobs]
        if number == 1:  # the heaviest page: every job fails, each in five ways of its own
            failures = [[failure(f"own_{job}_{test}") for test in range(5)] for job in jobs]
        runs = ci_runs(pull.head_sha, "pull_request", pull.updated_at, failures)
        evidence = Evidence(REPO, pull, history, NOW, Changes(trunk[place]), tuple(runs))
        report = assess(with_history(store, evidence)).report
        store.save_pulls([pull])
        store.save_report(replace(report, benchmarks=(timed,)))
        if number <= 2:
            save_runs(store, runs)


@cache
def client() -> httpx.Client:
    return httpx.Client(trust_env=False, timeout=60)


def fetch(url: str) -> tuple[float, bytes]:
    answer = client().get(url).raise_for_status()
    return answer.elapsed.total_seconds(), answer.content


def push(store: RepoStore) -> str:
    tip = Commit(secrets.token_hex(20), store.tip("main"), NOW)  # unseeded, since a database may be used again
    store.save_commits([tip])
    store.save_tip("main", tip.sha)
    return tip.sha


def measure(store: RepoStore, get: Callable[[str], tuple[float, bytes]]) -> bool:
    paths = ["/", *(f"{prefix}/{REPO.name}{path}" for prefix in ("", "/api") for path in PATHS)]
    print(f"The trunk page at once after the start: {get(f'/{REPO.name}/trunk')[0] * 1000:.0f} ms")
    steady, processor = {}, {}
    for path in paths:
        began = time.process_time()
        steady[path] = [get(path)[0] for _ in range(REPEATS)]
        processor[path] = (time.process_time() - began) / REPEATS

    loading, delays, in_turn = defaultdict(list), [], cycle(paths)
    for _ in range(PUSHES):
        sha, began = push(store), time.monotonic()
        while sha.encode() not in get(f"/{REPO.name}/trunk")[1]:
            for path in islice(in_turn, 4):
                loading[path].append(get(path)[0])
        delays.append(time.monotonic() - began)
    print("     CPU  median   worst loading  (ms; CPU is the server's mean; loading is the worst after a new commit)")
    for path, times in steady.items():
        figures = (processor[path], statistics.median(times), max(times), max(loading[path], default=0))
        print(*(f"{each * 1000:8.0f}" for each in figures), f"  {path}", sep="")
    print("New commits, one straight after another, showed after", ", ".join(f"{each:.1f}" for each in delays), "s.")
    answers = [each for times in (*steady.values(), *loading.values()) for each in times]
    print(f"{sum(each >= BAR for each in answers)} of {len(answers):,} answers took {BAR * 1000:.0f} ms or more.")
    return max(answers) < BAR


def main() -> int:
    shorten_pauses()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", help="a database's URL; one that is already filled is used as it is")
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn"), client) as visitor:
        url = parser.parse_args().database or f"sqlite:///{folder}/pages.db"
        with closing(Database(url)) as database:
            store = RepoStore(database, REPO)
            if not store.tip("main"):
                fill(store)
            visitor.submit(int).result()  # starts its process
            with serving(web.routes(database, Settings()), listen("127.0.0.1", 0)) as address:
                return 0 if measure(store, lambda path: visitor.submit(fetch, address + path).result()) else 1


if __name__ == "__main__":
    sys.exit(main())
