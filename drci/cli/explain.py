"""`drci explain`: read log files offline, or one job's log from GitHub."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from drci.cli.options import ConfigOption, JsonOption
from drci.cli.output import emit
from drci.model.errors import DrciError
from drci.model.failure import Failure, Reading, UserRule

_SHOWN_IN_FULL = 20


def explain(
    logs: Annotated[
        list[str],
        typer.Argument(
            metavar="LOG", help="Logs, test reports, a .gz or zip of them, a job's URL, or - for standard input."
        ),
    ],
    as_json: JsonOption = False,
    config: ConfigOption = None,
    green: Annotated[str | None, typer.Option(metavar="LOG", help="The log of a passing run of the job.")] = None,
) -> None:
    """Say why jobs failed, from their log files."""
    from drci.logs import against_green
    from drci.render.reading import reading_json

    rules = _rules(config)
    baseline = _together(_read(green, rules, passed=True)) if green else Reading()
    refusals = []
    for file in logs:
        try:
            found = _fetch(file, config) if file.startswith(("https://", "http://")) else _read(file, rules)
        except DrciError as error:
            refusals.append(str(error))
            continue
        for name, reading in found:
            reading = against_green(reading, baseline)
            emit(json.dumps({"file": name} | reading_json(reading)) if as_json else "\n".join(_as_text(name, reading)))
    if refusals:
        raise DrciError("; ".join(refusals))


def _together(greens: Sequence[tuple[str, Reading]]) -> Reading:
    return Reading(marks=frozenset(mark for _, green in greens for mark in green.marks))


def _rules(config: Path | None) -> Sequence[UserRule]:
    """The settings take longer to import than most logs take to read, so only a source of rules loads them."""
    if not config and not any(name.upper().startswith(("DRCI_CONFIG", "DRCI_LOGS")) for name in os.environ):
        return ()
    from drci.config import load

    return load(config).logs.user_rules


def _read(name: str, rules: Sequence[UserRule], *, passed: bool = False) -> list[tuple[str, Reading]]:
    from drci.logs import saved

    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as file:
            return saved.readings(file, name, rules, passed=passed)
    except OSError as error:
        raise DrciError(f"Cannot read {name!r}: {error.strerror}. Name a log file, or - for standard input") from None


def _fetch(url: str, config: Path | None) -> list[tuple[str, Reading]]:
    from drci.cli.naming import parse_name
    from drci.config import load
    from drci.connect import connect, web_host
    from drci.pipeline.commit import explain_job

    settings = load(config)
    named = parse_name(url, web_host(settings.github.api_url)) if "/job/" in url else None
    if not (named and named.repo and named.run and named.job):
        raise DrciError(f"{url!r} is not a job's address, which ends in /actions/runs/RUN/job/JOB")
    with connect(settings) as bot:
        return [(url, explain_job(bot.project(named.repo), named.run, named.job))]


def _as_text(name: str, reading: Reading) -> Iterator[str]:
    from drci.model.report import counted
    from drci.render.words import printable

    causes = sum(failure.signature is not None for failure in reading.failures)
    nothing = "no cause found" if reading.failures else "no failures"
    yield f"{printable(name)}: {counted(causes, 'failure') if causes else nothing}"
    if reading.failures and not any(failure.signature or failure.line for failure in reading.failures):
        return  # not even a line to show
    for index, failure in enumerate(reading.failures):
        yield from _in_full(failure) if index < _SHOWN_IN_FULL else [f"  {failure.headline}"]
    if reading.stray_errors:
        yield "  These lines sound like errors, and belong to no failure:"
        yield from (f"    {stray.text}" for stray in reading.stray_errors)
    yield from (f"  Passed on a retry: {failure.test}" for failure in reading.retried)
    if reading.cut_short:
        yield "  The job stopped before its tests or checks finished."
    for note in dict.fromkeys(filter(None, (reading.gap, reading.skipped))):
        yield f"  There may be more: {note}."


def _in_full(failure: Failure) -> Iterator[str]:
    yield f"\n  {failure.headline}"
    line = f", line {failure.line}" if failure.line else ""
    yield f"    {failure.kind}, by rule {failure.rule}{line}, signature {failure.signature or 'none'}"
    if failure.command:
        yield f"    rerun: {failure.command}"
    yield from (f"    | {line}" for line in failure.excerpt.splitlines())
    yield ""
