"""Logs and reports as people save them: plain, UTF-16, gzipped, or in the zip that GitHub serves."""

import codecs
import gzip
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, tee
from typing import IO

import webencodings

from drci.logs.junit import BROKEN_ZIP, MAX_FILES, MAX_REPORT, ZIP, read_report
from drci.logs.reader import read
from drci.logs.stream import RUN
from drci.model.errors import DrciError
from drci.model.failure import Reading, UserRule

MAX_UNPACKED = 1 << 30  # bytes of logs, in a .gz or a zip

_GZIP = b"\x1f\x8b"
_XML = re.compile(r"\s*<(\?xml|!--|testsuite|TestRun|test-run|test-results)")
_STEP_FILE = re.compile(r"(?P<job>[^/]+)/(?P<step>\d{1,9})_[^/]*\.txt")


def readings(
    file: IO[bytes], name: str, rules: Sequence[UserRule] = (), *, passed: bool = False
) -> list[tuple[str, Reading]]:
    """Returns a file's readings with their names. A zip gives one for all its reports, or one for each failed job.

    They lack the packages and the checkout, which only a comparison with other runs needs.
    """
    try:
        start = file.read(len(ZIP))
        if start == ZIP:
            return _unzipped(start + file.read(MAX_REPORT), name, rules, passed)
        chunks: Iterator[bytes] = chain([start + file.read(RUN)], _chunks(file))
        if start.startswith(_GZIP):
            chunks = _gunzipped(_joined(chunks, name), name)
        first = next(chunks, b"")
        if not _XML.match(webencodings.decode(first[:1000], "utf-8")[0]):
            return [(name, read(_as_utf_8(chain([first], chunks)), rules, passed=passed, facts=False))]
        if report := read_report(_joined(chain([first], chunks), name), name):
            return [(name, report)]
        raise DrciError(f"{name} is XML, but no JUnit, TRX or NUnit report")
    except (*BROKEN_ZIP, gzip.BadGzipFile) as error:
        raise DrciError(f"{name} is a broken archive: {error}") from None


def _chunks(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    return iter(partial(file.read, RUN), b"")


def _as_utf_8(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Text that is UTF-8 already is passed on untouched, which spares a large log two passes."""
    chunks, probe = tee(chunks)
    text, encoding = webencodings.iter_decode(probe, "utf-8")
    return chunks if encoding.name == "utf-8" else codecs.iterencode(text, "utf-8")


def _joined(chunks: Iterable[bytes], name: str) -> bytes:
    return b"".join(_at_most(MAX_REPORT, chunks, f"{name} is over {MAX_REPORT >> 20} MB"))


def _at_most(limit: int, chunks: Iterable[bytes], refusal: str) -> Iterator[bytes]:
    for chunk in chunks:
        if (limit := limit - len(chunk)) < 0:
            raise DrciError(refusal)
        yield chunk


def _gunzipped(data: bytes, name: str) -> Iterator[bytes]:
    return _at_most(MAX_UNPACKED, _chunks(gzip.GzipFile(fileobj=io.BytesIO(data))), _too_large(name))


def _too_large(name: str) -> str:
    return f"{name} unpacks to over {MAX_UNPACKED >> 30} GB; unpack it, and name the logs in it"


def _unzipped(data: bytes, name: str, rules: Sequence[UserRule], passed: bool) -> list[tuple[str, Reading]]:
    report, archive = read_report(data, name), zipfile.ZipFile(io.BytesIO(data))
    if len(archive.infolist()) > MAX_FILES:
        raise DrciError(f"{name} holds over {MAX_FILES:,} files")
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
        raise DrciError(_too_large(name))
    if report:
        return [(name, report)]
    found = []
    for job, members in _jobs(archive.namelist()).items():
        chunks = (chunk for member in members for chunk in _as_utf_8(_chunks(archive.open(member))))
        reading = read(chunks, rules, passed=passed, facts=False)
        if passed or any(failure.rule != "unfinished" for failure in reading.failures) or not reading.whole:
            found.append((f"{name}/{job}", reading))
    if not found:
        raise DrciError(f"{name} holds neither the log of a job that failed nor a test report")
    return found


def _jobs(members: Sequence[str]) -> dict[str, list[str]]:
    """GitHub's zip has each job's whole log at its top, or a folder of its steps' logs, or both."""
    if whole := [member for member in members if member.endswith((".txt", ".log")) and "/" not in member]:
        return {member: [member] for member in whole}
    jobs = defaultdict(list)
    for step in sorted(filter(None, map(_STEP_FILE.fullmatch, members)), key=lambda step: int(step["step"])):
        jobs[step["job"]].append(step.string)
    return jobs
