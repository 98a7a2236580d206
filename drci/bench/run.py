"""`drci bench run`: selects benchmarks, times each until it is decided, and profiles the slower ones."""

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
from drci.bench.changes import find_changes
from drci.bench.compare import FIRST_LOOK, compare, undecided
from drci.bench.folder import read_runs
from drci.bench.hot_spots import hot_spots, summarize
from drci.bench.options import Options
from drci.bench.pair import Pair, Task
from drci.bench.process import Job, Message, set_up
from drci.bench.results import MAX_WARNINGS, Results
from drci.bench.selection import Selection, select
from drci.bench.sides import Side, checked_out, differs, find_packages, find_suite
from drci.model.bench import BenchRow, BenchVerdict, Comparison, HotSpot, Problem
from drci.model.errors import DrciError

SIDES = ("base", "head")
TRACING_SHARE = 0.25  # of the budget; benchmarks that are not traced by then count as possibly affected

Progress = Callable[[str, int, int, str], None]  # what is being done, such as "Pair 2", then as pair.Progress


def run(options: Options, progress: Progress = lambda *_: None) -> Comparison:
    """Time both sides, write each pair's files as it ends, and compare them."""
    try:
        with _prepared(options) as job:
            comparison = _time(job, _select(job, progress), progress)
            if slower := [row for row in comparison.rows if row.verdict is BenchVerdict.SLOWER]:
                comparison = _with_hot_spots(comparison, _profile(job, slower, progress), options.out)
            return comparison
    except OSError as error:
        raise DrciError(f"cannot run the benchmarks: {error}") from None


def _select(job: Job, progress: Progress) -> Selection:
    """Traces the suite in a pair of its own, if Python code changed and the benchmarks were not given by name."""
    if job.options.only or not job.changes.edits:
        return Selection()
    job = replace(job, deadline=time.monotonic() + TRACING_SHARE * job.options.budget)
    pair = Pair(job, Task("trace"), Random(), partial(progress, "Tracing"))
    try:
        pair.run()
    except DrciError:  # the first timed pair reports it, unless tracing was the cause
        return Selection()
    built_from = {f"{Path(file).parent / name.rpartition('.')[2]}.py" for name, file in pair.compiled[1].items()}
    if any(head in built_from for _, head in job.changes.edits):  # compiled by Cython or mypyc, so no trace shows it
        return Selection()
    return select(job.changes, pair.import_traces, pair.traces)


def _time(job: Job, selection: Selection, progress: Progress) -> Comparison:
    """A pair takes on new benchmarks only while the budget has room for the further pairs that a verdict needs."""
    options, rng = job.options, Random()
    runs: tuple[list[Results], list[Results]] = ([], [])
    names: list[str] | None = None
    begun: list[str] = []
    machine: Message = {}
    while names != []:
        number, now = len(runs[0]) + 1, time.monotonic()
        closes_at = now + (job.deadline - now) / min(options.pairs, FIRST_LOOK + 1)
        pair = Pair(job, Task("time", names, selection, begun, closes_at), rng, partial(progress, f"Pair {number}"))
        warnings = _run_watched(job, pair)
        machine = machine or _machine(pair)
        waiting = [name for name in pair.waiting or () if name not in begun]
        if pair.out_of_time:
            warnings.insert(0, f"The time budget ran out in pair {number}; a larger --budget would decide more.")
            for name in waiting:
                pair.add_problem(name, Problem.SKIPPED, "the time budget ran out")
        preamble = {"machine_info": machine, "commit_info": {}, "datetime": datetime.now(UTC).isoformat()}
        for side, record, side_runs in zip(SIDES, pair.records, runs, strict=True):
            document = preamble | asdict(record) | {"warnings": warnings[:MAX_WARNINGS]}
            side_runs += _write(options.out / side / f"{number:03}.json", document)
        if pair.out_of_time:
            break
        begun = selection.in_order(undecided(*runs, options.threshold, options.pairs))
        names = begun + waiting
    return compare(*runs, threshold=options.threshold)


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
    """Finds the hot spots in a further pair, with time of its own, so that no timed process has run a profiler."""
    job = replace(job, deadline=time.monotonic() + job.options.patience)
    pair = Pair(job, Task("profile", [row.name for row in slower]), Random(), partial(progress, "Profile"))
    with suppress(DrciError):  # the verdicts stand without it
        pair.run()
    spots = {}
    for row in slower:
        if row.name in pair.profiled_slices and row.head_mean and row.change:
            base, head = (
                summarize(side, total=row.typical_change is not None) for side in pair.profiled_slices[row.name]
            )
            spots[row.name] = tuple(
                replace(spot, edited=differs(*(side.folder / spot.file for side in job.sides)))
                for spot in hot_spots(base, head, row.head_mean, row.change)
            )
    return spots


def _with_hot_spots(comparison: Comparison, spots: dict[str, tuple[HotSpot, ...]], out: Path) -> Comparison:
    """Adds the hot spots to the comparison, and to the head's last file, where `drci bench compare` finds them."""
    last = max((out / "head").glob("*.json"))
    listed = {name: list(map(asdict, own)) for name, own in spots.items()}
    _write(last, json.loads(last.read_bytes()) | {"hot_spots": listed})
    return replace(comparison, rows=tuple(replace(row, hot_spots=spots.get(row.name, ())) for row in comparison.rows))


def _write(path: Path, document: object) -> list[Results]:
    """Writes a file whole or not at all, and reads it back."""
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
        changes = find_changes(base, head, options.out)
        for side in sides:
            (options.out / side.name).mkdir(parents=True, exist_ok=True)
            side.log.write_bytes(b"")
            if options.setup:
                set_up(side, options.setup)
        packages = find_packages(options.packages, sides, suite)
        (scratch / "tmp").mkdir()
        options = replace(options, python=str(Path(python).absolute()))
        yield Job(options, sides, suite, packages, changes, scratch / "tmp", time.monotonic() + options.budget)
