"""Reads test reports in the formats JUnit, TRX and NUnit, alone or in a zip."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from drci.logs.dialects import ReportedTest, dialect_of
from drci.logs.dotnet_reports import nunit_cases, trx_cases
from drci.logs.failures import one_line, to_failures, within_limit
from drci.logs.roster import Roster
from drci.logs.rule import Candidate, Listed
from drci.model.errors import DrciError
from drci.model.failure import Kind, Reading

MAX_REPORT = 100 << 20  # bytes, of one file or of a zip
MAX_UNPACKED = 200 << 20  # bytes of XML in a zip
MAX_FILES = 10_000
MAX_DEPTH = 32
MAX_FAILED = 30_000

ZIP = b"PK\x03\x04"
BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)
_STARTS_AS_XML = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff\x00)?\s*<")
_SUITES = ("testsuites", "testsuite")
_DOTNET = {"TestRun": trx_cases, "test-run": nunit_cases, "test-results": nunit_cases}  # by the root's tag


def read_report(data: bytes, name: str = "the report") -> Reading | None:
    """Returns None if the data holds no report. An unreadable file in a zip leaves a gap; other faults are raised."""
    if len(data) > MAX_REPORT:
        raise DrciError(f"{name} is over {MAX_REPORT >> 20} MB")
    report = _Report()
    if data.startswith(ZIP):
        try:
            report.add_zip(zipfile.ZipFile(io.BytesIO(data)), name)
        except BROKEN_ZIP as error:
            raise DrciError(f"{name} is a broken zip: {error}") from None
    elif _STARTS_AS_XML.match(data):
        report.add(io.BytesIO(data), name)
    return report.reading() if report.found or report.gap else None


class _Report:
    def __init__(self) -> None:
        self.found = False
        self.gap: str | None = None
        self._roster = Roster()
        self._candidates: list[Candidate] = []

    def add_zip(self, archive: zipfile.ZipFile, name: str) -> None:
        members = [member for member in archive.infolist() if member.filename.lower().endswith((".xml", ".trx"))]
        if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_UNPACKED:
            raise DrciError(f"{name} holds over {MAX_FILES:,} XML files, or over {MAX_UNPACKED >> 20} MB of them")
        for member in members:
            try:
                with archive.open(member) as file:
                    self.add(file, member.filename)
            except DrciError as error:
                self.gap = self.gap or one_line(str(error))

    def add(self, file: IO[bytes], name: str) -> None:
        """Each file is one run of one tool, so a test that it lists as failed and as passed may have been retried."""
        failed: list[Candidate] = []
        passed: set[str] = set()
        previous = None
        try:
            for case in self._cases(file, name):
                dialect = dialect_of(case)
                test = dialect.spell(case)
                candidates = [replace(each, rule="junit") for each in dialect.failures(case, test)]
                failed += candidates
                if not candidates and not case.skipped:
                    if dialect.repeats_on_retry(case):
                        passed.add(test)
                    elif dialect.hides_failed_attempts and test == previous:
                        failed.append(Candidate(Kind.TEST, "", 0, None, "junit", test, retried=True))
                previous = test
                if test and all(each.kind is not Kind.BUILD for each in candidates):
                    self._roster.add([Listed(test, case.skipped)])
                if len(failed) + len(self._candidates) > MAX_FAILED:
                    raise DrciError(f"{name} lists over {MAX_FAILED:,} failures")
        except (ParseError, DefusedXmlException, LookupError, ValueError) as error:
            raise DrciError(f"{name} is not XML that can be read safely: {error}") from None
        self._candidates += [replace(each, retried=True) if each.test in passed else each for each in failed]

    def _cases(self, file: IO[bytes], name: str) -> Iterator[ReportedTest]:
        events = iterparse(file, ("start", "end"))
        root = _without_namespace(next(events)[1])
        if root.tag not in (*_SUITES, *_DOTNET):
            return
        self.found = True
        closed = _closed(root, events, name)
        if root.tag in _DOTNET:
            yield from (ReportedTest(element, (root,)) for element in _DOTNET[root.tag](closed))
        for *parents, element in closed:
            if element.tag == "testcase":
                yield ReportedTest(element, tuple(parents))
                element.clear()  # so that a large report needs little memory

    def reading(self) -> Reading:
        failed = _without_parents([each for each in self._candidates if not each.retried])
        tests = {each.test for each in failed}
        retried = _without_parents([each for each in self._candidates if each.retried and each.test not in tests])
        return Reading(
            failures=within_limit(list(to_failures(failed))),
            cut_short=any(each.kind is Kind.BUILD or (each.kind is Kind.CRASH and not each.test) for each in failed),
            gap=self.gap,
            retried=within_limit(list(to_failures({each.test: each for each in retried[::-1]}.values()))),
            tests=self._roster.ran(),
            skipped_tests=self._roster.skipped(),
        )


def _closed(root: Element, events: Iterable[tuple[str, Element]], name: str) -> Iterator[list[Element]]:
    """Each element as it closes, after the elements that hold it."""
    path = [root]
    for event, element in events:
        if event == "end":
            yield path
            path.pop()
        elif len(path) < MAX_DEPTH:
            path.append(_without_namespace(element))
        else:
            raise DrciError(f"{name} is nested over {MAX_DEPTH} deep")


def _without_namespace(element: Element) -> Element:
    element.tag = element.tag.rpartition("}")[2]
    return element


def _without_parents(candidates: list[Candidate]) -> list[Candidate]:
    """A Go test fails along with its subtest, and then says nothing itself."""
    parents = {each.test.rpartition("/")[0] for each in candidates}
    return [each for each in candidates if each.message or each.test not in parents]
