"""How each tool fills a JUnit report. A test's id and its error are read as they would be from the tool's log."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from xml.etree.ElementTree import Element

from drci.logs.detail import substance
from drci.logs.rule import Candidate, found, shell
from drci.logs.signature import forward_slashes
from drci.logs.stream import clean
from drci.logs.text import REACH, Buffer, Hit, Region
from drci.logs.toolchains import dotnet, go, javascript, jvm, pytest, rust
from drci.model.failure import Kind

_FINAL = ("failure", "error")
_FLAKY = ("flakyFailure", "flakyError")  # attempts of a test that then passed
_NOT_RUN = ("disabled", "notrun", "skipped", "suppressed", "ignored")
_ESCAPED_COLOUR = re.compile(r"#x1B\[[\d;]*m")
_METHOD = re.compile(r"\w+(\(\))?")


@dataclass(frozen=True, slots=True)
class ReportedTest:
    """A test case in a report."""

    element: Element
    parents: tuple[Element, ...]  # the elements that hold it, the root first

    @property
    def root(self) -> Element:
        return self.parents[0]

    @property
    def suite(self) -> Element:
        return self.parents[-1]

    @property
    def name(self) -> str:
        return " ".join(self.element.get("name", "").splitlines()).strip()

    @property
    def owner(self) -> str:
        return " ".join(self.element.get("classname", "").splitlines()).strip()

    @property
    def group(self) -> str:
        """Its class; or else its file and its suites, which tell it from its namesakes."""
        if self.owner not in ("", "test"):  # node:test gives every case the class "test"
            return self.owner
        suites = (parent.get("name", "") for parent in self.parents if parent.tag == "testsuite")
        return " ".join(".".join(filter(None, dict.fromkeys((self.file, *suites)))).splitlines()).strip()

    @property
    def file(self) -> str:
        return forward_slashes(self.element.get("file", ""))

    @property
    def skipped(self) -> bool:
        """CTest and GoogleTest may say so only in an attribute."""
        says_so = any(self.element.get(name, "").lower() in _NOT_RUN for name in ("status", "result"))
        return says_so or self.element.find("skipped") is not None


class Dialect:
    """What any tool writes."""

    hides_failed_attempts = False  # it lists each as if it had passed, just before the last

    def spell(self, case: ReportedTest) -> str:
        is_whole_id = case.name.startswith(case.group) or "::" in case.name
        return case.name if is_whole_id else f"{case.group}.{case.name}".rstrip(".")

    def repeats_on_retry(self, case: ReportedTest) -> bool:
        """Whether a second case of this name can only be another attempt, and not a namesake."""
        return False

    def failures(self, case: ReportedTest, test: str) -> Iterator[Candidate]:
        for fault in case.element:
            if fault.tag in (*_FINAL, *_FLAKY):
                text = _region((fault.text or "").strip("\n ") or fault.findtext("stackTrace") or "")
                candidate = self.read(case, test, fault, text.buffer.line_at(text.start), text)
                yield replace(candidate, line=0, retried=fault.tag in _FLAKY, own_lines=text.clipped())

    def read(self, case: ReportedTest, test: str, fault: Element, hit: Hit, text: Region) -> Candidate:
        message = fault.get("message", "").strip().partition("\n")[0] or text.words()
        return found(hit, Kind.TEST, message, test=test, file=case.file, detail=substance(text))


class _Pytest(Dialect):
    hides_failed_attempts = True

    def spell(self, case: ReportedTest) -> str:
        """Its classname is the file's path and then the classes, all joined by dots."""
        parts = case.owner.split(".") if case.owner else case.name.split(".")
        modules = max((index + 1 for index, part in enumerate(parts) if not part[:1].isupper()), default=1)
        file = "/".join(parts[:modules]) + ".py"
        return "::".join([file, *parts[modules:], case.name]) if case.owner else file

    def read(self, case: ReportedTest, test: str, fault: Element, hit: Hit, text: Region) -> Candidate:
        message = pytest.error(text)
        if not case.owner:
            return pytest.uncollected(hit, test, message)
        candidate = pytest.failed(hit, test, message or super().read(case, test, fault, hit, text).message, full=True)
        return replace(candidate, detail=pytest.details(text))


class _Surefire(Dialect):
    def read(self, case: ReportedTest, test: str, fault: Element, hit: Hit, text: Region) -> Candidate:
        trace = text if text.words() else _region(f"{fault.get('type', '')}: {fault.get('message', '')}")
        return jvm.failed(hit, test, trace, self._command(test))

    def _command(self, test: str) -> str:
        return jvm.surefire_command(test)


