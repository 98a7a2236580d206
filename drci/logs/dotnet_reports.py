"""Reads .NET's report formats, TRX and NUnit's versions 2 and 3, as the test cases that JUnit would have."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement

Closed = Iterable[list[Element]]  # each element of a document as it closes, after the elements that hold it

_PASSED = {"Passed", "Success", "Warning", "Completed", "PassedButRunAborted"}
_FAILED = {"Failed", "Failure", "Error", "Timeout", "Aborted", "NotRunnable", "Cancelled"}


def trx_cases(closed: Closed) -> Iterator[Element]:
    """A result may name only its method, and the list of classes follows the results, so the cases come at the end."""
    results: list[tuple[str, Element]] = []
    classes: dict[str, str] = {}
    for *parents, element in closed:
        if element.tag == "UnitTestResult":
            rows = [row.get("outcome") for row in element.iterfind("InnerResults/*")]  # of a test with parameters
            if not rows or (element.get("outcome") in _FAILED and _FAILED.isdisjoint(rows)):
                error = element.findtext("Output/ErrorInfo/Message"), element.findtext("Output/ErrorInfo/StackTrace")
                case = _case(element.get("testName", ""), element.get("outcome", ""), *error)
                results.append((element.get("testId", ""), case))
            del element[:]
        elif element.tag == "TestMethod":
            classes[parents[-1].get("id", "")] = element.get("className", "").partition(",")[0]
        elif element.tag == "RunInfo" and "test run was aborted" in (text := element.findtext("Text", "")):
            results.append(("", _case("", "Aborted", text, None)))
    for test_id, case in results:
        case.set("classname", classes.get(test_id, "") if test_id else "")
        yield case


def nunit_cases(closed: Closed) -> Iterator[Element]:
    """A fixture that fails outside its tests is a case too, unless its tests repeat its error."""
    for *_, element in closed:
        if element.tag not in ("test-case", "test-suite"):
            continue
        message = element.findtext("failure/message")
        by_itself = element.get("site") not in ("Child", "Parent", "SetUp") and "child tests" not in (message or "")
        if element.tag == "test-case" or (message and by_itself):
            name = element.get("fullname") or element.get("name", "")
            message = message or element.findtext("reason/message")
            yield _case(name, element.get("result", ""), message, element.findtext("failure/stack-trace"))
        element.clear()


def _case(name: str, outcome: str, message: str | None, stack: str | None) -> Element:
    case = Element("testcase", name=name)
    if outcome in _FAILED:
        failure = SubElement(case, "failure", type=outcome, message=message or "")
        failure.text = f"{message or ''}\n{stack or ''}"
    elif outcome not in _PASSED:
        SubElement(case, "skipped")
    return case
