"""`reports/` holds the log and the report of one run of each real tool. Surefire's and Gradle's reports are written."""

import io
import zipfile
from pathlib import Path

import pytest

from drci.logs import junit, read_report, with_reports
from drci.model.errors import DrciError
from drci.model.failure import Failure, Kind, Reading
from tests.logs.builders import headlines, read_steps, reading_of, step
from tests.logs.test_real_output import read_fixture

REPORTS = Path(__file__).parent / "reports"
# How many tests failed, ran, were skipped, and passed on a retry.
COUNTS = {
    "pytest": (2, 4, 1, 1),
    "jest": (2, 3, 1, 0),
    "vitest": (2, 3, 1, 0),
    "nextest": (2, 4, 0, 1),
    "gotestsum": (2, 5, 1, 1),
}
TRACE = (
    "org.opentest4j.AssertionFailedError: expected: &lt;4&gt; but was: &lt;3&gt;\n\tat shop.CartTest.total(C.java:3)"
)
SUREFIRE = f"""<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" name="shop.CartTest"
  xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd">
  <testcase name="total" classname="shop.CartTest"><failure type="x">{TRACE}</failure></testcase>
  <testcase name="shaky" classname="shop.CartTest">
    <flakyFailure message="slow"><stackTrace>java.lang.AssertionError: slow</stackTrace></flakyFailure>
  </testcase>
</testsuite>""".encode()
GRADLE = f"""<testsuite name="shop.CartTest" timestamp="2026-01-02T03:04:05" hostname="runner"><properties/>
  <testcase name="total()" classname="shop.CartTest"><failure type="x">{TRACE}</failure></testcase>
  <testcase name="shaky()" classname="shop.CartTest"><failure>java.lang.AssertionError: slow</failure></testcase>
  <testcase name="shaky()" classname="shop.CartTest"/>
</testsuite>""".encode()
QUIET_GRADLE = """
    9 tests completed, {} failed
    * What went wrong:
    Execution failed for task ':test'.
    > There were failing tests. See the report at: index.html
    * Try:"""


def both(tool):
    log = read_steps(step("Starting\n" + (REPORTS / f"{tool}.log").read_text(encoding="utf-8")), roster=True)
    return log, read_report((REPORTS / f"{tool}.xml").read_bytes())


def identities(reading):
    return {(failure.test, failure.coarse_signature) for failure in reading.failures}


def report_of(*cases):
    return read_report(f"<testsuite>{''.join(cases)}</testsuite>".encode())


def failing(name, owner=""):
    return f'<testcase classname="{owner}" name="{name}"><failure message="Boom"/></testcase>'


