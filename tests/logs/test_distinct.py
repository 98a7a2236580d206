"""Failures that are worded alike, and differ only in where they are. One on the trunk must not excuse the other."""

import pytest

from tests.logs.builders import headlines, reading_of, signatures

GRADLE = "> Task :{task} FAILED\n{said}\n\n* What went wrong:\nExecution failed for task ':{task}'.\n> {why}\n* Try:"
MAVEN = "[INFO] --- {goal} ---\n{said}\n[INFO] BUILD FAILURE\n[ERROR] Failed to execute goal {goal}: {why} -> [Help 1]"

# NAME is what tells two failures apart, and LINE what does not.
NAMED = {
    "a syntax error": 'x\n  File "/src/NAME.py", line LINE\n    def f(\n         ^\nSyntaxError: never closed',
    "doctest": 'File "a.py", line LINE, in NAME.total\nFailed example:\n    total()\nExpected:\n    3\nGot:\n    4',
    "testify": "--- FAIL: TestSync (0.00s)\n    a_test.go:LINE: \n        \tError:      \tShould be true\n"
    "        \tTest:       \tTestSync\n        \tMessages:   \tNAME is saved",
    "Jest": " FAIL  NAME.test.ts\n  ● Test suite failed to run\n\n    Jest encountered an unexpected token\nx",
    "Next.js": "./app/NAME.tsx:LINE:7\nType error: Type 'string' is not assignable to type 'number'.",
    "apt": " libNAME : Depends: libc (= 1.0)\nE: Unable to correct problems, you have held broken packages.",
    "npm": "npm error code ERESOLVE\n" + "npm error While resolving\n" * 5 + "npm error peer react from NAME@1.0.0",
    "ScalaTest": "[info] - adds up *** FAILED ***\n[info]   NAME was empty (ShopSpec.scala:LINE)",
    "Spring": "[ERROR] shop.ShopTest.loads -- Time elapsed: 0.01 s <<< ERROR!\njava.lang.IllegalStateException: "
    + "no context, " * 30
    + "\n\tat Context.load(Context.java:LINE)\nCaused by: NoSuchBeanDefinitionException: shop.NAME",
    "a list under a count": "== Tests result: FAILURE ==\n1 test failed:\n    test_NAME\nResult: FAILURE",
    "ktlint": GRADLE.format(task="ktlintCheck", said="/src/NAME.kt:LINE:1 Wildcard import", why="KtLint found some"),
    "javac -Werror": GRADLE.format(
        task="compileJava", said="/src/NAME.java:LINE: warning: [unchecked] call", why="Compilation failed"
    ),
    "SpotBugs": MAVEN.format(
        goal="spotbugs:check", said="[ERROR] Medium: NAME at [line LINE]", why="failed with 1 bugs"
    ),
    "Enforcer": MAVEN.format(goal="enforcer:enforce", said="[WARNING] Rule 0: NAME is banned", why="Some rules failed"),
}
UNNAMED = {
    "Python": 'Traceback (most recent call last):\n  File "a.py", line LINE, in f\n    assert NAME\nAssertionError',
    "pytest": "=== FAILURES ===\n___ test_a ___\n>       assert NAME.is_valid()\nE       assert False\na.py:LINE: X",
    "Java": 'Exception in thread "main" java.lang.NullPointerException\n\tat shop.NAME.total(NAME.java:LINE)',
    "Node": "TypeError: Cannot read properties of undefined\n    at total (/src/NAME.js:LINE:14)",
    "Ruby": "/src/NAME.rb:LINE:in `total': undefined method `+' for nil (NoMethodError)",
    "Rust": "thread 'main' panicked at src/NAME.rs:LINE:5:\ncalled `Option::unwrap()` on a `None` value",
    "Go": "panic: nil map\n\npanic()\n\t/go/src/runtime/panic.go:7\nmain.f()\n\t/src/NAME.go:LINE",
    "a signal": "./run.sh: line LINE:  2345 Segmentation fault      (core dumped) ./NAME --seed LINE",
    "a sanitizer": "==1==ERROR: AddressSanitizer: heap-use-after-free\nSUMMARY: AddressSanitizer: x NAME.c:LINE in f",
    "an unknown tool, above": " M docs/NAME.md\nGenerated files are out of date.",
    "an unknown tool, below": "│ Error: Missing required argument\n│\n│   on NAME.tf line LINE, in resource",
}


def written(output, name, line):
    return output.replace("NAME", name).replace("LINE", str(line))


@pytest.mark.parametrize("output", (NAMED | UNNAMED).values(), ids=NAMED | UNNAMED)
def test_the_place_tells_them_apart_but_not_the_line(output):
    cart = signatures(written(output, "cart", 12))
    assert cart == signatures(written(output, "cart", 345))
    assert not cart & signatures(written(output, "tax", 12))


@pytest.mark.parametrize("output", NAMED.values(), ids=NAMED)
def test_the_headline_names_the_place(output):
    [headline] = headlines(reading_of(written(output, "cart", 12)))
    assert "cart" in headline
