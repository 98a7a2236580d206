"""Which tests a log shows to have run, and whether it shows all of the job."""

import pytest

from drci.logs import read, roster, with_signatures
from drci.logs.stream import BLOCK
from drci.model.failure import Checkout, Failure, groups_of
from tests.logs.builders import read_steps, reading_of, stamped, step
from tests.logs.test_real_output import CUT_SHORT, FINISHED, FIXTURES, read_fixture

# Output, the tests that ran, and those that were skipped.
ROSTERS = {
    "pytest -v": (
        "t\\a.py::b[x y] PASSED [ 5%]\nt/a.py::c SKIPPED (no GPU) [ 9%]\n[gw0] [ 50%] PASSED t/a.py::D::e ",
        {"t/a.py::b[x y]", "t/a.py::D::e"},
        {"t/a.py::c"},
    ),
    "pytest": ("t/a.py ..s.   [ 50%]\nt/b.py ss [100%]", {"t/a.py"}, {"t/b.py"}),
    "unittest": (
        "test_a (m.C.test_a) ... ok\ntest_b (m.C)\nIts docstring ... skipped 'slow'",
        {"m.C.test_a"},
        {"m.C.test_b"},
    ),
    "go test": (
        "ok  \tx.org/a\t0.1s\n--- PASS: TestB (0.0s)\n--- SKIP: TestC (0.0s)\nPASS\nok  \tx.org/b\t0.1s\n"
        "ok  \tx.org/c\t0.1s [no tests to run]",
        {"x.org/a", "x.org/b.TestB"},
        {"x.org/b.TestC"},
    ),
    "gotestsum": ("PASS a.TestB (0.00s)\nSKIP a.TestC (0.00s)\n✓  d (3ms)", {"a.TestB", "d"}, {"a.TestC"}),
    "cargo": (
        "x\n     Running tests/a.rs (target/debug/deps/a-507999230d6984fa)\n\nrunning 2 tests\n"
        "test b ... ok\ntest c ... ignored",
        {"a b"},
        {"a c"},
    ),
    "Jest": (
        "PASS a.test.js\nPASS b.test.js\n  c\n    ✓ d (2 ms)\n    ○ skipped e\n  f\n    ✓ d",
        {"a.test.js", "b.test.js › c › d", "b.test.js › f › d"},
        {"b.test.js › c › e"},
    ),
    "Vitest": (
        "x\n ✓ a.test.ts (3 tests) 4ms\n ✓ b.test.ts > c > d 1ms\n ↓ b.test.ts > e",
        {"a.test.ts", "b.test.ts > c > d"},
        {"b.test.ts > e"},
    ),
    "Mocha": ("x\n  a\n    b\n      ✔ c (51ms)\n    - d\n\n  1 passing (9ms)", {"a b c"}, {"a d"}),
    "TAP": ("ok 1 - a\nok 2 b # SKIP no network", {"a"}, {"b"}),
    "RSpec": ("A\n  b\n  c (PENDING: later)\n\nFinished in 1 second (files took 1 second to load)", {"A b"}, {"A c"}),
    "Surefire": ("[INFO] Tests run: 2, Failures: 0, Time elapsed: 1 s -- in a.BTest", {"a.BTest"}, set()),
    "Gradle": ("A > b() PASSED\nA > c() SKIPPED", {"A > b()"}, {"A > c()"}),
    "GoogleTest": ("[       OK ] A.B (0 ms)\n[  SKIPPED ] A.C (0 ms)", {"A.B"}, {"A.C"}),
    "CTest": ("1/2 Test #1: a ....   Passed  0.1 sec\n2/2 Test #2: b ....***Skipped  0.1 sec", {"a"}, {"b"}),
    "XCTest": ("Test Case 'A.testB' passed (0.1 seconds).", {"A.testB"}, set()),
    "dotnet": ("x\n  Passed A.B [3 ms]\n  Skipped A.C [1 ms]", {"A.B"}, {"A.C"}),
}


def green(output):
    return read_steps(step(output, end=""), passed=True, roster=True)


@pytest.mark.parametrize(("output", "ran", "skipped"), ROSTERS.values(), ids=ROSTERS)
def test_roster(output, ran, skipped):
    reading = green(output)
    assert (reading.tests, reading.skipped_tests) == (ran, skipped)
    assert not reading_of(output).tests


@pytest.mark.parametrize(
    "name",
    [
        *("pytest-xdist", "unittest", "go-test", "go-test-verbose", "cargo-test", "nextest", "jest", "vitest"),
        *("mocha", "node-spec", "node-tap", "gtest", "ctest-quiet", "gradle-full", "bazel-summary"),
    ],
)
def test_a_failed_test_is_spelt_as_in_the_roster(name):
    listed = green((FIXTURES / f"{name}.log").read_text(encoding="utf-8")).tests
    failed = [failure.test for failure in read_fixture(name).failures if failure.test]
    assert failed
    assert [test for test in failed if not listed.intersection(groups_of(test))] == []