def zipped(**files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(f"{name}.xml", content)
    return data.getvalue()


@pytest.mark.parametrize("tool", COUNTS)
def test_a_real_report(tool):
    log, report = both(tool)
    assert tuple(map(len, (report.failures, report.tests, report.skipped_tests, report.retried))) == COUNTS[tool]
    assert {each.error_signature for each in report.failures} == {each.error_signature for each in log.failures}
    assert len(log.retried) == len(report.retried)


@pytest.mark.parametrize("tool", ["pytest", "vitest", "nextest"])
def test_a_failure_is_the_same_from_the_log_and_from_the_report(tool):
    log, report = both(tool)
    assert {each.signature for each in report.failures} == {each.signature for each in log.failures}
    assert (report.tests, report.skipped_tests) == (log.tests, log.skipped_tests)


@pytest.mark.parametrize("tool", COUNTS)
def test_a_report_repeats_no_failure_of_the_log(tool):
    log, report = both(tool)
    merged = with_reports(log, [report])
    assert (merged.failures, merged.retried) == (log.failures, log.retried)
    assert len(merged.tests) == COUNTS[tool][1]
    assert tool != "gotestsum" or "cart.TestEmpty" in merged.tests


@pytest.mark.parametrize(("xml", "log"), [(SUREFIRE, "maven"), (GRADLE, "gradle-full")], ids=["Surefire", "Gradle"])
def test_the_jvms_reports(xml, log):
    report = read_report(xml)
    assert len(report.failures) == len(report.retried) == 1
    assert identities(report) < identities(read_fixture(log))


def test_a_namesake_that_passed_hides_no_failure():
    assert headlines(report_of(failing("a"), '<testcase name="a"/>')) == ["a: Boom"]


def test_a_report_takes_the_place_of_a_guess():
    log = reading_of("Some tests did not pass; see the report", script="./ci.sh")
    merged = with_reports(log, [report_of(failing("a"), failing("b"))])
    assert headlines(merged) == ["a: Boom", "b: Boom"]
    assert (merged.cut_short, merged.stray_errors, merged.failures[0].command) == (False, (), "./ci.sh")


def test_a_guess_at_another_error_is_not_lost():
    merged = with_reports(reading_of("error: no licence"), [report_of(failing("a"))])
    assert [stray.text for stray in merged.stray_errors] == ["error: no licence"]


def test_a_report_without_failures_explains_nothing():
    log = reading_of("error: no licence")
    assert with_reports(log, [report_of('<testcase name="a"/>')]).failures == log.failures


@pytest.mark.parametrize(("count", "gap"), [(1, False), (2, True)])
def test_a_report_closes_a_gap_only_if_it_has_as_many_failures(count, gap):
    log = reading_of(QUIET_GRADLE.format(count))
    merged = with_reports(log, [read_report(GRADLE)])
    assert log.gap and bool(merged.gap) == gap
    assert [failure.test for failure in merged.failures] == ["CartTest > total()"]


def test_namesakes_are_not_merged_into_the_logs_one_test():
    merged = with_reports(reading_of("not ok 1 - total"), [report_of(failing("total", "a"), failing("total", "b"))])
    assert {"a.total", "b.total"} <= {failure.test for failure in merged.failures}


def test_a_job_that_passed_gains_a_roster_but_no_failure():
    merged = with_reports(Reading(), [report_of(failing("a"))])
    assert (merged.failures, merged.tests) == ((), {"a"})


def test_a_zip_with_other_files():
    assert read_report(zipped(coverage="<coverage/>")) is None
    report = read_report(zipped(a=SUREFIRE, b=GRADLE, coverage="<coverage/>", cut=GRADLE[:-30]))
    assert len(report.failures) == 2
    assert "cut.xml" in report.gap


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'<!DOCTYPE a [<!ENTITY b "c">]><testsuite name="&b;"/>', "safely"),
        (b"<testsuite>" * 100, "nested"),
        (b"<testsuite>" + b" " * 5000, "over"),
        (zipped(a=b" " * 20_000), "over"),
        (zipped(a=GRADLE)[:-9], "broken zip"),
    ],
    ids=["entities", "nesting", "size", "unpacked size", "a cut zip"],
)
def test_refusals(data, cause, monkeypatch):
    monkeypatch.setattr(junit, "MAX_REPORT", 4000)
    monkeypatch.setattr(junit, "MAX_UNPACKED", 10_000)
    with pytest.raises(DrciError, match=cause):
        read_report(data)


@pytest.mark.parametrize("attribute", ['status="disabled"', 'status="notrun"', 'status="run" result="skipped"'])
def test_a_case_may_say_in_an_attribute_that_it_did_not_run(attribute):
    report = report_of(f'<testcase name="a" {attribute}/>', '<testcase name="b" status="run"/>')
    assert (report.tests, report.skipped_tests) == ({"b"}, {"a"})


@pytest.mark.parametrize("owner", ["", "test"])
def test_namesakes_without_a_class_are_told_apart_by_their_suites(owner):
    report = report_of(
        f'<testsuite name="cart"><testsuite name="new">{failing("works", owner)}</testsuite></testsuite>',
        f'<testsuite name="till"><testsuite name="new">{failing("works", owner)}</testsuite></testsuite>',
        f'<testsuite name="tax"><testcase classname="{owner}" name="works"><skipped/></testcase></testsuite>',
    )
    assert headlines(report) == ["cart.new.works: Boom", "till.new.works: Boom"]
    assert report.skipped_tests == {"tax.works"}


@pytest.mark.parametrize(("in_setup", "gap"), [(True, None), (False, "gone")])
def test_a_missing_report_hides_nothing_where_the_job_failed_in_setting_up(in_setup, gap):
    log = Reading((Failure(Kind.UNKNOWN, "cannot start the cluster", "sig", in_setup=in_setup),))
    assert with_reports(log, [Reading(gap="gone")]).gap == gap
