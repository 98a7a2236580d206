"""One side of a pair: a script that runs the suite under pytest, and times a slice whenever it is given a turn.

It runs in the suite's interpreter, where drci may be absent or be the code under test, so it imports nothing of drci.
It talks to process.py in lines of JSON:

    says "collected", hears {"names"}; then for each name it
    hears {}, says "ready" and hears a turn {"calls", "catch_up", "core", "profile"} any number of times,
    hears {"times", "clock"} and says "finished". It may say "finished" or "fatal" at any point.

When it traces the suite, it takes no turns, and "collected" and "finished" each come with a "trace".
"""

from __future__ import annotations

import cProfile
import gc
import importlib
import json
import os
import random
import resource
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import metadata
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from itertools import repeat
from pathlib import Path
from types import CodeType, FrameType
from typing import Any
from unicodedata import normalize

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

WARMUP_SECONDS = 0.03
CUDA_WARMUP_CALLS = 5  # CUDA graphs are recorded over the first few calls
GC_THRESHOLDS = gc.get_threshold()
TRACED_CALLS, TRACED_SECONDS = 100, 0.02  # a benchmark is traced until it reaches either
SEEDERS = (("numpy.random", "seed"), ("torch", "manual_seed"))
# These library functions, and these names in the project's code, show that another process does some of the work.
PROCESS_FUNCTIONS = {
    "_execute_child": "/subprocess.py",
    "start": "/multiprocessing/process.py",
    "_send_bytes": "/multiprocessing/connection.py",
    "__init__": "/socket.py",
}
PROCESS_NAMES = {"fork", "posix_spawn", "system"}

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
    sides: list[str]  # the folders of both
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
        """Yields each module of those packages that has been imported, with its file."""
        for name, file in _imported():
            if name.partition(".")[0] in self.packages and not f"{name}.".startswith(f"{self.suite_package}."):
                yield name, file

    def compiled(self) -> dict[str, str]:
        """Returns the real path of each compiled module imported from those packages, or from an installed copy."""
        return {
            name: os.path.realpath(file)
            for name, file in _imported()
            if file.endswith(tuple(EXTENSION_SUFFIXES))
            and (name.partition(".")[0] in self.packages or file in self._installed)
        }

    def short_path(self, file: str) -> str:
        """Names a file alike for both sides: from the innermost folder that is a side's or an installed library's."""
        folders = (*self.sides, *(entry for entry in sys.path if entry not in self.roots))
        return file.removeprefix(max((f"{folder}/" for folder in folders if file.startswith(f"{folder}/")), default=""))

    @cached_property
    def _installed(self) -> set[str]:
        """An installed copy may have compiled modules beside its packages, which a side that was not built lacks."""
        files: set[str] = set()
        for package in self.packages:
            with suppress(metadata.PackageNotFoundError):
                listed = metadata.files(package) or ()
                files.update(str(file.locate()) for file in listed if file.name.endswith(tuple(EXTENSION_SUFFIXES)))
        return files


def _imported() -> Iterator[tuple[str, str]]:
    for name, module in list(sys.modules.items()):
        facts = getattr(module, "__dict__", {})
        if facts.get("__name__") == name and isinstance(facts.get("__file__"), str):
            yield name, facts["__file__"]


class Gpus:
    """Tracks the CUDA devices that the suite uses.

    Nothing here touches CUDA until a benchmark is timed, since the first call fixes which devices the process sees.
    """

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._used: set[int] = set()

    @cached_property
    def _torch(self) -> Any:
        with suppress(ImportError):
            torch = importlib.import_module("torch")
            if torch.cuda.is_available():
                return torch
        note = "finds no CUDA device; it needs a GPU and a CUDA build of torch, or use --device cpu"
        self._channel.say("fatal", note=note)
        pytest.exit(note)

    def notice_more(self) -> bool:
        """Says whether a further device has come into use. Synchronising an unused one would take memory on it."""
        cuda = self._torch.cuda
        more = [
            index for index in range(cuda.device_count()) if index not in self._used and cuda.memory_reserved(index)
        ]
        self._used.update(more)
        return bool(more)

    def synchronize(self) -> None:
        for index in self._devices():
            self._torch.cuda.synchronize(index)

    def describe(self) -> dict[str, str]:
        """Returns each device's name, by its UUID."""
        devices = map(self._torch.cuda.get_device_properties, self._devices())
        return {str(getattr(device, "uuid", "")): device.name for device in devices}

    def profiler(self) -> Any:
        profiler = self._torch.profiler
        return profiler.profile(activities=[profiler.ProfilerActivity.CUDA])

    def _devices(self) -> list[int]:
        return sorted(self._used) or [self._torch.cuda.current_device()]


