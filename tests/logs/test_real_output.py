"""Output of the real tools, made to fail on a small project. Paths and hosts were renamed, and long logs trimmed."""

from pathlib import Path

import pytest

from tests.logs.builders import kinds, read_steps, step

FIXTURES = Path(__file__).parent / "fixtures"

PYTEST = [
    "test_saved: ConnectionRefusedError",
    "TestCart::test_total[1]: assert 1 == 2",
    "TestCart::test_total[a - b]: AssertionError",
    "test_lookup: LookupError: the catalogue has no entry for this article under the key 'price'",
]
CARGO = ['tests::parse: Error: "no price"', "tests::total: assertion `left == right` failed left: 3 right: 4"]
GO = ["TestTotal: total = 3, want 4", "TestSizes/small_one: no such size"]
GTEST = ["Cart.Total: Expected equality of these values", 'Cart.Lookup: C++ exception with description "no price"']
GCC = ["‘price’ undeclared", "‘tax’ undeclared"]
NEXTEST = [*CARGO, "tests::refuses: note: test did not panic", "sizes::case_2: no such size"]
NEXTEST_CRASH = [
    "deep: SIGABRT: fatal runtime error: stack overflow",
    "pointer: SIGSEGV",
    "wait: TIMEOUT",
    "leaves: the settings are missing",
]
JUNIT = [
    "IllegalArgumentException: no store",
    "IllegalStateException: no price Caused by: java.io.IOException: the catalogue is empty",
    "no such size: large.x",
    "no such size: huge",
    "AssertionFailedError: expected: <4> but was: <3>",
    'Expecting: "a" to be equal to: "b"',
    "(2 failures) org.opentest4j.AssertionFailedError: expected: <0> but was: <3>",
]
JAVAC = ["cannot find symbol variable price", "String cannot be converted to int", "cannot be applied to given types"]
BAZEL = ["test_lookup: KeyError", "test_total: AssertionError", "//cart:schema: FAILED: the schema is out of date"]
BAZEL_BUILD = ["'price' undeclared", "Executing genrule //more:prices failed: the catalogue is empty"]
NULL = "Cannot read properties of null"

