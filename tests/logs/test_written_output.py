"""Forms of output that the fixtures lack, written small. Each case lists every failure: its kind and its words."""

import pytest

from tests.logs.builders import reading_of

CASES = {
    "pytest, cut by the terminal's width": (
        """
        =========================== short test summary info ============================
        FAILED tests\\test_a.py::test_b[x - y] - KeyError: 'pri...
        ERROR tests/test_a.py::test_c
        """,
        [("test", "tests/test_a.py::test_b[x - y]: KeyError"), ("test", "test_c failed")],
    ),
    "pytest, inside pytest": (
        """
        === FAILURES ===
        ___ test_plugin ___
        E   Failed: nomatch
        --- Captured stdout call ---
        === test session starts ===
        === FAILURES ===
        ___ test_inner ___
        E   assert 0
        === short test summary info ===
        FAILED test_inner.py::test_inner - assert 0
        === 1 failed in 0.01s ===
        === short test summary info ===
        FAILED test_plugin.py::test_plugin - Failed: nomatch
        === 1 failed in 1.01s ===
        """,
        [("test", "test_plugin: Failed: nomatch")],
    ),
    "pytest-timeout": (
        "tests/test_a.py::test_ok PASSED\ntests/test_a.py::test_wait +++++++++++ Timeout +++++++++++",
        [("timeout", "tests/test_a.py::test_wait: Timeout")],
    ),
    "a chain of Python exceptions": (
        """
        Traceback (most recent call last):
          File "build.py", line 2, in <module>
            settings["port"]
        KeyError: 'port'

        During handling of the above exception, another exception occurred:

        Traceback (most recent call last):
          File "build.py", line 4, in <module>
            raise BadSettings("no port")
        shop.BadSettings: no port
        """,
        [("error", "shop.BadSettings: no port")],
    ),
    "pre-commit, with a known hook and an unknown one": (
        """
        flake8...........................Failed
        - hook id: flake8
        - exit code: 1

        cart.py:1:1: F401 'os' imported but unused
        trim whitespace..................Failed
        - hook id: trailing-whitespace

        Fixing README.md
        """,
        [("lint", "F401"), ("lint", "trailing-whitespace failed: Fixing README.md")],
    ),
    "uv": (
        """
        Using Python 3.12
          × No solution found when resolving dependencies:
          ╰─▶ Because only cart<=1.0 is available and you require cart>=9, we can
              conclude that your requirements are unsatisfiable.
        """,
        [("build", "cart>=9")],
    ),
    "conda": (
        "PackagesNotFoundError: The following packages are not available from current channels:\n\n  - cart=9",
        [("build", "cart=9")],
    ),
    "testify": (
        """
        --- FAIL: TestTotal (0.00s)
            cart_test.go:12:
                \tError Trace:\t/src/cart_test.go:12
                \tError:      \tNot equal:
                \t            \texpected: 4
                \t            \tactual  : 3
                \tTest:       \tTestTotal
        FAIL
        FAIL\texample.com/shop\t0.01s
        """,
        [("test", "TestTotal: Not equal: expected: 4 actual : 3")],
    ),
    "gotestsum": (
        """
        === Failed
        === FAIL: cart TestSizes/small (0.00s)
            cart_test.go:7: no such size

        === FAIL: cart TestSizes (0.00s)

        DONE 4 tests, 2 failures in 0.2s
        """,
        [("test", "TestSizes/small: no such size")],
    ),
    "a Go package that fails without a test": (
        """
        --- FAIL: TestTotal (0.00s)
            cart_test.go:7: got 3
        FAIL\texample.com/shop/cart\t0.01s
        the schema is out of date
        FAIL\texample.com/shop/store\t0.01s
        """,
        [("test", "TestTotal"), ("error", "shop/store: the schema is out of date")],
    ),
    "Go's fatal error": (
        """
        === RUN   TestShare
        fatal error: concurrent map writes

        goroutine 7 [running]:
        FAIL\texample.com/shop\t0.01s
        """,
        [("crash", "TestShare: fatal error: concurrent map writes")],
    ),
    "Go's time limit": (
        "panic: test timed out after 10m0s\n\trunning tests:\n\t\tTestA (10m0s)\n\t\tTestA/b (10m0s)\n\ngoroutine 1",
        [("timeout", "TestA/b: panic: test timed out")],
    ),
    "golangci-lint": (
        "##[error]cart.go:4:6: func `tax` is unused (unused)\n##[error]issues found",
        [("lint", "cart.go:4:6: func `tax` is unused")],
    ),
    "a Go module that does not exist": (
        "go: downloading example.com/tax v9.0.0\ngo: example.com/tax@v9.0.0: reading https://registry.example/tax: 404",
        [("build", "tax@v9.0.0")],
    ),
    "Ginkgo": (
        "• [FAILED] [0.1 seconds]\nCart [It] adds up\n/src/cart_test.go:9\n\n  [FAILED] Expected 3\n  In [It] at: x",
        [("test", "Cart [It] adds up: Expected 3")],
    ),
    "nextest, with a test of the same name in another crate": (
        """
          TRY 1 FAIL [   0.01s] shop tests::total
          TRY 2 FAIL [   0.01s] shop tests::total
          TRY 1 FAIL [   0.01s] tax tests::total
          TRY 2 PASS [   0.01s] tax tests::total
        """,
        [("test", "tests::total")],
    ),
    "an older Rust's panic": (
        "---- total stdout ----\nthread 'total' panicked at 'no price', src/lib.rs:9:5\n\nfailures:\n    total",
        [("test", "total: no price")],
    ),
    "a build script": (
        """
        error: failed to run custom build command for `zip-sys v1.2.0`

        Caused by:
          process didn't exit successfully: `build-script-build` (exit status: 101)
          --- stderr
          thread 'main' panicked at build.rs:4:9:
          libzip is too old
        """,
        [("build", "libzip is too old")],
    ),
    "Playwright, with a flaky test": (
        """
        Running 2 tests
          1) [chromium] › cart.spec.ts:3:5 › adds up ───────

            Error: no total

          2) [chromium] › cart.spec.ts:9:5 › loads ───────

            Error: too slow

          1 failed
            [chromium] › cart.spec.ts:3:5 › adds up ───────
          1 flaky
            [chromium] › cart.spec.ts:9:5 › loads ───────
        """,
        [("test", "[chromium] › cart.spec.ts › adds up: Error: no total")],
    ),
    "Vitest's shared error": (
        "Failed Tests 2\n FAIL  a.test.ts > one\n FAIL  a.test.ts > two\nError: no price\n ❯ a.ts:1:1",
        [("test", "one: Error: no price"), ("test", "two: Error: no price")],
    ),
    "Node out of memory": (
        "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory\nAborted (core dumped)",
        [("crash", "heap out of memory")],
    ),
    "a dependency's install script": (
        """
        npm error code 1
        npm error path /src/node_modules/zip
        npm error command failed
        npm error command sh -c node install.js
        npm error Error: Cannot find module 'tar'
        npm error A complete log of this run can be found in: debug-0.log
        """,
        [("build", "Cannot find module 'tar'")],
    ),
    "pnpm": (" ERR_PNPM_NO_MATCHING_VERSION  No matching version found for tax@9", [("build", "tax@9")]),
    "webpack": (
        "ERROR in ./src/cart.js 1:0-20\nModule not found: Error: Can't resolve './tax' in '/src'",
        [("build", "Can't resolve './tax'")],
    ),
    "a JVM that crashes under Surefire": (
        "[INFO] Running shop.CartTest\n#  SIGSEGV (0xb) at pc=0x1\n[INFO] Results:",
        [("crash", "shop.CartTest: The JVM crashed: SIGSEGV")],
    ),
    "Gradle, with a retry and a second task": (
        """
        CartTest > total() FAILED
            java.lang.AssertionError at CartTest.java:9
        CartTest > shaky() FAILED
            java.lang.AssertionError at CartTest.java:14
        CartTest > shaky() PASSED
        OldCartTest > total() PASSED
        * What went wrong:
        Execution failed for task ':test'.
        > There were failing tests. See the report at: index.html
        * Try:
        * What went wrong:
        Execution failed for task ':spotlessCheck'.
        > The following files had format violations: Cart.java
        * Try:
        """,
        [("test", "CartTest > total(): java.lang.AssertionError"), ("lint", "spotlessCheck")],
    ),
    "Kotlin": ("e: file:///src/Cart.kt:3:9 Unresolved reference: tax", [("build", "Unresolved reference: tax")]),
    "Checkstyle": (
        "[WARN] /src/Cart.java:3:9: Unused import - tax. [UnusedImports]\nYou have 1 Checkstyle violation.",
        [("lint", "UnusedImports")],
    ),
    "the JVM's crash": (
        "CartTest > zip() STARTED\n# A fatal error has been detected by the Java Runtime:\n#  SIGSEGV (0xb) at pc=0x1",
        [("crash", "CartTest > zip(): The JVM crashed: SIGSEGV")],
    ),
    "dotnet test": (
        "Run\n  Failed Shop.CartTests.Total [3 ms]\n  Error Message:\n   Expected: 4\n  Stack Trace:\n     at Shop",
        [("test", "Shop.CartTests.Total: Expected: 4")],
    ),
    "MSBuild on Windows, with an analyser's code": (
        "D:\\a\\shop\\shop\\Cart.cs(3,9): error xUnit1013: Mark it [D:\\a\\shop.csproj]\n" * 2 + "Build FAILED.",
        [("build", "Cart.cs:3:9: error xUnit1013: Mark it")],
    ),
    "MSVC's linker": ("cart.obj : error LNK2019: unresolved external symbol tax", [("build", "LNK2019")]),
    "Apple's linker": (
        'Undefined symbols for architecture arm64:\n  "_tax", referenced from:\nclang: error: linker command failed',
        [("build", "_tax")],
    ),
    "clang-tidy": ("cart.cc:3:9: error: unused 'tax' [misc-unused,-warnings-as-errors]", [("lint", "unused 'tax'")]),
    "an abort in GoogleTest": (
        "[ RUN      ] Cart.Tax\nterminate called after throwing an instance of 'E'\n  what():  no tax\nAborted",
        [("crash", "Cart.Tax: terminate called after throwing an instance of 'E' what(): no tax")],
    ),
    "a sanitizer under CTest": (
        """
            Start 1: cart
        1/1 Test #1: cart ......***Failed    0.01 sec
        [ RUN      ] Cart.Tax
        ==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x60 at pc 0x55
        0% tests passed, 1 tests failed out of 1
        """,
        [("crash", "Cart.Tax: AddressSanitizer: heap-buffer-overflow")],
    ),
    "CTest, with a retry": (
        """
        1/2 Test #1: shaky ......***Failed    0.01 sec
            Test #1: shaky ......   Passed    0.01 sec
        2/2 Test #2: cart .......***Failed    0.01 sec
        """,
        [("test", "cart")],
    ),
    "Catch2": (
        f"{'-' * 79}\nadds up\n{'-' * 79}\ncart.cc:3\n\ncart.cc:4: FAILED:\n  REQUIRE( total == 4 )\n",
        [("test", "adds up: REQUIRE( total == 4 )")],
    ),
    "Bazel's time limit, after a failed test": (
        f"""
        TIMEOUT: //cart:unit (Summary)
        ==================== Test output for //cart:unit:
        --- FAIL: TestTotal (0.00s)
            cart_test.go:7: got 3
        {"=" * 80}
        //cart:unit        TIMEOUT in 300.0s
        """,
        [("timeout", "//cart:unit"), ("test", "TestTotal: got 3")],
    ),
    "Bazel's output without a status line": (
        f"{'=' * 20} Test output for //cart:unit:\nno price\n{'=' * 80}\n//cart:unit    FAILED in 0.3s",
        [("test", "//cart:unit: FAILED: no price")],
    ),
    "RuboCop": ("cart.rb:3:9: C: Style/Not: Use ! instead.", [("lint", "Style/Not")]),
    "PHPUnit": (
        "There was 1 failure:\n\n1) Shop\\CartTest::testTotal\nFailed asserting that 3 is 4.\n\n/src/CartTest.php:9",
        [("test", "CartTest::testTotal: Failed asserting that 3 is 4.")],
    ),
    "ExUnit": (
        "..\n  1) test adds up (CartTest)\n     test/cart_test.exs:3\n     no match\n     stacktrace:",
        [("test", "adds up (CartTest): no match")],
    ),
    "Dart on GitHub": (
        "✅ test/a_test.dart: starts\n##[group]❌ test/a_test.dart: ends (failed)\nExpected: <2>\n  Actual: <3>\n"
        "test/a_test.dart 8:5  main.<fn>\n##[endgroup]\n##[error]1 test passed, 1 failed.",
        [("test", "test/a_test.dart: ends: Expected: <2> Actual: <3>")],
    ),
    "testthat": (
        "── Error ('test-tax.R:4:3'): adds tax ─────\nError in `rate()`: no rate\n"
        "[ FAIL 1 | WARN 0 | SKIP 0 | PASS 4 ]\nError:\n! Test failures.\nExecution halted",
        [("test", "test-tax.R > adds tax: Error in `rate()`: no rate")],
    ),
    "Helm": (
        "[ERROR] templates/: shop/templates/job.yaml:3:9\n  executing it:\n    no value for image\n\n"
        "[ERROR] Chart.yaml: version is required\nError: 1 chart(s) linted, 1 chart(s) failed",
        [("lint", "shop/templates/job.yaml:3:9: executing it: no value"), ("lint", "Chart.yaml: version is required")],
    ),
    "SpotBugs": (
        "M P UrF: Unread field: com.shop.Cart.tax  At Cart.java:[line 17]\n"
        "[ERROR] High: Null pointer dereference in total() [Till] Dereferenced at Till.java:[line 4] NP_ALWAYS_NULL",
        [("lint", "com/shop/Cart.java:17: Unread field"), ("lint", "Till.java:4: Null pointer dereference")],
    ),
    "RAT": (
        "[WARNING] Files with unapproved licenses:\n  src/Cart.java\n\n !????? src/Till.java",
        [("lint", "src/Cart.java: has no approved license"), ("lint", "src/Till.java: has no")],
    ),
    "Checkstyle in Maven": (
        "[ERROR] src/Cart.java:[4,8] (imports) UnusedImports: Unused import - java.io.File.",
        [("lint", "src/Cart.java:4:8: (imports) UnusedImports")],
    ),
    "Vitest's annotations": (
        " FAIL  a.test.ts > adds\nAssertionError: expected 1 to be 2\n ❯ a.test.ts:3:1\n\n Test Files  1 failed (1)\n"
        "      Tests  1 failed (1)\n\n##[error]AssertionError: expected 1 to be 2\n ❯ a.test.ts:3:1",
        [("test", "a.test.ts > adds")],
    ),
    "XCTest": ("/src/T.swift:9: error: CartTests.testTotal : XCTAssertTrue failed", [("test", "testTotal: XCT")]),
    "ShellCheck": ("In run.sh line 3:\necho $a\n     ^-- SC2086 (info): Quote this.", [("lint", "run.sh:3: SC2086")]),
    "a formatter's diff": (
        "--- a/cart.go\n+++ b/cart.go\n@@ -1 +1 @@\n-a:=1\n+a := 1\n--- a/tax.go\n+++ b/tax.go\n@@ -1 +1 @@\n-b\n+c",
        [("lint", "cart.go: differs"), ("lint", "tax.go: differs")],
    ),
    "an image that does not exist": (
        "docker: Error response from daemon: manifest for shop:9 not found: manifest unknown",
        [("build", "shop:9")],
    ),
    "a Dockerfile's missing file": (
        'ERROR: failed to solve: failed to compute cache key: "/tax": not found',
        [("build", '"/tax": not found')],
    ),
}


@pytest.mark.parametrize(("output", "expected"), CASES.values(), ids=CASES)
def test_failures(output, expected):
    reading = reading_of(output)
    assert [failure.kind for failure in reading.failures] == [kind for kind, _ in expected]
    for failure, (_, words) in zip(reading.failures, expected, strict=True):
        assert words in failure.headline
        assert failure.signature
    assert reading.gap is None
