"""Takes a list of benchmarks through one fresh pair of processes."""

import math
import os
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from random import Random
from typing import Literal

from drci.bench.process import Job, Message, OutOfTime, Worker, last_words, started
from drci.bench.results import one_line
from drci.bench.selection import Selection, Trace
from drci.bench.turns import Manner, time_benchmark
from drci.model.bench import Problem
from drci.model.errors import DrciError

STARTUP_SECONDS = 120.0  # the least allowed for imports and collection

Progress = Callable[[int, int, str], None]  # benchmarks done, benchmarks in all, and the one starting


@dataclass
class Record:
    """Holds what one side of a pair found, in the form that its file has."""

    benchmarks: list[Message] = field(default_factory=list)
    problems: list[Message] = field(default_factory=list)

    def add_problem(self, name: str, problem: str, note: str = "") -> None:
        self.problems.append({"fullname": name, "problem": problem, "note": one_line(note)})


@dataclass(frozen=True, slots=True)
class Task:
    """Says what one pair of processes is to do."""

    purpose: Literal["trace", "time", "profile"]
    names: Sequence[str] | None = None  # None stands for all that the suite has, in the selection's order
    selection: Selection = field(default_factory=Selection)
    required: Collection[str] = ()  # these are begun even after `closes_at`
    closes_at: float = math.inf  # by time.monotonic(); after it, the pair begins no further benchmark


