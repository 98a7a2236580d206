"""Takes a list of benchmarks through one fresh pair of processes."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from random import Random

from drci.bench.hot_spots import Profile, summarize
from drci.bench.process import Job, Message, OutOfTime, Worker, last_words, started
from drci.bench.results import one_line
from drci.bench.turns import Manner, time_benchmark
from drci.model.bench import Problem
from drci.model.errors import DrciError

STARTUP_SECONDS = 120.0  # the least allowed for imports and collection

Progress = Callable[[int, int, str], None]  # benchmarks done, benchmarks in all, and the one starting


@dataclass
class Record:
    """What one side of a pair found, in the form that its file has."""

    benchmarks: list[Message] = field(default_factory=list)
    problems: list[Message] = field(default_factory=list)

    def add_problem(self, name: str, problem: str, note: str = "") -> None:
        self.problems.append({"fullname": name, "problem": problem, "note": one_line(note)})


class Pair:
    """One pair's run. `names` is None in the first pair, which takes all that was selected."""

    def __init__(
        self, job: Job, names: Sequence[str] | None, rng: Random, progress: Progress, *, profile: bool = False
    ) -> None:
        self._job, self._rng, self._progress, self._profile = job, rng, progress, profile
        self._first = names is None
        self._waiting = None if names is None else list(names)
        self._done = 0
        self._imported = False
        self.records = [Record() for _ in job.sides]
        self.machine: Message = {}
        self.compiled: list[dict[str, str]] = [{} for _ in job.sides]  # the files of its compiled modules, by name
        self.gpus: dict[str, str] = {}  # the names of those used, by UUID
        self.profiles: dict[str, list[Profile]] = {}  # by benchmark, one a side
        self.out_of_time = False

    def run(self) -> None:
        try:
            while self._waiting != []:
                self._run_until_a_worker_dies()
        except OutOfTime:
            self.out_of_time = True
            if self._waiting is None:
                raise DrciError("the budget ran out before the suite was collected; raise --budget") from None
            for name in self._waiting if self._first else ():
                for record in self.records:
                    record.add_problem(name, Problem.SKIPPED, "the time budget ran out")
        if self._first and not self._imported and all(record.benchmarks for record in self.records):
            found = ", ".join(self._job.packages) or "no package"
            raise DrciError(
                f"the suite imported nothing from the two sides, which hold {one_line(found)}, so both would time "
                "the same code; check BASE and HEAD, or name the package with --package"
            )

    def _run_until_a_worker_dies(self) -> None:
        job, rng = self._job, self._rng
        seed = rng.randrange(1, 2**32)
        core = rng.choice(sorted(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else None
        with ExitStack() as stack:
            launch = (started(job, side, seed, first_pair=self._first) for side in job.sides)
            workers = [stack.enter_context(worker) for worker in launch]
            self._waiting = waiting = self._plan([_collected(worker, job) for worker in workers])
            for worker in workers:
                worker.send(names=waiting)
            manner = Manner(core, job.options.device == "cuda", self._profile, len(waiting))
            while waiting:
                self._progress(self._done, self._done + len(waiting), waiting[0])
                outcomes = time_benchmark(workers, manner, rng)
                self._keep(waiting.pop(0), outcomes)
                if not all(worker.alive for worker in workers):
                    return
            for worker in workers:
                worker.await_exit()

    def _plan(self, collections: Sequence[Message]) -> list[str]:
        """The benchmarks to run: those that both sides collected. The rest are recorded as problems."""
        base, head = (set(collection["names"]) for collection in collections)
        wanted = self._waiting
        if wanted is None:
            self.machine = collections[0]["machine"]
            wanted = _all_names(collections, self._job.options.only)
        for name in wanted:
            if name not in base or name not in head:
                self._explain_absence(name, collections)
        return [name for name in wanted if name in base and name in head]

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
        if self._profile and all("entry" in outcome for outcome in outcomes):
            self.profiles[name] = [summarize(outcome["slices"]) for outcome in outcomes]
        for record, compiled, outcome in zip(self.records, self.compiled, outcomes, strict=True):
            compiled |= outcome.get("compiled", {})
            self.gpus |= outcome.get("gpus", {})
            if "problem" in outcome:
                record.add_problem(name, outcome["problem"], outcome["note"])
            elif all("entry" in other for other in outcomes):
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
    """Every benchmark of either side, and each file that gave none because it failed or was skipped."""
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
