"""Reads pytest-benchmark's JSON files, alone or zipped. They may come from a stranger's code."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated
from unicodedata import normalize

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from drci.model.bench import HotSpot, Problem
from drci.model.errors import DrciError

MEGABYTE = 2**20
MAX_FILE_BYTES = 128 * MEGABYTE  # a plain run saves every round
MAX_BENCHMARKS = 10_000
MAX_MEMBERS = 500
MAX_MEMBER_BYTES = 8 * MEGABYTE
MAX_UNZIPPED_BYTES = 64 * MEGABYTE
MAX_NOTE = 300
MAX_WARNINGS = 20
MAX_HOT_SPOTS = 5  # of one benchmark
RESOLUTION = 1e-12  # seconds; a shorter time is a clock that did not move

_MEMBER = re.compile(r"(?:^|/)(base|head)/[^/.][^/]*\.json$")


@dataclass(frozen=True, slots=True)
class Timing:
    """Holds one benchmark's times in one process. They are seconds a call."""

    best: float
    median: float
    mean: float
    worst: float
    samples: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Mishap:
    """Says why a benchmark has no timing."""

    problem: Problem
    note: str = ""


@dataclass(frozen=True, slots=True)
class Results:
    """Holds one result file: what one process measured, by pytest's node id."""

    timings: Mapping[str, Timing]
    mishaps: Mapping[str, Mishap] = field(default_factory=dict)
    machine: Mapping[str, str] = field(default_factory=dict)  # "processor", "GPU", "Python" and so on, where known
    warnings: tuple[str, ...] = ()
    hot_spots: Mapping[str, tuple[HotSpot, ...]] = field(default_factory=dict)


def one_line(text: object) -> str:
    """Make a stranger's text short and printable."""
    return " ".join("".join(c if c.isprintable() else " " for c in str(text or "")[:MAX_NOTE]).split())


_Seconds = Annotated[float, Field(ge=0, le=1e9, allow_inf_nan=False, strict=True)]
_Name = Annotated[str, Field(min_length=1, max_length=2000), AfterValidator(partial(normalize, "NFC"))]
_Line = Annotated[str, BeforeValidator(one_line)]


class _Stats(BaseModel):
    min: _Seconds
    median: _Seconds
    mean: _Seconds
    max: _Seconds
    data: list[_Seconds] = Field(default=[], fail_fast=True)


class _Benchmark(BaseModel):
    fullname: _Name
    stats: _Stats


class _Mishap(BaseModel):
    fullname: _Name
    problem: Problem
    note: _Line = ""


class _HotSpot(BaseModel):
    function: _Line
    file: _Line
    added: _Seconds
    edited: bool = False


_HotSpots = Annotated[list[_HotSpot], Field(max_length=MAX_HOT_SPOTS, fail_fast=True)]


class _Processor(BaseModel):
    brand_raw: _Line = ""
    count: _Line = ""


class _Machine(BaseModel):
    cpu: _Processor = _Processor()
    gpu: _Line = ""
    gpu_driver: _Line = ""
    machine: _Line = ""
    system: _Line = ""
    python_version: _Line = ""


class _File(BaseModel):
    benchmarks: list[_Benchmark] = Field(max_length=MAX_BENCHMARKS, fail_fast=True)
    problems: list[_Mishap] = Field(default=[], max_length=MAX_BENCHMARKS, fail_fast=True)
    machine_info: _Machine = _Machine()
    warnings: list[_Line] = Field(default=[], max_length=MAX_WARNINGS, fail_fast=True)
    hot_spots: dict[_Name, _HotSpots] = Field(default={}, max_length=MAX_BENCHMARKS)


def parse(data: bytes, source: str) -> Results:
    """Read one pytest-benchmark JSON file. `source` names it in errors."""
    document = _validate(data, source)
    timings: dict[str, Timing] = {}
    mishaps = {entry.fullname: Mishap(entry.problem, entry.note) for entry in document.problems}
    for entry in document.benchmarks:
        name, stats = entry.fullname, entry.stats
        if name in timings:
            raise DrciError(f"{source} holds {one_line(name)} twice; give each run a file of its own")
        if min(stats.median, stats.mean) < RESOLUTION:
            mishaps[name] = Mishap(Problem.SKIPPED, "too quick for the clock that timed it")
            continue
        best = stats.min if stats.min >= RESOLUTION else stats.median
        samples = tuple(stats.data) if min(stats.data, default=0) >= RESOLUTION else ()
        timings[name] = Timing(best, stats.median, stats.mean, stats.max, samples)
    spots = {name: tuple(HotSpot(**dict(spot)) for spot in listed) for name, listed in document.hot_spots.items()}
    return Results(timings, mishaps, _describe(document.machine_info), tuple(document.warnings), spots)


def read_archive(data: bytes) -> tuple[list[Results], list[Results]]:
    """Read the base's and the head's results from a zip of `drci bench run`'s folder, in memory."""
    sides: dict[str, list[Results]] = {"base": [], "head": []}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for side, member in _result_members(archive):
                with archive.open(member) as file:
                    sides[side].append(parse(file.read(member.file_size), one_line(member.filename)))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise DrciError(
            f"the artifact is not a readable zip file ({one_line(error)}); run the benchmarks again"
        ) from None
    if not (sides["base"] and sides["head"]):
        raise DrciError("the artifact lacks base/*.json or head/*.json; upload the folder that `drci bench run` wrote")
    return sides["base"], sides["head"]


def _result_members(archive: zipfile.ZipFile) -> list[tuple[str, zipfile.ZipInfo]]:
    members = archive.infolist()
    if len(members) > MAX_MEMBERS:
        raise DrciError(f"the artifact holds more than {MAX_MEMBERS} files; upload only the results")
    members = sorted(members, key=lambda member: member.filename)
    results = [(match[1], member) for member in members if (match := _MEMBER.search(member.filename))]
    sizes = [member.file_size for _, member in results]
    if sum(sizes) > MAX_UNZIPPED_BYTES or max(sizes, default=0) > MAX_MEMBER_BYTES:
        raise DrciError(
            f"the artifact unzips to over {MAX_MEMBER_BYTES // MEGABYTE} MB a file or "
            f"{MAX_UNZIPPED_BYTES // MEGABYTE} MB in all; select fewer benchmarks"
        )
    # zipfile bounds the memory that a read takes only for these two.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for _, member in results):
        raise DrciError("the artifact uses an unusual compression; zip it with deflate")
    return results


def _validate(data: bytes, source: str) -> _File:
    if len(data) > MAX_FILE_BYTES:
        raise DrciError(f"{source} is over {MAX_FILE_BYTES // MEGABYTE} MB; save it with --benchmark-save instead")
    try:
        return _File.model_validate(json.loads(data))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"]))
        cause = f"{place}: {first['msg']}" if place else "it is not a JSON object"
    except RecursionError:
        cause = "it is nested too deeply"
    except ValueError as error:
        cause = str(error)
    raise DrciError(
        f"{source} is not a pytest-benchmark file ({one_line(cause)}); "
        "make one with `drci bench run` or `pytest --benchmark-json`"
    )


def _describe(info: _Machine) -> dict[str, str]:
    facts = {
        "processor": info.cpu.brand_raw,
        "GPU": info.gpu,
        "GPU driver": info.gpu_driver,
        "cores": info.cpu.count,
        "architecture": info.machine,
        "system": info.system,
        "Python": info.python_version,
    }
    return {label: value for label, value in facts.items() if value}
