"""Maven's account of a failed build, in written samples."""

import pytest

from drci.model.failure import groups_of
from tests.logs.builders import headlines, kinds, reading_of, signatures

HELP = """[ERROR]
[ERROR] To see the full stack trace of the errors, re-run Maven with the -e switch.
[ERROR] After correcting the problems, you can resume the build with the command
[ERROR]   mvn <goals> -rf :cart"""
FAILED_TEST = """[ERROR] Tests run: 1, Failures: 1, Errors: 0, Time elapsed: 0.1 s <<< FAILURE! -- in shop.CartTest
[ERROR] shop.CartTest.total -- Time elapsed: 0.1 s <<< FAILURE!
{}
\tat shop.CartTest.total(CartTest.java:9)

[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0"""
TRANSFER = "Could not transfer artifact {} from/to central (https://repo.example.org/maven2): {}"
NOT_FOUND = "Could not find artifact {} in other (https://other.example.org/)"


def build(output, account):
    return f"""[INFO] Scanning for projects...
[INFO] --- yarn:1.0:run (page) @ web ---
[ERROR] yarn: the terminal has no colours
[INFO] --- tool:1.0:run (work) @ cart ---
{output}
[INFO] BUILD FAILURE
[ERROR] Failed to execute goal shop:tool:1.0:run (work) on project cart: {account} -> [Help 1]
{HELP}"""


def classes(*names, hung):
    ended = "\n[INFO] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 1 s -- in {}".format
    lines = [f"[INFO] Running {name}{'' if name in hung else ended(name)}" for name in names]
    return "\n".join([*lines, "[INFO] Results:", "[INFO] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0"])


def download(*causes):
    return reading_of(build("", "\n[ERROR] \t".join(["Could not resolve dependencies for project cart", *causes])))


def test_what_other_goals_print_and_the_closing_advice_are_no_errors():
    account = "\n[ERROR] See /src/target/surefire-reports for the individual test results.\n[ERROR]"
    reading = reading_of(build(FAILED_TEST.format("java.lang.AssertionError: no tax"), account))
    assert headlines(reading) == ["shop.CartTest.total: java.lang.AssertionError: no tax"]
    assert (reading.stray_errors, reading.gap, reading.cut_short) == ((), None, False)


def test_a_program_that_a_goal_ran_is_known_by_its_own_errors():
    def log(error):
        return build(f"[INFO] error: {error}", "Command execution failed.: Process exited with an error: 1")

    assert "no page" in headlines(reading_of(log("no page")))[0]
    assert signatures(log("no page")) != signatures(log("no style"))


@pytest.mark.parametrize(("hung", "cut_short"), [("shop.CartTest", False), ("shop.TillTest", True)])
def test_a_forks_time_limit_fails_the_class_that_never_ended(hung, cut_short):
    output = classes("shop.CartTest", "shop.TillTest", hung=[hung])
    reading = reading_of(build(output, "There was a timeout in the fork"))
    assert [(failure.kind, failure.test) for failure in reading.failures] == [("timeout", hung)]
    assert hung in groups_of(f"{hung}.total")
    assert reading.cut_short == cut_short


def test_every_crashed_class_is_a_failure():
    died = "\n[ERROR] The forked VM terminated without properly saying goodbye.\n[ERROR] Crashed tests:\n[ERROR] {}"
    account = died.format("a.One\n[ERROR] a.Two") + died.format("a.Three") + "\n[ERROR] \tat a.Fork.run(Fork.java:1)"
    assert [failure.test for failure in reading_of(build("", account)).failures] == ["a.One", "a.Two", "a.Three"]


def test_what_a_passing_test_prints_in_a_quiet_build_is_no_failure():
    printed = "Cart.java:3: error: cannot find symbol\njava.lang.OutOfMemoryError: Java heap space\n"
    reading = reading_of(printed + FAILED_TEST.format("java.lang.AssertionError: no tax"))
    assert [failure.test for failure in reading.failures] == ["shop.CartTest.total"]
    assert not reading.cut_short


def test_a_dump_of_threads_is_no_part_of_the_error():
    waited = 'java.util.concurrent.TimeoutException: no leader\n\n"{}" daemon prio=5 tid=9 runnable'.format
    assert signatures(FAILED_TEST.format(waited("reaper"))) == signatures(FAILED_TEST.format(waited("timer")))


def test_an_outage_is_one_failure_whichever_download_it_stops():
    reset = download(TRANSFER.format("a:tax:jar:1", "Connection reset"), NOT_FOUND.format("a:tax:jar:1"))
    refused = download(TRANSFER.format("b:till:pom:2", "status code: 502"))
    assert kinds(reset) == kinds(refused) == ["infra"]
    assert reset.failures[0].signature == refused.failures[0].signature
    assert reset.failures[0].in_setup


@pytest.mark.parametrize("beside", [[], [TRANSFER.format("a:tax:jar:1", "Connection reset")]])
def test_a_version_that_does_not_exist_is_no_outage(beside):
    [failure] = download(NOT_FOUND.format("b:till:jar:99"), *beside).failures
    assert (failure.kind, failure.in_setup) == ("build", False)


def test_downloads_that_fail_without_a_reason_share_their_error():
    [one], [other] = (download(f"Failed to read artifact descriptor for a:{name}:jar:1").failures for name in "bc")
    assert (one.kind, one.in_setup) == ("build", True)
    assert one.signature != other.signature
    assert one.error_signature == other.error_signature


def test_a_headline_does_not_repeat_itself():
    cause = "Plugin shop:tool:1.0 has no such parameter"
    [headline] = headlines(reading_of(build("", f"Execution work of goal shop:tool:run failed: {cause}: {cause}: tax")))
    assert headline.endswith(f"on project cart: {cause}: tax")