class Profiler:
    """Profiles one slice: Python's functions with cProfile, and CUDA kernels with torch's profiler."""

    def __init__(self, own_code: OwnCode, gpus: Gpus | None) -> None:
        self._short_path = own_code.short_path
        self._python = cProfile.Profile()
        self.kernels = gpus.profiler() if gpus else None

    def __enter__(self) -> None:
        # Without built-ins, the time in compiled code counts toward the Python function that called it.
        self._python.enable(builtins=False)

    def __exit__(self, *error: object) -> None:
        self._python.disable()

    def tables(self) -> dict[str, list[list[object]]]:
        """Each row names a function, a call or a kernel, and then gives its calls and its seconds."""
        entries = [entry for entry in self._python.getstats() if _is_suites(entry.code)]
        events = self.kernels.key_averages() if self.kernels else ()
        return {
            "functions": [[*self._function(entry.code), entry.callcount, entry.inlinetime] for entry in entries],
            "callees": [
                [*self._function(entry.code), *self._function(callee.code), callee.callcount, callee.totaltime]
                for entry in entries
                for callee in entry.calls or ()
                if _is_suites(callee.code)
            ],
            "kernels": [
                [event.key, event.count, event.self_device_time_total / 1e6]
                for event in events
                if event.self_device_time_total
            ],
        }

    def _function(self, code: Any) -> tuple[str, str]:
        return self._short_path(code.co_filename), getattr(code, "co_qualname", code.co_name)


def _is_suites(code: CodeType | str) -> bool:
    return isinstance(code, CodeType) and code.co_filename not in (__file__, cProfile.__file__)


class Tracer:
    """Notes which of the project's and the suite's functions run, in any thread."""

    def __init__(self, own_code: OwnCode) -> None:
        self._folders = tuple(f"{folder}/" for folder in (*own_code.sides, own_code.suite))
        self._codes: dict[int, CodeType] = {}  # by identity, which is far quicker than a code object's hash
        self._fixtures: dict[str, dict[int, CodeType]] = {}  # what each shared fixture ran, by its name
        self._settrace = sys.settrace
        self._settrace(self._note)
        threading.settrace(self._note)  # each new thread passes this to sys.settrace()
        # pytest-benchmark stops any trace around the benchmark's calls, so asking for none must keep this one.
        vars(sys)["settrace"] = lambda function: self._settrace(function or self._note)

    @contextmanager
    def shared_fixture(self, name: str) -> Iterator[None]:
        """Keeps what a fixture does apart, since it is set up once and counts for every benchmark that uses it."""
        outer, self._codes = self._codes, self._fixtures.setdefault(name, {})
        try:
            yield
        finally:
            self._codes = outer

    def take(self, fixtures: Sequence[str] = ()) -> dict[str, object]:
        """Returns what has run since the last call, and in these fixtures, as the fields of selection.Trace."""
        complete = sys.gettrace() == self._note
        self._settrace(None)
        codes, self._codes = self._codes.copy(), {}
        for name in fixtures:
            codes |= self._fixtures.get(name, {})
        lines: dict[str, list[int]] = {}
        names: set[str] = set()
        elsewhere = False
        for code in codes.values():
            if code.co_name in PROCESS_FUNCTIONS:
                elsewhere |= code.co_filename.endswith(PROCESS_FUNCTIONS[code.co_name])
            if code.co_filename.startswith(self._folders):
                imported = code.co_name == "<module>"
                lines.setdefault(_real_path(code.co_filename), []).append(0 if imported else code.co_firstlineno)
                names.update(() if imported else code.co_names)
        self._settrace(self._note)
        elsewhere |= bool(names & PROCESS_NAMES)
        return {"lines": lines, "names": list(names), "complete": complete, "other_processes": elsewhere}

    def _note(self, frame: FrameType, event: str, argument: object) -> None:
        code = frame.f_code
        self._codes[id(code)] = code


_real_path = cache(os.path.realpath)


