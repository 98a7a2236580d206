import contextlib
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drci.bench import results as module
from drci.bench.results import Mishap, Timing, parse, read_archive
from drci.model.bench import Problem
from drci.model.errors import DrciError
from tests.bench.builders import entry, result_file, results, zipped

FILE = result_file({"a": [1.0, 2.0, 6.0]})
ARCHIVE = zipped({"base/1.json": FILE, "head/1.json": FILE})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_reads_a_file_as_windows_saves_it(encoding):
    data = FILE.decode().replace("\n", "\r\n").encode(encoding)
    assert parse(data, "f").timings == {"a": Timing(1.0, 2.0, 3.0, 6.0, (1.0, 2.0, 6.0))}


def test_accents_are_composed_so_that_names_pair_up():
    read = results({"cafe\u0301.py::a": 1.0}, problems=[{"fullname": "cafe\u0301.py::b", "problem": "hung"}])
    assert [*read.timings, *read.mishaps] == ["caf\xe9.py::a", "caf\xe9.py::b"]


def test_rounds_are_optional():
    document = json.loads(FILE)
    del document["benchmarks"][0]["stats"]["data"]
    assert parse(json.dumps(document).encode(), "f").timings == {"a": Timing(1.0, 2.0, 3.0, 6.0)}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "Expecting value"),
        (FILE[:-9], "line"),
        (b"\x89PNG\xff", "decode"),
        (b"[]", "not a JSON object"),
        (b"{}", "benchmarks: Field required"),
        (b"[" * 100_000, "nested too deeply"),
        (FILE.replace(b"6.0", b"NaN"), "stats.max"),
        (FILE.replace(b"6.0", b"1e999"), "stats.max"),
        (FILE.replace(b"6.0", b"-6.0"), "stats.max"),
        (FILE.replace(b"6.0", b"true"), "stats.max"),
        (result_file({}, warnings=["odd"] * 21), "warnings"),
        (result_file({}, hot_spots={"a": [{"function": "f", "file": "", "added": -1.0}]}), "hot_spots.a.0.added"),
        (FILE.replace(b'"a"', rb'"\ud800"'), "fullname"),
        (json.dumps({"benchmarks": [entry("a", [1.0])] * 2}).encode(), "twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_the_cause(data, cause):
    with pytest.raises(DrciError, match=f"^old.json .*{cause}"):
        parse(data, "old.json")


def test_refuses_a_huge_file(monkeypatch):
    monkeypatch.setattr(module, "MAX_FILE_BYTES", len(FILE) - 1)
    with pytest.raises(DrciError, match="is over"):
        parse(FILE, "f")


def test_a_clock_that_did_not_move_is_no_timing():
    found = results({"never": [0.0, 0.0, 0.0], "once": [0.0, 2.0, 4.0]})
    assert found.mishaps["never"].problem is Problem.SKIPPED
    assert found.timings == {"once": Timing(2.0, 2.0, 2.0, 4.0)}


def test_notes_and_machines_are_one_printable_line():
    problems = [{"fullname": "a", "problem": "hung", "note": "x\n\x1b[2Jy"}]
    found = results({}, problems=problems, machine_info={"cpu": {"brand_raw": "z" * 999, "count": 2}})
    assert found.mishaps == {"a": Mishap(Problem.HUNG, "x [2Jy")}
    assert found.machine == {"processor": "z" * 300, "cores": "2"}


@pytest.mark.parametrize("prefix", ["", "out/"])
def test_an_archive_pairs_its_files_by_sorted_name(prefix):
    files = {"head/2.json": 4.0, "base/2.json": 2.0, "base/1.json": 1.0, "head/1.json": 3.0}
    members = {prefix + name: result_file({"a": time}) for name, time in files.items()}
    sides = read_archive(zipped(members | {"logs/base-1.log": "text", "__MACOSX/base/._1.json": "junk"}))
    assert [[run.timings["a"].median for run in side] for side in sides] == [[1.0, 2.0], [3.0, 4.0]]


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: b"not a zip", "not a readable zip"),
        (lambda: zipped({"base/1.json": FILE}), "lacks"),
        (lambda: zipped({"base/1.json": FILE, "head/1.json": "{"}), "head/1.json"),
        (lambda: zipped({f"base/{n}.json": "" for n in range(501)}), "more than 500 files"),
        (lambda: zipped({"base/1.json": bytes(9 * 2**20)}), "unzips to over"),
        (lambda: zipped({f"base/{n}.json": bytes(8 * 2**20) for n in range(9)}), "unzips to over"),
        (lambda: zipped({"base/1.json": FILE}, zipfile.ZIP_BZIP2), "compression"),
    ],
)
def test_refuses_a_bad_archive(build, cause):
    with pytest.raises(DrciError, match=cause):
        read_archive(build())


@given(st.integers(0, len(ARCHIVE) - 1), st.integers(0, 255))
def test_a_damaged_archive_is_refused_or_read_right(position, byte):
    damaged = bytearray(ARCHIVE)
    damaged[position] = byte
    with contextlib.suppress(DrciError):
        assert read_archive(bytes(damaged)) == read_archive(ARCHIVE)
