"""One side of a pair: a script that runs the suite under pytest, and times a slice whenever it is given a turn.

It runs in the suite's interpreter, where drci may be absent or be the code under test, so it imports nothing of drci.
It talks to process.py in lines of JSON:

    says "collected", hears {"names"}; then for each name it
    hears {}, says "ready" and hears a turn {"calls", "warmup", "core"} any number of times,
    hears {"times", "clock"} and says "finished". It may say "finished" or "fatal" at any point.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import resource
import socket
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from itertools import repeat
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

WARMUP_SECONDS = 0.03
CUDA_WARMUP_CALLS = 5  # CUDA graphs are recorded over the first few calls

_original_pedantic: Callable[..., Any] = BenchmarkFixture.pedantic


class Channel:
    def __init__(self, descriptor: int) -> None:
        self._file = socket.socket(fileno=descriptor).makefile("rwb")

    def say(self, event: str, **fields: object) -> None:
        self._file.write(json.dumps({"event": event, **fields}, default=repr, skipkeys=True).encode() + b"\n")
        self._file.flush()

    def hear(self) -> Any:
        return json.loads(self._file.readline())


@dataclass
class OwnCode:
    """Imports the packages under test from this side, whatever is installed or put on `sys.path`."""

    packages: list[str]
    roots: list[str]
    suite: str  # its folder
    suite_package: str  # its dotted name, if it lies in a package

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name == self.suite_package:
            return PathFinder.find_spec(name, [str(Path(self.suite).parent)])
        if name not in self.packages:
            return None
        if spec := PathFinder.find_spec(name, self.roots):
            return spec
        raise ModuleNotFoundError(f"No module named {name!r} on this side", name=name)

    def lead_path(self) -> None:
        """Child processes copy `sys.path`, at whose front pytest keeps putting the suite's project."""
        sys.path[:] = dict.fromkeys([*self.roots, *sys.path])

    def origins(self) -> Iterator[tuple[str, str]]:
        """Each module of those packages that has been imported, with its file."""
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] in self.packages and not f"{name}.".startswith(f"{self.suite_package}."):
                facts = getattr(module, "__dict__", {})
                if facts.get("__name__") == name and facts.get("__file__"):
                    yield name, facts["__file__"]


class Stopwatch:
    """Times one benchmark, a turn at a time."""

    def __init__(self, channel: Channel, fixture: Any, synchronize: Callable[[], None]) -> None:
        self._channel, self._fixture, self._synchronize = channel, fixture, synchronize
        self._slice: dict[str, float] | None = None
        self._verdict: dict[str, Any] | None = None
        self.result: Any = None

    def next_turn(self, *, last: bool = False) -> Any:
        """Hand in the latest slice and wait for a turn; None once there are no more."""
        if self._verdict is not None:
            return None
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        elsewhere = time.process_time() - time.thread_time() + children.ru_utime + children.ru_stime
        self._channel.say("ready", slice=self._slice, elsewhere=elsewhere, last=last)
        order = self._channel.hear()
        if "times" not in order:
            return order
        self._verdict = order
        return None

    def measure(self, function: Callable[..., Any], args: Any, kwargs: Any, calls: int) -> float:
        """Time a slice, and return its seconds by the wall clock."""
        collecting = gc.isenabled()
        if getattr(self._fixture, "_disable_gc", False):
            gc.disable()
        try:
            self._synchronize()
            waits, wall, cpu = _waits(), time.perf_counter(), time.thread_time()
            for _ in repeat(None, calls - 1):
                function(*args, **kwargs)
            result = function(*args, **kwargs)
            self._synchronize()
            cpu, wall, waits = time.thread_time() - cpu, time.perf_counter() - wall, _waits() - waits
        finally:
            if collecting:
                gc.enable()
        self._slice, self.result = {"calls": calls, "wall": wall, "cpu": cpu, "waits": waits}, result
        return wall

    def finish(self) -> Any:
        """Put the chosen times in pytest-benchmark's record, in place of its own, which include the waiting."""
        self.next_turn(last=True)
        if self._verdict and self._verdict["times"]:
            self._fixture.stats.stats.data[:] = self._verdict["times"]
            self._fixture.stats.options["timer"] = self._verdict["clock"]
        return self.result


def _waits() -> int:
    """How often this thread has given up the processor to wait for something."""
    return resource.getrusage(getattr(resource, "RUSAGE_THREAD", resource.RUSAGE_SELF)).ru_nvcsw


@contextmanager
def _pinned(core: int | None) -> Iterator[None]:
    """Keep this thread on one core for a slice only, so that what fixtures start is free to use them all."""
    if core is None:
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


