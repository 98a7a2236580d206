"""Times the dashboard's pages over HTTP, on the simulated history of PyTorch's size.

    python -m benchmarks.pages [--keep FOLDER] [--commits-a-day N]

The visitor has a process of its own. Exits 1 if any answer but the first, which waits for the history, takes 200 ms or
more, or if a new commit with its 300 jobs takes over 5 s to show.
"""

import argparse
import json
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import cache
from html import unescape
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from re import search
from tempfile import TemporaryDirectory

import httpx

from benchmarks.busy_repo import peak_mb
from benchmarks.history_size import filled
from benchmarks.large_history import COMMITS_A_DAY, COMMONEST_FLAKE, EVERY_JOB, ORDINARY, REPO, push
from drci import web
from drci.config import Settings
from drci.model.evidence import Issues
from drci.model.quarantine import Quarantine
from drci.store import Database, RepoStore, names, records
from drci.web.server import listen, serving, shorten_pauses

BAR, COMMIT_BAR, REPEATS, PUSHES = 0.2, 5, 10, 3
HOME = f"/{REPO.name}"
PATHS = ("", "?q=proposal", "/overview", "/trunk", "/flaky", "/quarantine", "/search", "/search?q=case_19")
LINKED = {"/flaky": "test", "/trunk": "break", f"/pull/{ORDINARY}": "job"}  # the first page of that kind on each

Get = Callable[[str], tuple[float, str]]


@cache
def client() -> httpx.Client:
    return httpx.Client(trust_env=False, timeout=600)


def fetch(url: str) -> tuple[float, str]:
    answer = client().get(url)
    if answer.is_error and "/break?" not in url:  # a failure that was seen once is no break after the next commit
        raise RuntimeError(f"{url} answered {answer.status_code}")
    return answer.elapsed.total_seconds(), answer.text


def quarantine_flakes(store: RepoStore) -> None:
    """Quarantines the 30 tests that failed last, which is more than one page holds."""
    start, end = (datetime.now(UTC) + timedelta(days=days) for days in (-7, 7))
    quarantines = tuple(Quarantine(test, "maintainer", start, end, 1) for test in names.tests(store)[:30])
    records.ISSUES.save(store, Issues(quarantines=quarantines))


def all_paths(get: Get) -> list[str]:
    links = (search(rf'href="[^"]*(/{kind}\?[^"]*)"', get(HOME + page)[1]) for page, kind in LINKED.items())
    pulls = (f"/pull/{number}" for number in (ORDINARY, COMMONEST_FLAKE, EVERY_JOB))
    return ["/", *(HOME + path for path in (*PATHS, *pulls, *(unescape(link[1]) for link in links if link)))]


def has_results(get: Get, sha: str) -> bool:
    newest = json.loads(get(f"/api{HOME}/trunk")[1])["commits"][0]
    return bool(newest["sha"] == sha and newest["jobs"])


def measure(store: RepoStore, get: Get) -> bool:
    print(f"The trunk page at once after the start: {get(f'{HOME}/trunk')[0]:.1f} s")
    paths = all_paths(get)
    steady = {path: [get(path)[0] for _ in range(REPEATS)] for path in paths}
    loading, in_turn = defaultdict(list), cycle(paths)
    delays = []
    for _ in range(PUSHES):
        sha, began = push(store), time.monotonic()
        while not has_results(get, sha):
            for path in islice(in_turn, 3):
                loading[path].append(get(path)[0])
        delays.append(time.monotonic() - began)
    print("  median   worst loading  (ms; loading is the worst while a new commit is taken in)")
    for path, times in steady.items():
        figures = (statistics.median(times), max(times), max(loading[path], default=0))
        print(*(f"{each * 1000:8.0f}" for each in figures), f"  {path[:70]}", sep="")
    print(f"A new commit showed after {max(delays):.1f} s at the most. Peak memory: {peak_mb():.0f} MB.")
    answers = [each for times in (*steady.values(), *loading.values()) for each in times]
    print(f"{sum(each >= BAR for each in answers)} of {len(answers):,} answers took {BAR * 1000:.0f} ms or more.")
    return max(answers) < BAR and max(delays) <= COMMIT_BAR


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where the database stays, to be used again")
    parser.add_argument("--commits-a-day", type=int, metavar="N", default=COMMITS_A_DAY)
    options = parser.parse_args()
    shorten_pauses()
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn"), client) as visitor:
        visitor.submit(int).result()  # starts its process
        with (
            closing(Database(filled(options.keep or Path(folder), options.commits_a_day))) as database,
            serving(web.routes(database, Settings()), listen("127.0.0.1", 0)) as address,
        ):
            store = RepoStore(database, REPO)
            quarantine_flakes(store)
            return 0 if measure(store, lambda path: visitor.submit(fetch, address + path).result()) else 1


if __name__ == "__main__":
    sys.exit(main())
