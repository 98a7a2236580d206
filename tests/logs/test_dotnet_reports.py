"""TRX and NUnit reports. `reports/nunit2.xml` is NUnit 2.6's own, trimmed; the others are written."""

import io
import zipfile
from pathlib import Path

import pytest

from drci.logs import read_report, with_reports
from drci.logs.saved import readings
from drci.model.failure import Kind, Place
from tests.logs.builders import headlines, kinds, read_steps, reading_of, step

NUNIT_2 = (Path(__file__).parent / "reports" / "nunit2.xml").read_bytes()
NUNIT_3 = b"""<test-run result="Failed"><test-suite fullname="Shop.dll" result="Failed" site="Child">
  <failure><message>One or more child tests had errors</message></failure>
  <test-case fullname="Shop.Cart.IsEmpty" name="IsEmpty" result="Passed"/>
  <test-case fullname="Shop.Cart.Tax" name="Tax" result="Skipped" label="Ignored"/>
  <test-case fullname="Shop.Cart.Total" name="Total" result="Failed">
    <failure><message>Expected: 4</message>
      <stack-trace>at Shop.Cart.Total() in /src/Cart.cs:line 9</stack-trace></failure>
  </test-case>
  <test-suite fullname="Shop.Store" result="Failed" site="SetUp"><failure><message>no store</message></failure>
    <test-case fullname="Shop.Store.Sells" result="Failed" site="Parent">
      <failure><message>OneTimeSetUp: no store</message></failure>
    </test-case>
  </test-suite>
  <test-suite fullname="Shop.Till" result="Failed" site="TearDown"><failure><message>TearDown : open</message></failure>
    <test-case fullname="Shop.Till.Rings" result="Passed"/>
  </test-suite>
</test-suite></test-run>"""


def result(name, outcome, owner="", message="", inner=""):
    error = f"<Message>{message}</Message><StackTrace>   at {name}() in C:\\src\\Cart.cs:line 7</StackTrace>"
    body = f"<Output><ErrorInfo>{error}</ErrorInfo></Output>" * bool(message)
    body += f"<InnerResults>{inner}</InnerResults>" * bool(inner)
    return f'<UnitTestResult testId="{owner}" testName="{name}" outcome="{outcome}">{body}</UnitTestResult>'


def trx(*results, summary=""):
    tests = "".join(
        f'<UnitTest id="{owner}"><TestMethod className="Shop.{owner}, Shop, Version=1.0"/></UnitTest>'
        for owner in ("Cart", "Till")
    )
    return f"""<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010">
      <Results>{"".join(results)}</Results><TestDefinitions>{tests}</TestDefinitions>
      <ResultSummary><RunInfos>{summary}</RunInfos></ResultSummary></TestRun>""".encode()


TRX = trx(
    result("Total", "Failed", "Cart", "Assert.AreEqual failed."),
    result("Total", "Passed", "Till"),
    result("Shop.Till.Rings", "Timeout", "Till"),
    result("Tax", "NotExecuted", "Cart"),
)


def test_trx():
    report = read_report(TRX)
    assert headlines(report) == ["Shop.Cart.Total: Assert.AreEqual failed.", "Shop.Till.Rings: Timeout"]
    assert kinds(report) == [Kind.TEST, Kind.TIMEOUT]
    assert report.tests == {"Shop.Cart.Total", "Shop.Till.Total", "Shop.Till.Rings"}
    assert report.skipped_tests == {"Shop.Cart.Tax"}
    assert report.failures[0].command == "dotnet test --filter 'FullyQualifiedName~Shop.Cart.Total'"
    assert report.failures[0].places == (Place("C:/src/Cart.cs", 7),)


def test_only_the_failed_rows_of_a_test_with_parameters_are_failures():
    rows = result("Size (1)", "Passed", "Cart") + result("Size (2)", "Failed", "Cart", "No")
    assert headlines(read_report(trx(result("Size", "Failed", "Cart", inner=rows)))) == ["Shop.Cart.Size (2): No"]


def test_an_aborted_run_is_cut_short():
    text = "The active test run was aborted. Reason: Test host process crashed"
    report = read_report(trx(result("Total", "Passed", "Cart"), summary=f"<RunInfo><Text>{text}</Text></RunInfo>"))
    assert (headlines(report), kinds(report), report.cut_short) == ([text], [Kind.CRASH], True)
    assert report.tests == {"Shop.Cart.Total"}


def test_nunit_2():
    report = read_report(NUNIT_2)
    assert headlines(report) == [
        "Shop.CartTests.Price: System.InvalidOperationException : no price",
        "Shop.CartTests.Size(2): Expected: 1 But was: 2",
        "Shop.CartTests.Total: Expected: 4 But was: 3",
        "Shop.StoreTests.Sells: TestFixtureSetUp failed in StoreTests",
        "StoreTests: SetUp : System.IO.IOException : no store",
    ]
    assert report.skipped_tests == {"Shop.CartTests.Tax", "Shop.CartTests.Unsure"}
    assert "Shop.CartTests.IsEmpty" in report.tests


def test_nunit_3():
    report = read_report(NUNIT_3)
    assert headlines(report) == [
        "Shop.Cart.Total: Expected: 4",
        "Shop.Store.Sells: OneTimeSetUp: no store",
        "Shop.Till: TearDown : open",
    ]
    assert (report.skipped_tests, report.failures[0].places) == ({"Shop.Cart.Tax"}, (Place("/src/Cart.cs", 9),))


def test_a_failure_that_the_log_names_is_not_repeated():
    log = reading_of("Testing\n  Failed Total [3 ms]\n  Error Message:\n   Expected: 4\n  Stack Trace:\n")
    assert [failure.test for failure in with_reports(log, [read_report(NUNIT_3)]).failures] == [
        "Total",
        "Shop.Store.Sells",
        "Shop.Till",
    ]


def test_an_artifact_of_trx_files_is_read():
    upload = "##[group]Run actions/upload-artifact@v4\nwith:\n  path: out/*.trx\n##[endgroup]\n"
    upload += "Artifact out has been successfully uploaded! Final size is 9 bytes. Artifact ID is 7\n"
    assert [upload.id for upload in read_steps(step("boom"), upload).uploads] == [7]
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("runner_2026.trx", TRX)
    assert read_report(data.getvalue()) == read_report(TRX)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("report", [TRX, NUNIT_3], ids=["TRX", "NUnit"])
def test_a_saved_report_is_not_taken_for_a_log(report, encoding):
    assert readings(io.BytesIO(report.decode().encode(encoding)), "saved") == [("saved", read_report(report))]
