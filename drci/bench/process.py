"""Starts, talks to and ends the processes that run the code under test."""

import glob
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from drci.bench import environment, keeper
from drci.bench.changes import Changes
from drci.bench.options import Options
from drci.bench.results import one_line
from drci.bench.sides import Side, Suite
from drci.model.bench import Problem
from drci.model.errors import DrciError

Message = dict[str, Any]  # worker.py lists them

EXIT_SECONDS = 10  # for a worker's own clean-up
_PYTEST_FLAGS = (
    "--benchmark-enable",
    "--benchmark-only",
    "--continue-on-collection-errors",
    "--maxfail=0",
    "--color=no",
)


class OutOfTime(Exception):
    """The budget is spent."""


@dataclass(frozen=True, slots=True)
class Job:
    """Holds the options, and the sides, the suite and the packages that they name."""

    options: Options
    sides: tuple[Side, ...]
    suite: Suite
    packages: Sequence[str]
    changes: Changes
    scratch: Path  # removed after the run, with whatever a killed worker left there
    deadline: float  # by time.monotonic()


class Worker:
    """Talks to a running worker.py."""

    def __init__(self, job: Job, side: Side, process: subprocess.Popen[bytes], channel: socket.socket) -> None:
        self.side, self._job, self._process, self._channel = side, job, process, channel
        self._lines = channel.makefile("rb")
        self._asked_at = time.monotonic()
        self.pid = 0  # known once it has collected the suite
        self.alive = True

    def send(self, **message: object) -> None:
        self._asked_at = time.monotonic()
        with suppress(ConnectionError):  # receive() will tell of its death
            self._channel.sendall(json.dumps(message).encode() + b"\n")

    def receive(self, patience: float | None = None) -> Message:
        """Returns its next message, or a "finished" one with the problem if the worker died or hung."""
        patience = patience or self._job.options.patience
        limit, now = min(self._asked_at + patience, self._job.deadline), time.monotonic()
        if now > self._job.deadline:
            raise OutOfTime
        self._channel.settimeout(max(limit - now, 0.01))
        try:
            line = self._lines.readline()
        except TimeoutError:
            if limit == self._job.deadline:
                raise OutOfTime from None
            self.signal(signal.SIGKILL)
            return self._lost(Problem.HUNG, f"no answer in {patience:g} s")
        except ConnectionError:
            line = b""
        if not line.endswith(b"\n"):
            return self._lost(Problem.CRASHED, f"the process {_fate(self._process.wait())}")
        message: Message = json.loads(line)
        if message["event"] == "fatal":
            raise DrciError(f"the {self.side.name} {one_line(message['note'])}")
        self.pid = message.get("pid", self.pid)
        return message

    def signal(self, number: int) -> None:
        """Signal the worker together with the processes that it started."""
        if self.pid and self.alive:
            keeper.signal_group(self.pid, number)

    def await_exit(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_SECONDS)

    def close(self) -> None:
        self._lines.close()

    def _lost(self, problem: Problem, note: str) -> Message:
        self.alive = False
        return {"event": "finished", "problem": problem, "note": note}


@contextmanager
def started(job: Job, side: Side, seed: int, *, trace: bool, describe_machine: bool) -> Iterator[Worker]:
    options, suite = job.options, job.suite
    selection = [f"{flag}={value}" for flag, value in (("-k", options.keyword), ("-m", options.marker)) if value]
    places = [str(suite.path), f"--rootdir={suite.root}", f"--override-ini=cache_dir={job.scratch / side.name}-cache"]
    variables = environment.for_worker(os.environ, side.roots, options.device, seed) | {"TMPDIR": str(job.scratch)}
    variables |= environment.NO_COMPILING if trace else {}
    selection += (f"--ignore-glob={glob.escape(str(suite.folder))}/{pattern}" for pattern in options.ignore)
    ours, theirs = socket.socketpair()
    settings = {
        "channel": theirs.fileno(),
        "arguments": [*places, *_PYTEST_FLAGS, *selection],
        "device": options.device,
        "seed": seed,
        "trace": trace,
        "describe_machine": describe_machine,
        "own_code": {
            "packages": job.packages,
            "roots": side.roots,
            "sides": [known.folder for known in job.sides],
            "suite": suite.folder,
            "suite_package": suite.package,
        },
    }
    command = [options.python, str(Path(__file__).with_name("worker.py")), json.dumps(settings, default=str)]
    with ours, theirs, _kept(command, side, variables, theirs.fileno()) as process:
        theirs.close()
        worker = Worker(job, side, process, ours)
        try:
            yield worker
        finally:
            worker.close()


def set_up(side: Side, command: str) -> None:
    """Run the user's shell command in a side's folder."""
    variables = environment.without_secrets(os.environ) | {"DRCI_BENCH_SIDE": side.name}
    with _kept(["/bin/sh", "-c", command], side, variables) as process:
        if status := process.wait():
            raise DrciError(f"the set-up command {_fate(status)} on the {side.name}: {last_words(side)}")


def last_words(side: Side) -> str:
    """Returns the last error in a side's log, and where to find the rest."""
    with side.log.open("rb") as log:
        log.seek(max(0, side.log.stat().st_size - 4096))
        lines = [line for line in log.read().decode(errors="replace").splitlines() if line.strip()]
    errors = [line.removeprefix("E ") for line in lines if line.startswith(("E ", "ERROR: "))] or lines
    return f"{one_line(errors[-1]) if errors else 'no output'}; see {side.log}"


def cpu_seconds(pid: int) -> float:
    """Returns the processor time that another process has used, or 0 once it has ended. Linux only."""
    try:
        return time.clock_gettime(~pid << 3 | 2)  # the id that clock_getcpuclockid(3) returns
    except OSError:
        return 0.0


@contextmanager
def _kept(
    command: Sequence[str], side: Side, variables: Mapping[str, str], *descriptors: int
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command under keeper.py. Leaving the block closes the keeper's input, and waits until all is ended."""
    with side.log.open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-I", keeper.__file__, *command],
            cwd=side.folder,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=descriptors,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        process.communicate()


def _fate(status: int) -> str:
    if status - 128 in set(signal.Signals):
        return f"was ended by {signal.Signals(status - 128).name}"
    return f"exited with status {status}"