class Stopwatch:
    """Times one benchmark, a turn at a time."""

    def __init__(self, channel: Channel, fixture: Any, own_code: OwnCode, gpus: Gpus | None) -> None:
        self._channel, self._fixture, self._own_code, self._gpus = channel, fixture, own_code, gpus
        self._slice: dict[str, Any] | None = None
        self._verdict: dict[str, Any] | None = None
        self._calls = 0
        self.result: Any = None

    def next_turn(self, *, last: bool = False) -> Any:
        """Hand in the latest slice and wait for a turn; None once there are no more."""
        if self._verdict is not None:
            return None
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        elsewhere = time.process_time() - time.thread_time() + children.ru_utime + children.ru_stime
        self._channel.say("ready", slice=self._slice, elsewhere=elsewhere, calls=self._calls, last=last)
        order = self._channel.hear()
        if "times" not in order:
            return order
        self._verdict = order
        return None

    def measure(self, function: Callable[..., Any], args: Any, kwargs: Any, calls: int, profile: bool = False) -> float:
        """Time a slice, and return its seconds by the wall clock."""
        gpus, profiler = self._gpus, Profiler(self._own_code, self._gpus) if profile else None
        collecting = gc.isenabled()
        if getattr(self._fixture, "_disable_gc", False):
            gc.disable()
        try:
            if gpus:
                gpus.notice_more()
                gpus.synchronize()
            with _within(profiler and profiler.kernels):
                with _within(profiler):
                    waits, start, cpu = _waits(), time.perf_counter(), time.thread_time()
                    for _ in repeat(None, calls - 1):
                        function(*args, **kwargs)
                    result = function(*args, **kwargs)
                if gpus:
                    gpus.synchronize()
                cpu, wall, waits = time.thread_time() - cpu, time.perf_counter() - start, _waits() - waits
                if gpus and gpus.notice_more():
                    gpus.synchronize()
                    wall = time.perf_counter() - start
        finally:
            if collecting:
                gc.enable()
        self._calls += calls
        tables = profiler and profiler.tables()
        self._slice, self.result = {"calls": calls, "wall": wall, "cpu": cpu, "waits": waits, "profile": tables}, result
        return wall

    def finish(self) -> Any:
        """Put the chosen times in pytest-benchmark's record, in place of its own, which include the waiting."""
        self.next_turn(last=True)
        if self._verdict and self._verdict["times"]:
            self._fixture.stats.stats.data[:] = self._verdict["times"]
            self._fixture.stats.options["timer"] = self._verdict["clock"]
        return self.result


def _level(seed: int) -> None:
    """Gives both sides the same random numbers, and the same count toward the next garbage collection.

    Random inputs can decide how much work a call is, and a collection can take as long as the call that it falls in.
    """
    random.seed(seed)
    for module, function in SEEDERS:
        if seeder := getattr(sys.modules.get(module), function, None):
            seeder(seed)
    gc.collect()


def _within(context: Any) -> AbstractContextManager[Any]:
    return context or nullcontext()


