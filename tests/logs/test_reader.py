import itertools
import tracemalloc

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from drci.logs import against_green, check_pattern, read, version, with_annotations
from drci.logs.failures import MAX_FAILURES
from drci.logs.stream import BLOCK, RUN
from drci.logs.text import UNINDENTED, Buffer, Region
from drci.model.failure import HEADLINE_LIMIT, Checkout, Kind, Reading, UserRule
from tests.logs.builders import CANCELLED, EXIT, headlines, kinds, read_steps, reading_of, stamped, step
from tests.logs.test_real_output import FIXTURES

FAILED = "FAILED a.py::test_b - KeyError: 'price'"
HEADLINE = "a.py::test_b: KeyError: 'price'"
TIME_LIMIT = "The job has exceeded the maximum execution time of 1h0m0s"
LOST = "The self-hosted runner: gpu-1 lost communication with the server."


def test_only_failed_steps_count():
    noisy = step("cart.c:1:1: error: tolerated\n##[error]marked by a problem matcher", end="")
    echoed = step(FAILED, script="echo 'tax.c:1:1: error: quoted'")
    reading = read_steps(noisy, echoed, "Post job cleanup.\n##[error]Error: could not save the cache\n")
    assert headlines(reading) == [HEADLINE]
    assert reading.failures[0].line == 12
    assert FAILED in reading.failures[0].excerpt


def test_the_first_failures_keep_an_excerpt():
    lines = [f"cart{number}.c:1:1: error: bad" for number in range(60)]
    failures = reading_of("\n".join(lines)).failures
    assert failures[10].excerpt == lines[10]
    assert [bool(failure.excerpt) for failure in failures] == [True] * 50 + [False] * 10


def test_a_marker_counts_only_at_the_start_of_a_line():
    reading = reading_of(f"{FAILED}\nsaw ##[group]Run x\nx\n##[endgroup]\nafter Post job cleanup.")
    assert headlines(reading) == [HEADLINE]


def test_a_scripts_own_group_is_no_step():
    assert headlines(reading_of(f"##[group]Run the tests\n{FAILED}\n##[endgroup]")) == [HEADLINE]