class Plugin:
    """Makes pytest run what drci asks for, and the `benchmark` fixture take turns."""

    def __init__(self, channel: Channel, own_code: OwnCode, cuda: Any, describe_machine: bool) -> None:
        self._channel, self._own_code, self._cuda, self._describe_machine = channel, own_code, cuda, describe_machine
        self._synchronize = cuda.synchronize if cuda else lambda: None
        self._uncollected: dict[str, dict[str, str]] = {}
        self._outcome: dict[str, Any] = {}

    def call(self, fixture: Any, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        watch = Stopwatch(self._channel, fixture, self._synchronize)

        def take_turns() -> None:
            # The first call may compile. The last warm-up tells drci how many calls fill a slice.
            watch.measure(function, args, kwargs, CUDA_WARMUP_CALLS if self._cuda else 1)
            calls = 1
            while watch.measure(function, args, kwargs, calls) < WARMUP_SECONDS / 2:
                calls *= 2
            while turn := watch.next_turn():
                with _pinned(turn["core"]):
                    for _ in range(turn["warmup"]):
                        function(*args, **kwargs)
                    watch.measure(function, args, kwargs, turn["calls"])

        _original_pedantic(fixture, take_turns)
        return watch.finish()

    def pedantic(
        self,
        fixture: Any,
        target: Callable[..., Any],
        args: Any = (),
        kwargs: Any = None,
        setup: Any = None,
        teardown: Any = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        """Run exactly the rounds that the test asks for, each as one slice."""
        watch = Stopwatch(self._channel, fixture, self._synchronize)
        warmups = iter(range(warmup_rounds))

        def one_round(*args: Any, **kwargs: Any) -> None:
            turn = watch.next_turn() if next(warmups, None) is None else None
            with _pinned(turn and turn["core"]):
                watch.measure(target, args, kwargs, iterations)

        _original_pedantic(
            fixture, one_round, args, kwargs, setup=setup, teardown=teardown, rounds=rounds, warmup_rounds=warmup_rounds
        )
        return watch.finish()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Any:
        # pytest-xdist and pytest-timeout, if the project turns them on, would break the taking of turns.
        vars(config.option).update(numprocesses=0, dist="no", timeout=0)
        return (yield)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._uncollected[_name(report)] = _mishap(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self) -> None:
        self._own_code.lead_path()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        sys.settrace(None)  # coverage is not timed
        items = {_name(item): item for item in session.items if "benchmark" in getattr(item, "fixturenames", ())}
        machine = self._machine(session.config) if self._describe_machine else {}
        self._channel.say(
            "collected", pid=os.getpid(), names=list(items), uncollected=self._uncollected, machine=machine
        )
        session.items[:] = [items[name] for name in self._channel.hear()["names"]]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self) -> Any:
        self._channel.hear()
        self._outcome = {"problem": "skipped", "note": "the test did not call its benchmark fixture"}
        result = yield
        origins = dict(self._own_code.origins())
        for name, file in origins.items():
            if not any(Path(file).absolute().is_relative_to(root) for root in self._own_code.roots):
                self._channel.say("fatal", note=f"imported {name} from {file}, not its own; uninstall that copy")
        self._channel.say("finished", imported=bool(origins), **self._outcome)
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Any:
        report = yield
        record = getattr((getattr(item, "funcargs", None) or {}).get("benchmark"), "stats", None)
        if not report.passed and self._outcome.get("problem") != "crashed":
            self._outcome = _mishap(report)
        elif report.when == "call" and record:
            self._outcome = {"entry": record.as_dict()}
        return report

    def _machine(self, config: pytest.Config) -> Any:
        machine = config.hook.pytest_benchmark_generate_machine_info(config=config)
        return machine | ({"gpu": self._cuda.get_device_name()} if self._cuda else {})


def _name(node: pytest.Item | pytest.CollectReport) -> str:
    """In the form that drci reads from the result files, and asks for in later pairs."""
    return normalize("NFC", node.nodeid)


def _mishap(report: pytest.CollectReport | pytest.TestReport) -> dict[str, str]:
    if isinstance(report.longrepr, tuple):
        return {"problem": "skipped", "note": report.longrepr[2].removeprefix("Skipped: ")}
    lines = report.longreprtext.splitlines()
    errors = [line[1:] for line in lines if line.startswith("E ")] or lines
    note = getattr(getattr(report.longrepr, "reprcrash", None), "message", "") or "".join(errors[-1:])
    return {"problem": "crashed" if report.failed else "skipped", "note": note}


def _find_cuda() -> Any:
    try:
        cuda = importlib.import_module("torch").cuda
    except ImportError:
        return None
    return cuda if cuda.is_available() else None


def main(settings: dict[str, Any]) -> int:
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != Path(__file__).resolve().parent]
    channel, own_code = Channel(settings["channel"]), OwnCode(**settings["own_code"])
    sys.meta_path.insert(0, own_code)
    cuda = _find_cuda() if settings["device"] == "cuda" else None
    if settings["device"] == "cuda" and not cuda:
        channel.say("fatal", note="finds no CUDA device; it needs a GPU and a CUDA build of torch, or use --device cpu")
        return 1
    plugin = Plugin(channel, own_code, cuda, settings["describe_machine"])
    methods = {
        "__call__": lambda fixture, function_to_benchmark, *a, **k: plugin.call(fixture, function_to_benchmark, a, k),
        "pedantic": lambda fixture, *args, **kwargs: plugin.pedantic(fixture, *args, **kwargs),
    }
    for name, method in methods.items():
        setattr(BenchmarkFixture, name, method)
    return pytest.main(settings["arguments"], plugins=[plugin])


if __name__ == "__main__":
    sys.exit(main(json.loads(sys.argv[1])))
