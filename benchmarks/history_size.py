"""A verdict's time and memory on a simulated history of PyTorch's size, and on a tenth of it.

    python -m benchmarks.history_size [--keep FOLDER]

The verdicts on each database are made in a new process, whose peak memory is theirs alone. Exits 1 if a warm verdict
takes over 0.2 s (0.5 s where all 300 jobs fail) or the process over 300 MB,
or if either figure doubles from the smaller history to the larger.
"""

import argparse
import statistics
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import large_history
from benchmarks.busy_repo import peak_mb
from benchmarks.large_history import COMMITS_A_DAY, DAYS, REPO, SLOTS, fill, filled_at, verdict
from drci.store import Database, RepoStore

SECONDS_BAR, EVERY_JOB_BAR, MB_BAR, GROWTH_BAR = 0.2, 0.5, 300, 2
REPEATS = 5
PULLS = {
    "an ordinary PR": large_history.ORDINARY,
    "the commonest flake": large_history.COMMONEST_FLAKE,
    "every job fails": large_history.EVERY_JOB,
}


@dataclass(frozen=True)
class Measured:
    """Seconds of CPU, which a busy machine does not inflate. SQLite runs in the process, so its share is in them."""

    warm: float  # the median of several
    after_a_change: float  # to the history, which voids what the process has cached
    peak_mb: float
    jobs: dict[str, int]  # by category


def measure(url: str) -> dict[str, Measured]:
    with closing(Database(url)) as database:
        store, found = RepoStore(database, REPO), {}

        def timed(number: int, *, change: bool = False) -> float:
            with database.transaction() as connection:
                store.touch(connection, history=change)
            began = time.process_time()
            verdict(store, number)
            return time.process_time() - began

        for name, number in PULLS.items():
            jobs = Counter(each.category.value for each in verdict(store, number).verdicts)
            warm, changed = (
                statistics.median(timed(number, change=change) for _ in range(REPEATS)) for change in (False, True)
            )
            found[name] = Measured(warm, changed, peak_mb(), dict(jobs))
        return found


def filled(folder: Path, commits_a_day: int) -> str:
    """The URL of a database of that size. One that is in the folder already is used as it is."""
    path = folder / f"history-{commits_a_day}.db"
    with closing(Database(f"sqlite:///{path}")) as database:
        store = RepoStore(database, REPO)
        if filled_at(store) is None:
            if store.tip("main"):
                raise SystemExit(f"{path} was left half filled; delete it")
            fill(store, commits_a_day, progress=lambda text: print(f"{path.name}: {text}", file=sys.stderr))
    return f"sqlite:///{path}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where the databases stay, to be used again")
    keep, results = parser.parse_args().keep, []
    with TemporaryDirectory() as scratch:
        for commits_a_day in (COMMITS_A_DAY // 10, COMMITS_A_DAY):
            url = filled(keep or Path(scratch), commits_a_day)
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                results.append(process.submit(measure, url).result())
            print(f"{DAYS * commits_a_day * len(SLOTS):,} jobs on the trunk")
            for name, each in results[-1].items():
                times = f"{each.warm:5.2f} s warm, {each.after_a_change:5.2f} s after a change"
                print(f"  {name:20} {times}, peak {each.peak_mb:3.0f} MB  {each.jobs}", flush=True)
    small, large = results
    missed = [name for name in PULLS if not _within_bars(PULLS[name], small[name], large[name])]
    print(f"Over a bar: {', '.join(missed)}." if missed else "All are within the bars.")
    return int(bool(missed))


def _within_bars(number: int, small: Measured, large: Measured) -> bool:
    growth = max(large.warm / small.warm, large.peak_mb / small.peak_mb)
    bar = EVERY_JOB_BAR if number == large_history.EVERY_JOB else SECONDS_BAR
    return large.warm <= bar and large.peak_mb <= MB_BAR and growth < GROWTH_BAR


if __name__ == "__main__":
    sys.exit(main())
