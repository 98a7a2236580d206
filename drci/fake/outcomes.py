"""How a job ends, and the log that it leaves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby


@dataclass(frozen=True)
class Outcome:
    conclusion: str | None  # None while it runs
    log: str | bytes | None = ""  # text is dressed as a runner would; bytes are served as they are
    errors: tuple[str, ...] = ()  # the runner's own, which end the log and become annotations
    minutes: float = 5
    expired: bool = False


def failed(log: str | bytes, *, exit_code: int = 1, minutes: float = 5) -> Outcome:
    return Outcome("failure", log, (f"Process completed with exit code {exit_code}.",), minutes)


PASS = Outcome("success", "All good.")
RUNNING = Outcome(None, None)


def runner_log(outcome: Outcome, checked_out: str, time: datetime, *, secrets: bool = True) -> bytes:
    if isinstance(outcome.log, bytes):
        return outcome.log
    lines = [
        *([] if secrets else ["Secret source: None"]),
        *_step("actions/checkout@v4", f"##[group]Checking out the ref\nHEAD is now at {checked_out}\n##[endgroup]"),
        *_step("./ci.sh\n\x1b[36;1m./ci.sh\x1b[0m\nshell: /usr/bin/bash -e {0}", outcome.log or ""),
        *(f"##[error]{error}" for error in outcome.errors if "maximum execution time" not in error),
        "Post job cleanup.",
        "Cleaning up orphan processes",
    ]
    stamp = f"{time:%Y-%m-%dT%H:%M:%S}.0000000Z"
    return "".join(f"{stamp} {line}\n" for line in lines).encode("utf-8-sig")


def pytest_log(
    failures: Mapping[str, str],
    passed: Sequence[str] = (),
    skipped: Sequence[str] = (),
    tracebacks: Mapping[str, str] | None = None,
) -> str:
    """Returns what `pytest -v` prints. `failures` is such as {"test/test_a.py::test_b": "KeyError: 'c'"}.

    `tracebacks` are by the name of the test's function, with `{error}` where its error goes.
    """
    outcomes = {"PASSED": passed, "SKIPPED": skipped, "FAILED": failures}
    results = sorted((test, outcome) for outcome, tests in outcomes.items() for test in tests)
    lines = [_rule("test session starts"), f"collected {len(results)} items", ""]
    for done, (test, result) in enumerate(results, 1):
        lines.append(f"{test} {result} [{100 * done // len(results):3}%]")
    if failures:
        lines += ["", _rule("FAILURES")]
        for test, error in failures.items():
            file, _, name = test.partition("::")
            plain = f">       check()\n{{error}}\n\n{file}:42: {_error_type(error)}"
            traceback = (tracebacks or {}).get(name.partition("[")[0].rpartition(":")[2], plain)
            marked = "\n".join(f"E       {line}" for line in error.splitlines())
            lines += [_rule(name.replace("::", "."), "_"), "", traceback.replace("{error}", marked)]
        lines.append(_rule("short test summary info"))
        lines += [f"FAILED {test} - {error.splitlines()[0]}" for test, error in failures.items()]
    counts = groupby(sorted(result.lower() for _, result in results))
    totals = ", ".join(f"{len(list(group))} {result}" for result, group in counts)
    return "\n".join([*lines, _rule(f"{totals or 'no tests ran'} in 12.34s")])


def _step(command: str, output: str) -> list[str]:
    return [*f"##[group]Run {command}".splitlines(), "##[endgroup]", *output.splitlines()]


def _rule(title: str, fill: str = "=") -> str:
    return f"{fill * 3} {title} {fill * 3}".center(80, fill)


def _error_type(error: str) -> str:
    name = error.partition(":")[0].rpartition(".")[2]
    return name if name.isidentifier() else "AssertionError"