@pytest.mark.parametrize(
    ("test", "group"),
    [
        ("t/a.py::B::c[1.5]", "t/a.py"),
        ("x.org/yaml.v3.TestA/b", "x.org/yaml.v3"),
        ("a.BTest.c(String)[2]", "a.BTest"),
        ("a.test.js › b › c", "a.test.js"),
    ],
)
def test_groups(test, group):
    assert groups_of(test)[0] == test
    assert group in groups_of(test)


def test_a_long_step_is_listed_whole():
    filler = stamped("x" * 970) * (BLOCK // 1000)
    parts = [part for n in range(4) for part in (stamped(f"a.py::test_{n} PASSED"), filler)]
    assert len(read(parts, passed=True, roster=True).tests) == 4


def test_too_many_tests_leave_no_roster(monkeypatch):
    monkeypatch.setattr(roster, "MAX_TESTS", 2)
    assert not green("ok 1 a\nok 2 b\nok 3 c").tests


@pytest.mark.parametrize(
    ("name", "test"),
    [
        ("nextest-retry", "shop tests::shaky"),
        ("maven-retry", "shop.CartTest.shaky"),
        ("bazel-attempts", "//cart:shaky"),
    ],
)
def test_a_test_that_passes_on_a_retry(name, test):
    assert [failure.test for failure in read_fixture(name).retried] == [test]


def test_a_green_log_keeps_its_retries():
    reading = green("a.py::b RERUN [ 50%]\na.py::b PASSED [ 50%]\na.py::c PASSED [100%]")
    assert ([failure.test for failure in reading.retried], reading.failures) == (["a.py::b"], ())
    assert not reading_of("a.py::b RERUN [ 50%]\na.py::b FAILED [ 50%]").retried


@pytest.mark.parametrize(
    ("end", "whole"), [("", False), ("Post job cleanup.\n", True), ("Cleaning up orphan processes\n", True)]
)
def test_a_runners_log_is_whole_once_it_reaches_the_clean_up(end, whole):
    assert read_steps(step("error: no licence"), end).whole == whole
    assert read([b"error: no licence"]).whole


@pytest.mark.parametrize(
    ("script", "output", "cut_short"),
    [
        ("pytest", "", False),
        ("go test -failfast ./...", "", True),
        ("npm test", "> jest --bail", True),
        ("pytest a\npytest b", "", True),
        ("pytest a || failed=1\npytest b", "", False),
        ("make ci", "make: *** [Makefile:3: unit] Error 1", True),
        ("make unit", "make: *** [Makefile:3: unit] Error 1", False),
        ("mvn test", "[INFO] shop-web ........ SKIPPED", True),
        ("gradle test", "* What went wrong:\nExecution failed for task ':a:test'.\n> There were failing tests", True),
        ("cargo test", "error: test failed, to rerun pass `--lib`\nerror: 1 target failed:", False),
    ],
)
def test_a_tool_that_stops_at_a_failure_is_cut_short(script, output, cut_short):
    assert reading_of(f"FAILED a.py::b - Boom\n{output}", script=script).cut_short == cut_short


def test_a_lint_error_keeps_the_scripts_tests_from_running():
    assert reading_of("a.py:1:1: F401 unused", script="flake8\npytest").cut_short


@pytest.mark.parametrize("name", FINISHED | CUT_SHORT)
def test_the_coarse_signatures_follow_from_the_stored_fields(name):
    for new in read_fixture(name).failures:
        stored = with_signatures(Failure(new.kind, new.headline, new.signature, new.test, new.message, new.file))
        assert (stored.coarse_signature, stored.error_signature) == (new.coarse_signature, new.error_signature)
        assert bool(new.coarse_signature) == bool(new.signature)


def test_an_error_has_one_signature_in_any_test():
    one, other = reading_of("FAILED a.py::b - KeyError: 'x'\nFAILED a.py::c - KeyError: 'x'").failures
    assert one.error_signature == other.error_signature
    assert one.coarse_signature != other.coarse_signature


@pytest.mark.parametrize(
    ("line", "checkout"), [("HEAD is now at 2222222 New", Checkout("2222222")), ("Switched to a new branch 'a'", None)]
)
def test_the_old_tree_of_a_reused_workspace_is_not_the_checkout(line, checkout):
    output = f"HEAD is now at 1111111 Old\n##[group]Checking out the ref\n{line}\n##[endgroup]\nHEAD is now at 3333333"
    assert reading_of(output).checkout == checkout
