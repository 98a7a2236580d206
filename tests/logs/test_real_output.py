"""Output of the real tools, made to fail on a small project. Only the project's folder was renamed."""

from pathlib import Path

import pytest

from tests.logs.builders import read_steps, step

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
NULL = "Cannot read properties of null"

FINISHED = {
    "pytest": PYTEST,
    "pytest-quiet": PYTEST,
    "pytest-line": PYTEST,
    "pytest-xdist": PYTEST,
    "unittest": ["test_lookup: KeyError: 'price'", "test_sizes (size=2): Assert", "test_total: AssertionError: 1 != 2"],
    "ruff": ["cart.py:1:8: F401", "cart.py:2:8: F401"],
    "ruff-format": ["File would be reformatted"],
    "mypy": ["cart.py:4: error: Incompatible return value"],
    "go-test": GO,
    "go-test-verbose": GO,
    "cargo-test": CARGO,
    "cargo-quiet": CARGO,
    "cargo-nocapture": ["tests::parse", CARGO[1]],
    "clippy": ["unneeded `return`"],
    "rustfmt": ["lib.rs: is not formatted"],
    "mocha": ["cart adds up: AssertionError", f"cart looks up: TypeError: {NULL}"],
    "node-spec": ["adds up: AssertionError", NULL],
    "node-tap": ["adds up: Expected values to be strictly equal: 3 !== 4", NULL],
    "eslint": ["no-unused-vars", "no-undef"],
    "prettier": ["b.js: is not formatted"],
    "gtest": GTEST,
    "ctest-verbose": GTEST,
    "rspec": ["Cart adds up: expected: 4 got: 3", "Cart looks up: KeyError"],
    "minitest": ["test_total: Expected: 4 Actual: 3", "test_lookup: KeyError"],
}
CUT_SHORT = {
    "pytest-x": [PYTEST[1]],
    "pytest-collect": ["test_a.py: ModuleNotFoundError", "test_b.py: SyntaxError"],
    "pytest-crash": ["test_crash.py::test_pointer: Fatal Python error: Segmentation fault"],
    "pytest-crash-xdist": ["test_pointer: Fatal Python error: Segmentation fault"],
    "pip-missing": ["numpy==99.1"],
    "go-build": ["undefined: price", "undefined: tax"],
    "go-panic": ["TestNil: panic: assignment to entry in nil map"],
    "go-timeout": ["TestWait: panic: test timed out"],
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
    "ctest-quiet": ["crash: Exception: SegFault", "slow: Timeout", "cart: Failed", "script: Failed"],
    "javac": ["cannot find symbol variable price"],
    "apt": ["Unable to locate package absent-package"],
}


def read_fixture(name, prefix=""):
    lines = (FIXTURES / f"{name}.log").read_text(encoding="utf-8").splitlines()
    return read_steps(step("\n".join(["Starting", *(prefix + line for line in lines)])))


def signatures(name, prefix=""):
    return {failure.signature for failure in read_fixture(name, prefix).failures}


@pytest.mark.parametrize("name", FINISHED | CUT_SHORT)
def test_every_failure_is_found(name):
    reading, expected = read_fixture(name), (FINISHED | CUT_SHORT)[name]
    headlines = [failure.headline for failure in reading.failures]
    assert len(headlines) == len(expected), headlines
    assert [words for words in expected if not any(words in headline for headline in headlines)] == []
    assert reading.cut_short == (name in CUT_SHORT)
    assert reading.gap is None


@pytest.mark.parametrize(
    "names",
    [
        ("pytest", "pytest-quiet", "pytest-line", "pytest-xdist"),
        ("go-test", "go-test-verbose"),
        ("gtest", "ctest-verbose"),
    ],
)
def test_verbosity_does_not_change_signatures(names):
    assert all(signatures(name) == signatures(names[0]) for name in names[1:])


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
    ],
)
def test_rerun_command_and_file(name, command, file):
    assert (command, file) in [(failure.command, failure.file) for failure in read_fixture(name).failures]
