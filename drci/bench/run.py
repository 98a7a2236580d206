"""`drci bench run`: screens every benchmark with a few pairs of processes, and gives the suspects more."""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from drci.bench.compare import compare
from drci.bench.folder import read_runs
from drci.bench.options import Options
from drci.bench.pair import Pair
from drci.bench.process import Job, set_up
from drci.bench.results import Results
from drci.bench.sides import Side, checked_out, find_packages, find_suite
from drci.model.bench import BenchVerdict, Comparison
from drci.model.errors import DrciError

SCREENING_PAIRS = 3
SIDES = ("base", "head")

Progress = Callable[[int, int, int, str], None]  # the pair's number, then as pair.Progress


def run(options: Options, progress: Progress = lambda *_: None) -> Comparison:
    """Time both sides, write each pair's files as it ends, and compare them."""
    try:
        with _prepared(options) as job:
            return _run_pairs(job, progress)
    except OSError as error:
        raise DrciError(f"cannot run the benchmarks: {error}") from None


def suspects(comparison: Comparison, pairs: int) -> list[str]:
    """The benchmarks that get another pair.

    One that looks changed is never let off early. An alarm is then raised at the last look only, and so no more often
    than if the number of pairs had been fixed.
    """
    rows = (row for row in comparison.rows if not row.problem)
    return [row.name for row in rows if pairs < SCREENING_PAIRS or row.verdict is not BenchVerdict.UNCHANGED]


def _run_pairs(job: Job, progress: Progress) -> Comparison:
    options, rng = job.options, Random()
    runs: tuple[list[Results], list[Results]] = ([], [])
    names, machine = None, None
    for number in range(1, options.pairs + 1):
        pair = Pair(job, names, rng, partial(progress, number))
        pair.run()
        machine = machine or pair.machine
        if any(record.benchmarks or record.problems for record in pair.records):
            preamble = {"machine_info": machine, "commit_info": {}, "datetime": datetime.now(UTC).isoformat()}
            for side, record, side_runs in zip(SIDES, pair.records, runs, strict=True):
                side_runs += _write(options.out / side / f"{number:03}.json", preamble | asdict(record))
        comparison = compare(*runs, threshold=options.threshold)
        if pair.out_of_time:
            warning = f"The time budget ran out in pair {number}; a larger --budget would settle more."
            return replace(comparison, warnings=(*comparison.warnings, warning))
        if not (names := suspects(comparison, number)):
            break
    return comparison


def _write(path: Path, document: object) -> list[Results]:
    with path.open("x", encoding="utf-8") as file:
        json.dump(document, file)
    return read_runs(path)


@contextmanager
def _prepared(options: Options) -> Iterator[Job]:
    python = shutil.which(options.python)
    if not python:
        raise DrciError(f"cannot run {options.python}; give --python an interpreter that has pytest-benchmark")
    if any(any((options.out / side).glob("*")) for side in SIDES):
        raise DrciError(f"{options.out} already holds results; remove them, or choose another --out")
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="drci-", ignore_cleanup_errors=True))).resolve()
        base, head = sides = tuple(
            Side(name, stack.enter_context(checked_out(source, scratch / name)), options.out / f"{name}.log")
            for name, source in zip(SIDES, (options.base, options.head), strict=True)
        )
        suite = find_suite(options.suite, base, head)
        for side in sides:
            (options.out / side.name).mkdir(parents=True, exist_ok=True)
            side.log.write_bytes(b"")
            if options.setup:
                set_up(side, options.setup)
        packages = find_packages(options.packages, sides, suite)
        (scratch / "tmp").mkdir()
        options = replace(options, python=str(Path(python).absolute()))
        yield Job(options, sides, suite, packages, scratch / "tmp", time.monotonic() + options.budget)
