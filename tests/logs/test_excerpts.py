"""A failure gives enough to fix it. `runs/` holds real tools' output, with paths renamed and stacks trimmed."""

from pathlib import Path

import pytest

from drci.logs import read, read_check, with_annotations
from drci.logs.excerpts import GAP, MAX_LINES
from drci.model.ci import Annotation
from tests.logs.builders import CANCELLED, reading_of
from tests.logs.test_real_output import read_fixture

RUNS = Path(__file__).parent / "runs"
WAITS = "pytest 'tests/test_hang.py::TestCart::test_waits[tea  pot]'"


def failures_of(run):
    return read([(RUNS / f"{run}.log").read_bytes()]).failures


def stripped(failure):
    return [line.strip() for line in failure.excerpt.splitlines()]


def test_the_excerpt_of_a_long_test_reaches_its_error():
    [failure] = failures_of("pytest-long")
    assert {">       total = prices[cart[0]]", "E       KeyError: 'cup'"} < set(stripped(failure))
    assert len(stripped(failure)) <= MAX_LINES


@pytest.mark.parametrize("message", ["", "the cart is empty", "the cart is empty\nso it has no total"])
def test_an_annotation_with_nothing_above_it_is_its_own_excerpt(message):
    [failure] = read_check("", "", [Annotation(level="failure", message=message, path="cart.py")]).failures
    assert failure.excerpt == message


def test_each_collection_error_shows_its_own():
    missing, syntax = failures_of("pytest-two-modules")
    assert "import no_such_module" in missing.excerpt and "test_syntax" not in missing.excerpt
    assert "def test_a(:" in syntax.excerpt and "no_such_module" not in syntax.excerpt
    assert "importlib" not in missing.excerpt + syntax.excerpt


@pytest.mark.parametrize("run", ["pytest-timeout-thread", "pytest-faulthandler", "pytest-segfault-q"])
def test_a_stack_dump_shows_the_projects_frames(run):
    [failure] = failures_of(run)
    assert "in wait_for_stock" in failure.excerpt and GAP in stripped(failure)
    assert "site-packages" not in failure.excerpt
    assert [place.line for place in failure.places] == [7, 17]


@pytest.mark.parametrize(
    ("fixture", "test", "line"),
    [
        ("gtest", "Cart.Total", "Expected equality of these values:"),
        ("go-test-verbose", "small_one", "cart_test.go:6: no such size"),
        ("go-timeout", "TestWait", "example.com/shop/slow.TestWait(0x0?)"),
        ("jest", "adds up", "Received: 3"),
    ],
)
def test_the_error_is_shown_wherever_its_tool_prints_it(fixture, test, line):
    [failure] = [failure for failure in read_fixture(fixture).failures if (failure.test or "").endswith(test)]
    assert line in stripped(failure)


def test_a_root_cause_far_below_is_shown_too():
    frames = "".join(f"\tat shop.Step{n}.run(Step{n}.java:1)\n" for n in range(40))
    trace = f"java.lang.IllegalStateException: no price\n{frames}Caused by: java.io.IOException: the catalogue is empty"
    [failure] = reading_of(f"[ERROR] shop.CartTest.total -- Time elapsed: 1 s <<< ERROR!\n{trace}").failures
    assert "no price" in failure.excerpt and "the catalogue is empty" in failure.excerpt


@pytest.mark.parametrize(
    ("run", "command"),
    [
        ("pytest-hang", WAITS),
        ("pytest-timeout-thread", "pytest tests/test_hang.py -k test_waits"),
        ("pytest-faulthandler", "pytest tests/test_hang.py -k test_waits"),
        ("pytest-segfault-q", "pytest tests/test_crash.py -k test_dies"),
        ("pytest-segfault-v", "pytest 'tests/test_crash.py::TestCart::test_dies[tea  pot]'"),
        ("unittest-hang", "python -m unittest test_unit.Cart.test_dies"),
        ("unittest-segfault", "python -m unittest test_unit.py -k test_dies"),
        ("cargo-hang", "cargo test -- --exact tests::waits"),
    ],
)
def test_a_crash_or_a_hang_has_its_tests_command(run, command):
    assert [failure.command for failure in failures_of(run)] == [command]


@pytest.mark.parametrize(
    ("started", "command"),
    [
        ("tests/test_hang.py::TestCart::test_waits[tea  pot] ", WAITS),
        ("=== RUN   TestWait", "go test -run '^TestWait$' ./..."),
        ("[INFO] Running shop.CartTest", "mvn test -Dtest=CartTest"),
        ("    Start 3: slow", "ctest -R '^slow$'"),
        ("Fetching the prices", "make ci"),
    ],
)
def test_a_job_that_hit_its_time_limit_shows_what_was_running(started, command):
    cancelled = reading_of(f"Working\n{started}", end=CANCELLED)
    [failure] = with_annotations(cancelled, ["The job has exceeded the maximum execution time of 1h"]).failures
    assert failure.command == command
    assert started.strip() in stripped(failure)


def test_a_continued_line_of_a_script_gains_no_space():
    assert reading_of("boom", script='./check "a  b\\\nc"').failures[0].command == './check "a  bc"'