FINISHED = {
    "ava": ["stock › reserves an item: RangeError: no such shelf", "cart › adds tax: Difference"],
    "bun": ["cart.test.ts > cart > adds tax: error: expect", "reserves an item: RangeError: no such shelf"],
    "deno": ["cart_test.ts > adds tax: error: Error: 119 is not 120"],
    "jasmine": ["cart adds tax: Expected 119 to be 120."],
    "robot": ["Acceptance.Cart > Adds tax: 119 != 120", "Acceptance.Stock: Suite teardown failed: the shelf"],
    "pytest-subtests": ["convert (unit='foot'): Assert", "convert (unit='yard')", "[by name] (n=1)", "sizes (n=2)"],
    "pytest": PYTEST,
    "pytest-quiet": PYTEST,
    "pytest-line": PYTEST,
    "pytest-xdist": PYTEST,
    "unittest": ["test_lookup: KeyError: 'price'", "test_sizes (size=2): Assert", "test_total: AssertionError: 1 != 2"],
    "doctest": ["cart.total: total() Expected: 3 Got: 4", "cart.total: KeyError: 'a'"],
    "ruff": ["cart.py:1:8: F401", "cart.py:2:8: F401"],
    "ruff-format": ["File would be reformatted"],
    "mypy": ["cart.py:4: error: Incompatible return value"],
    "go-test": GO,
    "go-test-verbose": GO,
    "clippy": ["unneeded `return`"],
    "rustfmt": ["lib.rs: is not formatted"],
    "mocha": ["cart adds up: AssertionError", f"cart looks up: TypeError: {NULL}"],
    "karma": ["Cart adds up: Expected 2 to be 3.", "Cart has a tax: TypeError: no rate"],
    "jest-coverage": ['Coverage for branches (50%) does not meet "global" threshold'],
    "node-spec": ["adds up: AssertionError", NULL],
    "node-tap": ["adds up: Expected values to be strictly equal: 3 !== 4", NULL],
    "eslint": ["no-unused-vars", "no-undef"],
    "prettier": ["b.js: is not formatted"],
    "gtest": GTEST,
    "ctest-verbose": GTEST,
    "rspec": ["Cart adds up: expected: 4 got: 3", "Cart looks up: KeyError"],
    "minitest": ["test_total: Expected: 4 Actual: 3", "test_lookup: KeyError"],
    "nextest": NEXTEST,
    "nextest-retry": NEXTEST,
    "nextest-final": NEXTEST,
    "maven": JUNIT,
    "maven-retry": JUNIT,
    "maven-junit4": ["shop.CartTest.total[size 1.5]: java.lang.AssertionError: expected:<4> but was:<3>"],
    "maven-list": [
        "StoreTest.open: IllegalArgument no store",
        "CartTest.lookUp: IllegalState no price",
        "CartTest.total: expected: <4>",
        *JUNIT[2:4],
        *JUNIT[5:],
    ],
    "gradle": [
        "StoreTest > initializationError: java.lang.IllegalArgumentException",
        "lookUp(): java.lang.IllegalStateException at CartTest.java:11 Caused by: java.io.IOException",
        "CartTest > sizes(String) > [2] large.x: ",
        "CartTest > sizes(String) > [3] huge: ",
        "CartTest > total(): ",
        "CartTest > prints a receipt: ",
        "CartTest > Empty > total(): ",
    ],
    "gradle-executors": JUNIT[1:],
    "dotnet-format": ["Cart.cs:3:5: error WHITESPACE", "Cart.cs:4:20: error WHITESPACE"],
    "bazel": BAZEL,
    "bazel-attempts": BAZEL,
    "bazel-summary": ["//cart:schema: FAILED", "//cart:unit: FAILED"],
}
CUT_SHORT = {
    "cargo-uncaptured": ["tests::total: assertion"],
    "powershell": ["no licence in cart.py"],
    "sphinx": ["index.rst:4: WARNING: undefined label: 'tax'"],
    "mkdocs": ["contains a link 'tax.md'"],
    "pytest-x": [PYTEST[1]],
    "pytest-collect": ["test_a.py: ModuleNotFoundError", "test_b.py: SyntaxError"],
    "pytest-crash": ["test_crash.py::test_pointer: Fatal Python error: Segmentation fault"],
    "pytest-crash-xdist": ["test_pointer: Fatal Python error: Segmentation fault"],
    "pip-missing": ["numpy==99.1"],
    "go-build": ["undefined: price", "undefined: tax"],
    "go-panic": ["TestNil: panic: assignment to entry in nil map"],
    "go-timeout": ["TestWait: panic: test timed out"],
    "cargo-test": CARGO,
    "cargo-quiet": CARGO,
    "cargo-nocapture": ["tests::parse", CARGO[1]],
    "rustc": ["cannot find value `price`", "mismatched types: expected `i32`, found `&str`"],
    "cargo-missing": ["no matching package named `absent`"],
    "cargo-overflow": ["deep: has overflowed its stack"],
    "cargo-segv": ["pointer: signal: 11, SIGSEGV"],
    "jest": [
        "Cannot find module './absent'",
        "cart › adds up: expect(received)",
        f"cart › looks up: TypeError: {NULL}",
    ],
    "vitest": ["adds up: AssertionError: expected 3 to be 4", NULL, "Cannot find module './absent.js'"],
    "tsc": ["TS2322", "TS2304"],
    "node-uncaught": ["ReferenceError: price is not defined"],
    "npm-missing": ["No matching version found for mocha@999.1.0"],
    "gcc": GCC,
    "ninja": GCC,
    "ld": ["undefined reference to `total'"],
    "asan": ["AddressSanitizer: heap-use-after-free"],
    "cmake": ["FindAbsent.cmake"],
    "gtest-crash": ["Crash.Pointer: Segmentation fault"],
    "ctest": ["crash: Exception: SegFault", "slow: Timeout", *GTEST, "script: the totals differ"],
    "meson": ["shop:crash: killed by signal 11", "unit - shop:total: the totals differ"],
    "ctest-quiet": ["crash: Exception: SegFault", "slow: Timeout", "cart: Failed", "script: Failed"],
    "javac": ["cannot find symbol variable price"],
    "apt": ["Unable to locate package absent-package"],
    "nextest-fast": [CARGO[0]],
    "nextest-crash": NEXTEST_CRASH,
    "nextest-crash-retry": NEXTEST_CRASH,
    "maven-compile": JAVAC,
    "maven-exit": ["shop.ExitTest: The forked VM terminated"],
    "maven-missing": ["Could not find artifact org.junit.jupiter:junit-jupiter:jar:99.1"],
    "maven-parent": ["Could not find artifact shop:base:pom:9"],
    "maven-pom": ["'dependencies.dependency.version' for org.junit.jupiter:junit-jupiter:jar is missing"],
    "maven-outage": ["status code: 503"],
    "gradle-full": [*JUNIT, "task ':schema'. the schema is out of date"],
    "gradle-compile": JAVAC,
    "gradle-exit": ["JVM ended early, with status 3"],
    "gradle-missing": ["Could not find org.junit.jupiter:junit-jupiter:99.1"],
    "gradle-outage": ["status code 503"],
    "dotnet-build": ["Cart.cs:3:45: error CS0103", "Cart.cs:4:25: error CS0029", "Cart.cs:5:40: error CS1061"],
    "dotnet-missing": ["package Tax with version (>= 99.1.0)", "Unable to find package Absent"],
    "dotnet-sdk": ["NETSDK1045: The current .NET SDK does not support targeting .NET 99.0"],
    "dotnet-outage": ["503 (Service Unavailable)"],
    "msbuild-error": ["error : the schema is out of date"],
    "msbuild-exec": ["cannot read the catalogue"],
    "bazel-timeout": ["//more:slow: TIMEOUT", "//more:sizes: FAILED: no such size"],
    "bazel-build": BAZEL_BUILD,
    "bazel-verbose": BAZEL_BUILD,
    "bazel-starlark": ["bad/BUILD: name 'prices' is not defined"],
    "bazel-macro": ["Error in fail: no such size"],
    "bazel-missing": ["module tax@99.1 not found"],
    "bazel-archive": ["tax-99.1.tar.gz: GET returned 404"],
    "bazel-outage": ["GET returned 503"],
}


