"""`drci bench run`: gives each benchmark pairs of processes until it is decided, and then profiles the slower ones."""

import json
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from drci.bench import compiled, gpu
from drci.bench.compare import compare, undecided
from drci.bench.folder import read_runs
from drci.bench.hot_spots import hot_spots
from drci.bench.options import Options
from drci.bench.pair import Pair
from drci.bench.process import Job, Message, set_up
from drci.bench.results import MAX_WARNINGS, Results
from drci.bench.sides import Side, checked_out, differs, find_packages, find_suite
from drci.model.bench import BenchRow, BenchVerdict, Comparison, HotSpot
from drci.model.errors import DrciError

SIDES = ("base", "head")

Progress = Callable[[str, int, int, str], None]  # what is being done, such as "Pair 2", then as pair.Progress


def run(options: Options, progress: Progress = lambda *_: None) -> Comparison:
    """Time both sides, write each pair's files as it ends, and compare them."""
    try:
        with _prepared(options) as job:
            comparison = _time(job, progress)
            if slower := [row for row in comparison.rows if row.verdict is BenchVerdict.SLOWER]:
                comparison = _with_hot_spots(comparison, _profile(job, slower, progress), options.out)
            return comparison
    except OSError as error:
        raise DrciError(f"cannot run the benchmarks: {error}") from None


def _time(job: Job, progress: Progress) -> Comparison:
    options, rng = job.options, Random()
    runs: tuple[list[Results], list[Results]] = ([], [])
    names, machine = None, None
    for number in range(1, options.pairs + 1):
        pair = Pair(job, names, rng, partial(progress, f"Pair {number}"))
        warnings = _run_watched(job, pair)
        machine = machine or _machine(pair)
        if any(record.benchmarks or record.problems for record in pair.records):
            preamble = {"machine_info": machine, "commit_info": {}, "datetime": datetime.now(UTC).isoformat()}
            for side, record, side_runs in zip(SIDES, pair.records, runs, strict=True):
                document = preamble | asdict(record) | {"warnings": warnings[:MAX_WARNINGS]}
                side_runs += _write(options.out / side / f"{number:03}.json", document)
        if pair.out_of_time or not (names := undecided(*runs, options.threshold)):
            break
    comparison = compare(*runs, threshold=options.threshold)
    if pair.out_of_time:
        warning = f"The time budget ran out in pair {number}; a larger --budget would decide more."
        return replace(comparison, warnings=(*comparison.warnings, warning))
    return comparison


def _run_watched(job: Job, pair: Pair) -> list[str]:
    """Run the pair, and return whatever casts doubt on its timings."""
    cuda = job.options.device == "cuda"
    before = gpu.processes() if cuda else []
    pair.run()
    after = gpu.processes() if cuda else []
    return (
        compiled.warnings(job.sides, pair.compiled) + gpu.warnings(before, pair.gpus) + gpu.warnings(after, pair.gpus)
    )


def _machine(pair: Pair) -> Message:
    if not pair.gpus:
        return pair.machine
    return pair.machine | {"gpu": ", ".join(sorted(set(pair.gpus.values()))), "gpu_driver": gpu.driver()}


def _profile(job: Job, slower: Sequence[BenchRow], progress: Progress) -> dict[str, tuple[HotSpot, ...]]:
    """In a pair of its own, so that no timed process has run a profiler. It has time of its own too."""
    job = replace(job, deadline=time.monotonic() + job.options.patience)
    pair = Pair(job, [row.name for row in slower], Random(), partial(progress, "Profile"), profile=True)
    with suppress(DrciError):  # the verdicts stand without it
        pair.run()
    found = {}
    for row in slower:
        if row.name in pair.profiles and row.head_mean and row.change:
            base, head = pair.profiles[row.name]
            found[row.name] = tuple(
                replace(spot, edited=differs(*(side.folder / spot.file for side in job.sides)))
                for spot in hot_spots(base, head, row.head_mean, row.change)
            )
    return found


def _with_hot_spots(comparison: Comparison, found: dict[str, tuple[HotSpot, ...]], out: Path) -> Comparison:
    """They join the head's last file, where `drci bench compare` finds them."""
    last = max((out / "head").glob("*.json"))
    listed = {name: list(map(asdict, spots)) for name, spots in found.items()}
    _write(last, json.loads(last.read_bytes()) | {"hot_spots": listed})
    return replace(comparison, rows=tuple(replace(row, hot_spots=found.get(row.name, ())) for row in comparison.rows))


def _write(path: Path, document: object) -> list[Results]:
    """Whole or not at all."""
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(document), encoding="utf-8")
    return read_runs(draft.replace(path))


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
