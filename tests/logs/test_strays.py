"""Every error of a failed step is a failure, a stray error or a gap, and ordinary noise is none of those."""

import pytest

from drci.logs import against_green
from drci.logs.stream import BLOCK
from tests.logs.builders import coarse_signatures, headlines, read_steps, reading_of, signatures, step

PYTEST = """=== test session starts ===
a.py::test_b FAILED
{}
=== FAILURES ===
___ test_b ___
E   KeyError: 'price'
--- Captured log call ---
ERROR    shop:cart.py:3 no price for 7
=== short test summary info ===
FAILED a.py::test_b - KeyError: 'price'
=== 1 failed in 1.0s ==="""
TESTS = PYTEST.format("")
LINT = "cart.py:1:1: F401 unused"
CHATTER = "Packing a crate\n" * 200

# NAME is what only one of two logs has.
ANOTHER_FAILURE = {
    "an unknown tool after the tests": f"{TESTS}\nERROR: NAME has no owner",
    "a mild complaint about a file": f"{TESTS}\ndocs/NAME.md is missing its title",
    "an unknown tool before a linter": f"error: NAME has no owner\n{LINT}",
    "a marked line": f"{LINT}\n##[error]NAME is over budget",
    "far above the end": f"page NAME failed its link check\n{CHATTER}Validation failed",
    "far above a count": f"ERROR NAME has no owner\n{CHATTER}1 error found",
    "a plain line after a tolerated apt error": "E: Unable to locate package x\nNAME wants an owner",
    "npm's workspaces": "NAME is not a page\nnpm error Lifecycle script `build` failed with error:\nnpm error code 1\n"
    "npm error path /src/a\nnpm error workspace a@1.0.0\nnpm error location /src/a\nnpm error command failed",
    "a task runner that names only the task": "NAME wants an owner\ndocs: FAILED\nFailed tasks: docs",
    "a chained cause": "=== FAILURES ===\n___ test_b ___\nE   KeyError: 'NAME'\n\nThe above exception was the direct "
    "cause\n\nE   RuntimeError: no start\na.py:1: RuntimeError",
    "a Go test's later error": "--- FAIL: TestA (0.00s)\n    a_test.go:3: want 1\n    a_test.go:9: want NAME",
    "a Rust value": "---- a stdout ----\nthread 'a' panicked at a.rs:1:1:\nno\nway\nat\nall\nfor NAME",
    "Jest's statement": "FAIL a.test.js\n  ● a › b\n\n    expect(received).toBeTruthy()\n\n    > 3 | expect(NAME)",
    "the JVM's frame": "A > b() FAILED\n    java.lang.NullPointerException\n        at shop.NAME.total(NAME.java:3)",
    "clang's system header": "/usr/include/a.h:1:1: error: no\nsrc/NAME.cc:3:1: note: in instantiation requested here",
}


@pytest.mark.parametrize("output", ANOTHER_FAILURE.values(), ids=ANOTHER_FAILURE)
def test_one_log_does_not_have_the_others_failures(output):
    cart, tax = (signatures(output.replace("NAME", name)) for name in ("cart", "tax"))
    assert cart - tax - {None}


def test_a_script_that_keeps_going_fails_for_an_early_error_too():
    output = f"ERROR: cart has no owner\n{TESTS}"
    assert headlines(reading_of(output, script="./owners || failed=1\npytest"))[1] == "ERROR: cart has no owner"
    reading = reading_of(output)
    assert (len(reading.failures), [stray.text for stray in reading.stray_errors]) == (1, ["ERROR: cart has no owner"])


@pytest.mark.parametrize(
    "output",
    [
        PYTEST.format("ERROR a passing test logs this\na.py::test_error_is_fatal PASSED"),
        f"WARNING: failed to use the cache\ncurl: (28) Connection timed out\nRetrying after an error\n{TESTS}",
        f"{TESTS}\nmake: *** [ci] Error 1\nERROR: 1 test failed\nFAILED TWICE: a.py::test_b\nScript exited with code 1",
        f'{TESTS}\nTraceback (most recent call last):\n  File "a.py", line 1, in f\n    fail(error)\n'
        "RuntimeError: Command x failed with exit code 1",
        "2026/01/02 ERROR no peer\n--- FAIL: TestA (0.00s)\n    a_test.go:3: error: no\nFAIL\nFAIL\tx.org/a\t0.1s",
        f"Error: no way\n##[warning]Attempt 1 failed. Reason: exit code 1\n{TESTS}",
    ],
    ids=["a test run", "warnings and retries", "wrappers", "a wrapper's traceback", "Go's logs", "an earlier attempt"],
)
def test_noise(output):
    reading = reading_of(output)
    assert (len(reading.failures), reading.stray_errors, reading.gap) == (1, (), None)


def test_a_count_above_the_failures_is_stray():
    assert [stray.text for stray in reading_of(f"{TESTS}\nSummary: 12 tests failed").stray_errors]
    twelve, thirteen = (reading_of(f"{TESTS}\nSummary: {n} tests failed").stray_errors[0].mark for n in (12, 13))
    assert twelve != thirteen


def test_a_stray_error_at_the_top_of_a_long_step():
    filler = ("x" * 970 + "\n") * (2 * BLOCK // 1000)
    assert len(reading_of(f"error: no owner\n{filler}{TESTS}").stray_errors) == 1


def test_too_many_stray_errors_leave_a_gap():
    lines = "\n".join(f"check {'x' * n} failed to start" for n in range(1, 250))
    assert "sound like errors" in reading_of(f"{lines}\n{TESTS}").gap


def test_an_error_that_a_green_run_prints_too_is_left_out():
    usual = "ERROR: no mirror after 12s\n##[error]The badge is old\n"
    green = read_steps(step(usual + CHATTER, end=""), step(CHATTER, end=""), passed=True)
    for output in (usual + TESTS, f"{TESTS}\n{usual}"):
        red = reading_of(output)
        assert red.stray_errors
        better = against_green(red, green)
        assert (len(better.failures), better.stray_errors) == (1, ())


def test_a_count_alone_is_told_apart_by_the_lines_before_it():
    assert coarse_signatures("cart wants an owner\n1 error found") != coarse_signatures("tax is unowned\n1 error found")


def test_a_failure_knows_its_step_and_falls_back_on_its_command():
    reading = read_steps("Set up\n", step("", end=""), step(f"Working\n{LINT}", script="cd src\nflake8 \\\n  --count"))
    [failure] = reading.failures
    assert (failure.step, failure.step_number, failure.step_line) == ("cd src", 3, 7)
    assert failure.command.split() == ["cd", "src", "&&", "flake8", "--count"]


def test_a_compound_script_is_quoted_whole():
    [failure] = reading_of(LINT, script="for d in 'a' b\ndo flake8 $d\ndone").failures
    assert failure.command == r"bash -ec $'for d in \'a\' b\ndo flake8 $d\ndone'"