class _Gradle(_Surefire):
    def spell(self, case: ReportedTest) -> str:
        return " > ".join([*case.group.rpartition(".")[2].split("$"), case.name])

    def repeats_on_retry(self, case: ReportedTest) -> bool:
        """Display names, such as those of parameters, recur among methods."""
        return bool(_METHOD.fullmatch(case.name))

    def _command(self, test: str) -> str:
        return jvm.gradle_command(test, "test")


class _Jest(Dialect):
    def spell(self, case: ReportedTest) -> str:
        """By default jest-junit names no file, and joins the titles by spaces."""
        return f"{case.file} › {case.name}".removeprefix(" › ")

    def read(self, case: ReportedTest, test: str, fault: Element, hit: Hit, text: Region) -> Candidate:
        command = shell("npx", "jest", case.file, "-t", re.escape(case.name).replace("\\ ", " "))
        candidate = javascript.failed(hit, text, test=test, file=case.file, command=command)
        return replace(candidate, message=candidate.message.removeprefix("Error: "))


class _Vitest(Dialect):
    def spell(self, case: ReportedTest) -> str:
        return f"{case.owner} > {case.name}"

    def read(self, case: ReportedTest, test: str, fault: Element, hit: Hit, text: Region) -> Candidate:
        return javascript.failed(hit, text, test=test, command=javascript.vitest_command(case.owner, case.name))


class _Gotestsum(Dialect):
    def spell(self, case: ReportedTest) -> str:
        return go.spelt(case.owner or case.suite.get("name", ""), case.name)

    def repeats_on_retry(self, case: ReportedTest) -> bool:
        return True

    def read(self, case: ReportedTest, test: str, fault: Element, hit: Hit, text: Region) -> Candidate:
        candidate = found(hit, Kind.TEST, "", test=test, command=go.command(case.owner, case.name))
        go.explain_in_report(candidate, text)
        return candidate


class _Nextest(Dialect):
    def spell(self, case: ReportedTest) -> str:
        return f"{case.owner} {case.name}"

    def read(self, case: ReportedTest, test: str, fault: Element, hit: Hit, text: Region) -> Candidate:
        holder = fault if fault.tag in _FLAKY else case.element
        output = _region("\n".join(holder.findtext(stream) or "" for stream in ("system-out", "system-err")))
        candidate = rust.failed(hit, case.owner, case.name, output if output.words() else text)
        return replace(candidate, message=candidate.message or fault.get("message") or fault.get("type", ""))


class _Dotnet(Dialect):
    """Of the cases that `dotnet_reports` makes."""

    def read(self, case: ReportedTest, test: str, fault: Element, hit: Hit, text: Region) -> Candidate:
        outcome = fault.get("type", "")
        kind = {"Timeout": Kind.TIMEOUT, "Aborted": Kind.CRASH}.get(outcome, Kind.TEST)
        message = _region(fault.get("message", "")).words(4) or ("" if kind is Kind.TEST else outcome)
        return found(hit, kind, message, test=test, command=test and dotnet.command(test), detail=substance(text))


def dialect_of(case: ReportedTest) -> Dialect:
    return _dialect(case.root, case.suite)


@lru_cache(maxsize=1)
def _dialect(root: Element, suite: Element) -> Dialect:
    """By the names and attributes that each tool writes unless it is told otherwise."""
    if not root.tag.startswith("testsuite"):
        return _Dotnet()
    names = {root.get("name"), suite.get("name")}
    if names & {"pytest", "pytest tests"}:
        return _Pytest()
    for name, dialect in (("jest tests", _Jest), ("vitest tests", _Vitest), ("nextest-run", _Nextest)):
        if name in names:
            return dialect()
    if suite.find("properties/property[@name='go.version']") is not None:
        return _Gotestsum()
    if root is suite and any("surefire" in value or "failsafe" in value for value in root.attrib.values()):
        return _Surefire()
    if root is suite and "hostname" in root.attrib and root.find("properties") is not None:
        return _Gradle()
    return Dialect()


def _region(text: str) -> Region:
    raw = clean(b"\n" + _ESCAPED_COLOUR.sub("", text[:REACH]).encode(errors="replace"))
    return Region(Buffer(raw, raw.count(b"\n")), 1, len(raw))