def _waits() -> int:
    """Counts how often this thread has given up the processor to wait for something."""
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

    def __init__(self, channel: Channel, own_code: OwnCode, settings: dict[str, Any]) -> None:
        self._channel, self._own_code = channel, own_code
        self._gpus = Gpus(channel) if settings["device"] == "cuda" else None
        self._tracer = Tracer(own_code) if settings["trace"] else None
        self._seed, self._describe_machine = settings["seed"], settings["describe_machine"]
        self._uncollected: dict[str, dict[str, str]] = {}
        self._outcome: dict[str, Any] = {}
        self._modules: dict[str, object] = {}  # what the latest check of the imported modules found
        self._module_count = 0

    def call(self, fixture: Any, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        if self._tracer:
            return _original_pedantic(fixture, _call_briefly, (function, args, kwargs))
        watch = Stopwatch(self._channel, fixture, self._own_code, self._gpus)

        def take_turns() -> None:
            # The first call may compile. The last warm-up tells drci how many calls fill a slice.
            watch.measure(function, args, kwargs, CUDA_WARMUP_CALLS if self._gpus else 1)
            calls = 1
            while watch.measure(function, args, kwargs, calls) < WARMUP_SECONDS / 2:
                calls *= 2
            while turn := watch.next_turn():
                if turn["catch_up"] is not None:
                    for _ in range(turn["catch_up"]):
                        function(*args, **kwargs)
                    _level(self._seed + 1)  # not the seed that made the inputs, or the calls would draw those again
                with _pinned(turn["core"]):
                    watch.measure(function, args, kwargs, turn["calls"], turn["profile"])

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
        if self._tracer:
            return _original_pedantic(fixture, target, args, kwargs, setup=setup, teardown=teardown)
        watch = Stopwatch(self._channel, fixture, self._own_code, self._gpus)
        warmups = iter(range(warmup_rounds))

        def one_round(*args: Any, **kwargs: Any) -> None:
            turn = watch.next_turn() if next(warmups, None) is None else None
            with _pinned(turn and turn["core"]):
                watch.measure(target, args, kwargs, iterations, bool(turn and turn["profile"]))

        _original_pedantic(
            fixture, one_round, args, kwargs, setup=setup, teardown=teardown, rounds=rounds, warmup_rounds=warmup_rounds
        )
        return watch.finish()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Any:
        # pytest-xdist and pytest-timeout, if the project turns them on, would break the taking of turns.
        vars(config.option).update(numprocesses=0, dist="no", timeout=0)
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Any:
        try:
            return (yield)
        finally:
            _resume_garbage_collection()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._uncollected[_name(report)] = _mishap(report)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Any:
        self._own_code.lead_path()
        shared = fixturedef.scope != "function"
        with _within(shared and self._tracer and self._tracer.shared_fixture(fixturedef.argname)):
            return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        trace = self._tracer and self._tracer.take()
        sys.settrace(None)  # coverage is not timed; drci's own tracer stays
        items = {_name(item): item for item in session.items if "benchmark" in getattr(item, "fixturenames", ())}
        config = session.config
        machine = config.hook.pytest_benchmark_generate_machine_info(config=config) if self._describe_machine else {}
        self._channel.say(
            "collected", pid=os.getpid(), names=list(items), uncollected=self._uncollected, machine=machine, trace=trace
        )
        session.items[:] = [items[name] for name in self._channel.hear()["names"]]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> Any:
        self._channel.hear()
        self._outcome = {"problem": "skipped", "note": "the test did not call its benchmark fixture"}
        _level(self._seed)
        result = yield
        if self._tracer:
            self._outcome["trace"] = self._tracer.take(getattr(item, "fixturenames", ()))
        if len(sys.modules) != self._module_count:
            self._check_modules()
        # Asking after the last benchmark as well finds that there is no GPU, where all skipped or failed for that.
        gpus = self._gpus.describe() if self._gpus and ("entry" in self._outcome or not nextitem) else {}
        self._channel.say("finished", gpus=gpus, **self._modules, **self._outcome)
        return result

    def _check_modules(self) -> None:
        origins = dict(self._own_code.origins())
        for name, file in origins.items():
            if not any(Path(file).absolute().is_relative_to(root) for root in self._own_code.roots):
                self._channel.say("fatal", note=f"imported {name} from {file}, not its own; uninstall that copy")
        self._modules = {"imported": bool(origins), "compiled": self._own_code.compiled()}
        self._module_count = len(sys.modules)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Any:
        report = yield
        record = getattr((getattr(item, "funcargs", None) or {}).get("benchmark"), "stats", None)
        if not report.passed and self._outcome.get("problem") != "crashed":
            self._outcome = _mishap(report)
        elif report.when == "call" and record:
            self._outcome = {"entry": record.as_dict()}
        return report


def _call_briefly(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Calls a function several times, if it is quick, so that a trace also shows what it does only now and then."""
    end = time.perf_counter() + TRACED_SECONDS
    for _ in range(TRACED_CALLS):
        result = function(*args, **kwargs)
        if time.perf_counter() > end:
            break
    return result


def _name(node: pytest.Item | pytest.CollectReport) -> str:
    """Returns the node id in the Unicode form that drci reads from result files, and asks for in later pairs."""
    return normalize("NFC", node.nodeid)


def _mishap(report: pytest.CollectReport | pytest.TestReport) -> dict[str, str]:
    if isinstance(report.longrepr, tuple):
        return {"problem": "skipped", "note": report.longrepr[2].removeprefix("Skipped: ")}
    lines = report.longreprtext.splitlines()
    errors = [line[1:] for line in lines if line.startswith("E ")] or lines
    note = getattr(getattr(report.longrepr, "reprcrash", None), "message", "") or "".join(errors[-1:])
    return {"problem": "crashed" if report.failed else "skipped", "note": note}


def _resume_garbage_collection() -> None:
    """What the imports made lives until the end, so no collection need look at it, nor the one at exit."""
    gc.freeze()
    if not gc.get_threshold()[0]:  # or else the suite has set its own
        gc.set_threshold(*GC_THRESHOLDS)


def main(settings: dict[str, Any]) -> int:
    gc.set_threshold(0)  # until the suite is collected: looking for garbage is a third of the time to import torchrl
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != Path(__file__).resolve().parent]
    channel, own_code = Channel(settings["channel"]), OwnCode(**settings["own_code"])
    sys.meta_path.insert(0, own_code)
    plugin = Plugin(channel, own_code, settings)
    methods = {
        "__call__": lambda fixture, function_to_benchmark, *a, **k: plugin.call(fixture, function_to_benchmark, a, k),
        "pedantic": lambda fixture, *args, **kwargs: plugin.pedantic(fixture, *args, **kwargs),
    }
    for name, method in methods.items():
        setattr(BenchmarkFixture, name, method)
    return pytest.main(settings["arguments"], plugins=[plugin])


if __name__ == "__main__":
    sys.exit(main(json.loads(sys.argv[1])))