@pytest.mark.parametrize("lines_before", range(RUN // 100 - 3, RUN // 100 + 2))
def test_an_echoed_script_may_lie_anywhere_in_the_stream(lines_before):
    passed = step("\n".join(["x" * 70] * lines_before), end="")
    script = "true\ntrue\ntrue\ntax.c:1:1: error: quoted"
    echoed = f"##[group]Run true\n{script}\nshell: bash\n##[endgroup]\n{FAILED}\n{EXIT}"
    assert headlines(read_steps(passed, echoed)) == [HEADLINE]


def test_a_log_without_timestamps_reads_alike():
    log = step("Using tax 1.2\ncart.c:1:1: error: tolerated", end="") + step(FAILED)
    assert read([log.encode()]) == read_steps(log)


def test_a_marker_in_the_middle_of_a_line_is_text():
    assert headlines(read_steps(step(f"tax.c:1:1: error: no\nFIZZ {EXIT}", end=""), step(FAILED))) == [HEADLINE]


def test_a_mention_yields_only_to_a_report_of_that_test():
    output = "a.py::total FAILED\n=== FAILURES ===\n___ sub_total ___\nE   Boom\n=== 2 failed in 1.0s ==="
    assert {failure.test for failure in reading_of(output).failures} == {"a.py::total", "sub_total"}


def test_a_wrapper_is_no_failure():
    wrapper = 'Traceback (most recent call last):\n  File "a.py", line 1\nRuntimeError: Command x exited with code 2'
    assert headlines(reading_of(f"{FAILED}\n{wrapper}\nmake: *** [ci] Error 1")) == [HEADLINE]


def test_a_later_error_is_a_failure_too():
    assert kinds(reading_of(f"{FAILED}\nValueError: the docs do not build")) == [Kind.TEST, Kind.ERROR]


def test_a_survived_error_does_not_hide_the_last_one():
    reading = reading_of("probe.c:1:1: error: no zip\nSuccessfully installed tax-1.0\nerror: no licence")
    assert headlines(reading)[0] == "error: no licence"


def test_a_pass_counts_only_after_a_retry():
    other = "FAILED a.py::test_c - Boom"
    assert len(reading_of(f"{FAILED}\n{other}\nRetrying\na.py::test_b PASSED").failures) == 1
    assert len(reading_of(f"{FAILED}\n{other}\npy312: commands\na.py::test_b PASSED").failures) == 2


def test_an_earlier_attempt_does_not_count():
    output = f"FAILED a.py::test_c - Boom\n##[warning]Attempt 1 failed. Reason: exit code 1\n{FAILED}"
    assert headlines(reading_of(output)) == [HEADLINE]


def test_an_exit_code_alone_has_no_signature():
    (failure,) = reading_of("").failures
    assert (failure.kind, failure.signature) == (Kind.UNKNOWN, None)


@pytest.mark.parametrize("script", ['[[ "failure" == "success" ]]', "re-actors/alls-green@v1"])
def test_gate(script):
    assert kinds(reading_of("", script=script)) == [Kind.GATE]


def test_a_script_that_does_work_is_no_gate():
    assert kinds(reading_of("", script='[ "$(./check)" = success ]')) == [Kind.UNKNOWN]


def test_a_count_that_is_off_leaves_a_gap():
    assert "counts 3 failed" in reading_of(f"{FAILED}\n=== 3 failed in 1.0s ===").gap


def test_past_the_limit_one_failure_stands_for_the_rest():
    def coarse(numbers):
        reading = reading_of("\n".join(f"FAILED a.py::test_b[{n}] - Boom" for n in numbers))
        assert (len(reading.failures), reading.gap) == (MAX_FAILURES, None)
        return {failure.coarse_signature for failure in reading.failures}

    many = range(MAX_FAILURES + 200)
    assert coarse(many) == coarse(reversed(many))
    assert coarse([*many[1:], -1]) - coarse(many)


def test_rules_give_up_on_a_step_that_is_too_costly_to_search():
    assert "too many errors" in reading_of("  ● no test\n" * 20_000).gap


def test_many_short_searches_use_up_the_effort_too():
    buffer = Buffer(b"\nx" * 10_000, 10_000)
    before = buffer.effort
    assert len(list(Region(buffer, 0, len(buffer.text)).find_all(UNINDENTED))) == 10_000
    assert before - buffer.effort > 50 * len(buffer.text)


def test_a_green_log():
    head, trunk = "a" * 40, "b" * 40
    output = f"""
        HEAD is now at 1234567 Merge {head} into {trunk}
        HEAD is now at 7654321 A submodule
        Successfully installed Typing_Extensions-4.1 tax-1.0
        go: downloading example.com/zip v1.2.0
           Compiling serde v1.0.9
         + torch==2.1.0
        """
    reading = read_steps(step(output, end=""), passed=True)
    assert reading.failures == ()
    assert reading.checkout == Checkout(head, trunk)
    versions = {"typing-extensions": "4.1", "tax": "1.0", "example.com/zip": "v1.2.0", "serde": "v1.0.9"}
    assert dict(reading.packages) == versions | {"torch": "2.1.0"}


@pytest.mark.parametrize(
    "line",
    [
        "go: downloading tax 1.2",
        "Setting up tax:amd64 (1.2) ...",
        "Installing tax 1.2 with native extensions",
        "Using tax 1.2",
        "+ tax 1.2",
        " + tax==1.2",
        "  - Installing tax (1.2)",
        "  • Installing tax (1.2)",
        "  + tax     1.2  py_0  main",
        "  tax     main/noarch::tax-1.2-py_0",
        "Downloaded from main: https://registry.example/tax/1.2/tax-1.2.jar (3 kB)",
        "[INFO] Downloaded from main: https://registry.example/tax/1.2/tax-1.2.jar (3 kB)",
        "    Checking tax 1.2",
        "  Successfully installed tax-1.2",
        "\x1b[1A\x1b[2KSuccessfully installed tax-1.2",
        "\x1b[1m\x1b[32m   Compiling\x1b[0m tax 1.2",
        " \x1b[32m+\x1b[39m \x1b[1mtax\x1b[0m\x1b[2m==1.2\x1b[0m",
        "#7 12.3 Setting up tax (1.2) ...",
        "Tax==1.2",
        "py3.11: shop @ file:///src/shop-2,tax==1.2",
        "py311 installed: tax==1.2,shop @ file:///src",
        "│   └── tax v1.2",
        "Package Version\n------- -------\nTax     1.2",
        "# Name   Version   Build  Channel\ntax   1.2   py_0   main",
    ],
)
def test_an_installers_line_is_found_alone(line):
    assert reading_of(f"Working\n{line}").packages == (("tax", "1.2"),)


def test_toxs_list_and_pytests_banner():
    """As tox 4 prints them in CI, in colour."""
    output = """
        \x1b[1m\x1b[35mpy:\x1b[0m\x1b[36m Pygments==2.21.1,pytest-timeout==2.4.0,typing_extensions==4.16.0\x1b[0m
        platform linux -- Python 3.11.7, pytest-9.2.0, pluggy-1.7.0 -- /opt/py-3/bin/python
        """
    from_tox = {"pygments": "2.21.1", "pytest-timeout": "2.4.0", "typing-extensions": "4.16.0"}
    assert dict(reading_of(output).packages) == from_tox | {"python": "3.11.7", "pytest": "9.2.0", "pluggy": "1.7.0"}


@pytest.mark.parametrize(
    ("banner", "tool"),
    [
        (" RUN  v1.2.3 /src", "vitest"),
        ("\x1b[01mRunning Sphinx v1.2.3\x1b[39;49;00m", "sphinx"),
        ("PHPUnit 1.2.3 by its authors", "phpunit"),
        ("Welcome to Gradle 1.2.3!", "gradle"),
        ("Apache Maven 1.2.3 (abc)", "maven"),
        ("   ▲ Next.js 1.2.3", "next"),
    ],
)
def test_a_tools_banner_gives_its_version(banner, tool):
    assert reading_of(f"Working\n{banner}").packages == ((tool, "1.2.3"),)


@pytest.mark.parametrize(
    "line", ["loss   0.53", "assert: total==3", "ERROR: tax==1.2 is not available", "n==3", "RUN 1.2"]
)
def test_other_numbers_are_no_versions(line):
    assert reading_of(f"Using tax 1.2\n{line}").packages == (("tax", "1.2"),)


def test_a_long_table_of_packages_is_read_whole():
    rows = "".join(f"lib{n}   1.{n}\n" for n in range(600))
    assert len(reading_of(f"Package  Version\n-------- -------\n{rows}").packages) == 600


def test_a_long_list_of_packages_is_read_whole():
    reading = reading_of("\n".join(f"Using gem{n} 1.{n}" for n in range(1000)))
    assert dict(reading.packages) == {f"gem{n}": f"1.{n}" for n in range(1000)}


def test_go_downloading_is_routine_but_a_failed_download_is_not():
    failed = "go: download go1.99 for linux/amd64: toolchain not available"
    [failure] = reading_of(f"go: downloading go1.99 (linux/amd64)\n{failed}").failures
    assert (failure.rule, failure.message) == ("go-modules", failed)


def test_a_bare_checkout():
    assert reading_of("HEAD is now at 1234567 Merge the carts").checkout == Checkout("1234567")


def test_the_green_log_picks_among_guesses():
    green = read_steps(step("error: no mirror after 12s", end=""), passed=True)
    reading = reading_of("error: no mirror after 7s\nThe title is missing")
    (better,) = against_green(reading, green).failures
    assert headlines(reading) == ["error: no mirror after 7s"]
    assert (better.headline, better.signature) == ("The title is missing", reading.failures[0].signature)


@pytest.mark.parametrize(
    ("output", "running"),
    [
        ("a.py::test_b PASSED\na.py::test_c[1 2] ", "a.py::test_c[1 2]"),
        ("a.py::test_b \na.py::test_c \n[gw1] [ 50%] PASSED a.py::test_c ", "a.py::test_b"),
        ("=== RUN   TestA\n=== RUN   TestB\n--- PASS: TestB (0.00s)", "TestA"),
        ("test a ... ok\ntest b has been running for over 60 seconds", "b"),
        ("[INFO] Running shop.CartTest", "shop.CartTest"),
        ("[ RUN      ] Cart.Tax", "Cart.Tax"),
        ("Linking the shop", "step `make ci`, last line `Linking the shop`"),
    ],
)
def test_a_time_limit_is_named_after_what_was_running(output, running):
    cancelled = reading_of(output, end=CANCELLED)
    assert [(failure.kind, failure.signature) for failure in cancelled.failures] == [(Kind.UNKNOWN, None)]
    assert cancelled.running == running
    (failure,) = with_annotations(cancelled, [TIME_LIMIT]).failures
    assert failure.kind is Kind.TIMEOUT
    assert running in failure.headline
    assert failure.signature


def test_a_time_limit_keeps_earlier_failures():
    assert kinds(with_annotations(reading_of(FAILED, end=CANCELLED), [TIME_LIMIT])) == [Kind.TEST, Kind.TIMEOUT]


def test_annotations_without_a_log():
    missing = Reading(gap="the log is missing")
    lost = with_annotations(missing, [LOST])
    assert (kinds(lost), headlines(lost), lost.gap, lost.cut_short) == ([Kind.INFRA], [LOST], None, True)
    assert with_annotations(missing, [TIME_LIMIT]).failures[0].signature is None
    assert with_annotations(missing, ["Process completed with exit code 1."]) == missing
    assert with_annotations(missing, ["The run was canceled by @contributor."]).cancelled_on_purpose


def test_a_lost_runner_replaces_the_guess_about_a_log_that_breaks_off():
    assert kinds(with_annotations(reading_of("error: slow mirror", end=""), [LOST])) == [Kind.INFRA]


def test_user_rules_come_first():
    rules = [UserRule("shop", r"^FAILED \S+::(?P<test>\w+) - (?P<message>\pL+)", Kind.CRASH)]
    (failure,) = read_steps(step(FAILED), rules=rules).failures
    assert (failure.rule, failure.kind, failure.headline) == ("shop", Kind.CRASH, "test_b: KeyError")
    assert version(rules) != version()


@pytest.mark.parametrize("pattern", ["(", r"(?<=a)b", "a*"])
def test_a_bad_pattern_is_refused_quietly(pattern, capfd):
    with pytest.raises(ValueError, match=r"^.+$"):
        check_pattern(pattern)
    assert capfd.readouterr().err == ""


def test_boms_colours_crlf_and_invalid_bytes():
    log = stamped(step(f"odd BYTES\n\x1b[1;31m{FAILED}\x1b[0m\x1b[K")).replace(b"BYTES", b"\xff\xfe\x00")
    log = log.replace(b"\n", b"\r\n").replace(b"2026", b"\xef\xbb\xbf2026")
    assert headlines(read(bytes([byte]) for byte in log)) == [HEADLINE]


def test_failures_all_through_a_long_step():
    filler = stamped("x" * 970) * (BLOCK // 1000)
    parts = [part for n in range(4) for part in (stamped(f"FAILED a.py::test_{n} - Boom"), filler)]
    reading = read([*parts, stamped(EXIT)])
    assert [failure.line for failure in reading.failures] == [1 + n * (1 + BLOCK // 1000) for n in range(4)]


def test_a_huge_line_is_cut_in_bounded_memory():
    tracemalloc.start()
    reading = read(itertools.chain(itertools.repeat(b"x" * 1_000_000, 100), [b"\n", stamped(step(FAILED))]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert headlines(reading) == [HEADLINE]
    assert "1 line(s) over 4 MB" in reading.skipped
    assert peak < 50_000_000


LINES = sorted({line for path in FIXTURES.iterdir() for line in path.read_bytes().splitlines()})


@settings(deadline=None, max_examples=60)
@given(st.lists(st.sampled_from(LINES) | st.binary(max_size=20), max_size=40))
@example(["  ● Test suite failed to run".encode()])
def test_any_log_has_printable_headlines(lines):
    failures = read([b"\n".join(lines)]).failures
    assert failures
    for failure in failures:
        assert 0 < len(failure.headline) <= HEADLINE_LIMIT
        assert min(failure.headline) >= " "


RANDOM = "a1B2" * 9


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (f"ghp_{RANDOM}", "***"),
        (f"github_pat_{RANDOM}_{RANDOM}", "***"),
        (f"hf_{RANDOM}", "***"),
        (f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}", "***"),
        (f"https://bot:{RANDOM}@git.example/a", "https://bot:***@git.example/a"),
        (f"https://bot:p@{RANDOM}@git.example/a", "https://bot:***@git.example/a"),
        (f"sk-proj-{RANDOM}", "***"),
        (f"sk_live_{RANDOM[:24]}", "***"),
        (f"AWS_SECRET_ACCESS_KEY={RANDOM}/+ab", "AWS_SECRET_ACCESS_KEY=***"),
        ("{'db_password': 'a1B2', 'key': 'price'}", "{'db_password': '***', 'key': 'price'}"),
        ("login --token a1B2 failed", "login --token *** failed"),
        ("unlock --passphrase hunter2 failed", "unlock --passphrase *** failed"),
        (f"url=/a?apiKey={RANDOM}&b=1", "url=/a?apiKey=***&b=1"),
        ("bad password: too short, missing key: price", "bad password: too short, missing key: price"),
        (f"Authorization: Bearer {RANDOM}", "Authorization: Bearer ***"),
        (
            "ssh://git@git.example:22/a ghs_count hf_hub_download",
            "ssh://git@git.example:22/a ghs_count hf_hub_download",
        ),
    ],
)
def test_credentials_are_hidden(written, shown):
    assert headlines(reading_of(f"FAILED a.py::test_b - OSError: {written}")) == [f"a.py::test_b: OSError: {shown}"]
    for output in (f"FAILED a.py::test_b[{written}] - OSError", f"oops: cannot use {written}"):
        assert "a1B2" not in repr(reading_of(output))