def read_fixture(name, prefix=""):
    lines = (FIXTURES / f"{name}.log").read_text(encoding="utf-8").splitlines()
    return read_steps(step("\n".join(["Starting", *(prefix + line for line in lines)])))


def signatures(name, prefix="", which="signature"):
    return {getattr(failure, which) for failure in read_fixture(name, prefix).failures}


@pytest.mark.parametrize("name", FINISHED | CUT_SHORT)
def test_every_failure_is_found(name):
    reading, expected = read_fixture(name), (FINISHED | CUT_SHORT)[name]
    headlines = [failure.headline for failure in reading.failures]
    assert len(headlines) == len(expected), headlines
    assert [words for words in expected if not any(words in headline for headline in headlines)] == []
    assert reading.cut_short == (name in CUT_SHORT)
    assert reading.gap is None
    assert reading.stray_errors == ()
    assert all(failure.command for failure in reading.failures)
    assert ("infra" in kinds(reading)) == name.endswith("-outage")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("nextest-crash-retry", ["crash", "crash", "timeout", "test"]),
        ("maven-exit", ["crash"]),
        ("maven-pom", ["build"]),
        ("gradle-exit", ["crash"]),
        ("dotnet-format", ["lint", "lint"]),
        ("msbuild-error", ["build"]),
        ("bazel-timeout", ["timeout", "test"]),
        ("bazel-macro", ["build"]),
    ],
)
def test_kinds(name, expected):
    assert kinds(read_fixture(name)) == expected


@pytest.mark.parametrize(
    "names",
    [
        ("pytest", "pytest-quiet", "pytest-line", "pytest-xdist"),
        ("go-test", "go-test-verbose"),
        ("gtest", "ctest-verbose"),
        ("nextest", "nextest-retry", "nextest-final"),
        ("nextest-crash", "nextest-crash-retry"),
        ("maven", "maven-retry"),
        ("bazel", "bazel-attempts"),
        ("bazel-build", "bazel-verbose"),
    ],
)
def test_verbosity_does_not_change_signatures(names):
    assert len({frozenset(signatures(name, which="coarse_signature")) for name in names}) == 1


@pytest.mark.parametrize("prefix", ["-- ", ">> ", "[exec] "])
def test_a_scripts_own_prefix_is_known_by_the_levels_behind_it(prefix):
    assert signatures("maven", prefix) == signatures("maven")


@pytest.mark.parametrize(
    ("name", "passed", "skipped"),
    [
        ("robot", "Acceptance.Cart > Shows a failure message", "Acceptance.Cart > Takes coupons"),
        ("bun", "cart.test.ts > cart > reports an error", "cart.test.ts > cart > takes coupons"),
    ],
)
def test_verdicts_list_the_tests_that_ran(name, passed, skipped):
    reading = read_steps(step((FIXTURES / f"{name}.log").read_text(encoding="utf-8")), roster=True)
    assert passed in reading.tests
    assert reading.skipped_tests == {skipped}


def test_gradles_executors_do_not_change_signatures():
    assert signatures("gradle-executors") < signatures("gradle-full")


@pytest.mark.parametrize("prefix", ["#12 3.456 ", "tests-1  | ", "@shop/cart:test: ", "[0] "])
@pytest.mark.parametrize("name", ["pytest", "go-test-verbose", "cargo-test", "jest", "gcc"])
def test_prefixes_do_not_change_signatures(name, prefix):
    assert signatures(name, prefix) == signatures(name)


@pytest.mark.parametrize(
    ("name", "command", "file"),
    [
        ("pytest", "pytest 'tests/test_cart.py::TestCart::test_total[a - b]'", "tests/test_cart.py"),
        ("go-test", "go test -run '^TestSizes$/^small_one$' example.com/shop/cart", "cart_test.go"),
        ("cargo-test", "cargo test -- --exact tests::total", "src/lib.rs"),
        ("jest", "npx jest j/cart.test.js -t 'cart adds up'", "j/cart.test.js"),
        ("rspec", "bundle exec rspec ./spec/cart_spec.rb:2", "./spec/cart_spec.rb"),
        ("nextest-retry", "cargo test -- --exact sizes::case_2", "tests/sizes.rs"),
        ("maven", "mvn test '-Dtest=CartTest#sizes'", None),
        ("maven", "mvn test -Dtest=StoreTest", None),
        ("gradle", "./gradlew :test --tests CartTest.sizes", None),
        ("gradle", "./gradlew :test --tests CartTest", None),
        ("gradle", "./gradlew :test --tests StoreTest", None),
        ("bazel", "bazel test //cart:schema", None),
        ("dotnet-sdk", "make ci", None),
    ],
)
def test_rerun_command_and_file(name, command, file):
    assert (command, file) in [(failure.command, failure.file) for failure in read_fixture(name).failures]