class Pair:
    """Runs one task, and holds what came of it."""

    def __init__(self, job: Job, task: Task, rng: Random, progress: Progress) -> None:
        self._job, self._task, self._rng, self._progress = job, task, rng, progress
        self._done = 0
        self._imported = False
        self.waiting = None if task.names is None else list(task.names)  # the benchmarks that it has not finished
        self.records = [Record() for _ in job.sides]
        self.machine: Message = {}
        self.compiled: list[dict[str, str]] = [{} for _ in job.sides]  # each side's compiled modules' files, by name
        self.gpus: dict[str, str] = {}  # the names of the GPUs that were used, by UUID
        # These three hold one item a side.
        self.import_traces: list[Trace] = []
        self.traces: dict[str, list[Trace]] = {}
        self.profiled_slices: dict[str, list[list[Message]]] = {}
        self.out_of_time = False

    def run(self) -> None:
        try:
            while self.waiting != [] and not self._is_closed():
                self._run_until_a_worker_dies()
        except OutOfTime:
            self.out_of_time = True
            if self.waiting is None:
                raise DrciError("the budget ran out before the suite was collected; raise --budget") from None
        if self._task.names is None and not self._imported and all(record.benchmarks for record in self.records):
            packages = ", ".join(self._job.packages) or "no package"
            raise DrciError(
                f"the suite imported nothing from the two sides, which hold {one_line(packages)}, so both would time "
                "the same code; check BASE and HEAD, or name the package with --package"
            )

    def add_problem(self, name: str, problem: Problem, note: str) -> None:
        for record in self.records:
            record.add_problem(name, problem, note)

    def _is_closed(self) -> bool:
        """Every pair does at least one benchmark, so that a run always moves on."""
        task = self._task
        optional = self._done > 0 and self.waiting and self.waiting[0] not in task.required
        return bool(optional) and time.monotonic() > task.closes_at

    def _run_until_a_worker_dies(self) -> None:
        job, task, rng = self._job, self._task, self._rng
        seed = rng.randrange(1, 2**31)
        core = rng.choice(sorted(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else None
        trace, describe = task.purpose == "trace", task.purpose == "time" and self.waiting is None
        with ExitStack() as stack:
            launched = {
                side: stack.enter_context(started(job, side, seed, trace=trace, describe_machine=describe))
                for side in rng.sample(job.sides, 2)  # being first must favour neither side
            }
            workers = [launched[side] for side in job.sides]
            collections = [_collected(worker, job) for worker in workers]
            self.import_traces = [Trace(**collection["trace"]) for collection in collections] if trace else []
            self.waiting = waiting = self._plan(collections)
            for worker in workers:
                worker.send(names=waiting)
            manner = Manner(core, job.options.device == "cuda", task.purpose == "profile", len(waiting))
            while waiting:
                self._progress(self._done, self._done + len(waiting), waiting[0])
                thorough = bool(job.changes) and waiting[0] not in task.selection.unaffected
                outcomes = time_benchmark(workers, manner, rng, thorough=thorough)
                self._keep(waiting.pop(0), outcomes)
                if self._is_closed() or not all(worker.alive for worker in workers):
                    return
            for worker in workers:
                worker.await_exit()

    def _plan(self, collections: Sequence[Message]) -> list[str]:
        """Returns the benchmarks to run, which both sides have collected. It records the rest as problems."""
        base, head = (set(collection["names"]) for collection in collections)
        wanted, selection, options = self.waiting, self._task.selection, self._job.options
        if wanted is None:
            self.machine = collections[0]["machine"]
            wanted = selection.in_order(_all_names(collections, options.only))
        planned = []
        for name in wanted:
            if name not in base or name not in head:
                self._explain_absence(name, collections)
            elif name in selection.unaffected and not options.everything:
                self.add_problem(name, Problem.LEFT_OUT, "runs none of the changed code")
            else:
                planned.append(name)
        return planned

    def _explain_absence(self, name: str, collections: Sequence[Message]) -> None:
        causes = [_cause(name, collection) for collection in collections]
        only = (Problem.BASE_ONLY, Problem.HEAD_ONLY)
        for record, collection, cause, problem in zip(self.records, collections, causes, only, strict=True):
            if cause:
                record.add_problem(name, **cause)
            elif name in collection["names"] and not any(causes):
                record.add_problem(name, problem)

    def _keep(self, name: str, outcomes: Sequence[Message]) -> None:
        self._done += 1
        self._imported |= any(outcome.get("imported") for outcome in outcomes)
        passed = all("entry" in outcome for outcome in outcomes)
        if passed and self._task.purpose == "trace":
            self.traces[name] = [Trace(**outcome["trace"]) for outcome in outcomes]
        if passed and self._task.purpose == "profile":
            self.profiled_slices[name] = [outcome["slices"] for outcome in outcomes]
        for record, compiled, outcome in zip(self.records, self.compiled, outcomes, strict=True):
            compiled |= outcome.get("compiled", {})
            self.gpus |= outcome.get("gpus", {})
            if "problem" in outcome:
                record.add_problem(name, outcome["problem"], outcome["note"])
            elif passed:
                record.benchmarks.append(outcome["entry"])


def _collected(worker: Worker, job: Job) -> Message:
    message = worker.receive(max(STARTUP_SECONDS, job.options.patience))
    if message["event"] != "collected":
        raise DrciError(
            f"pytest did not start on the {worker.side.name} ({message['note']}): {last_words(worker.side)}, "
            "and check that --python has pytest-benchmark and the suite's dependencies"
        )
    return message


def _all_names(collections: Sequence[Message], only: Sequence[str]) -> list[str]:
    """Returns every benchmark of either side, and each file that gave none because it failed or was skipped."""
    names = list(dict.fromkeys(name for collection in reversed(collections) for name in collection["names"]))
    files = {file: cause for collection in collections for file, cause in collection["uncollected"].items()}
    if only:
        if chosen := [name for name in names if name in only]:
            return chosen
        raise DrciError(f"the suite has no benchmark {one_line(only[0])}; give --only a name as the results show it")
    if not names:
        why = next((f"{file}: {cause['note']}" for file, cause in files.items()), "check --suite, -k and -m")
        raise DrciError(f"found no test that uses the benchmark fixture; {one_line(why)}")
    return names + [file for file in files if not any(_within(name, file) for name in names)]


def _cause(name: str, collection: Message) -> Message | None:
    return next((cause for file, cause in collection["uncollected"].items() if _within(name, file)), None)


def _within(name: str, node: str) -> bool:
    return name == node or name.startswith((f"{node}::", f"{node}/"))
