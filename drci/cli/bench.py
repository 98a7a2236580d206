"""`drci bench`: time two versions of the code, and compare the timings."""

import json
import os
import signal
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from drci.bench.options import DEFAULT_BUDGET, DEFAULT_PAIRS, Options
from drci.cli.output import emit
from drci.model.bench import DEFAULT_THRESHOLD, Problem
from drci.model.errors import DrciError

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Time two versions of the code, and compare them.")


class Device(StrEnum):
    CPU = "cpu"
    CUDA = "cuda"


def _seconds(value: float | None) -> float | None:
    if value is not None and not 0 < value <= 1e6:
        raise typer.BadParameter("give a number of seconds above 0, and at most a million")
    return value


def _fraction(value: float) -> float:
    if not 0 < value < 1:
        raise typer.BadParameter("give a fraction between 0 and 1, such as 0.05 for 5%")
    return value


Threshold = Annotated[
    float, typer.Option(metavar="X", callback=_fraction, help="The smallest change worth reporting; 0.03 is 3%.")
]


@app.command()
def run(
    base: Annotated[str, typer.Argument(help="A source folder, or a git ref of the repository here.")],
    head: Annotated[str, typer.Argument(help="The same for the other side.")],
    suite: Annotated[Path, typer.Option(metavar="PATH", help="The pytest-benchmark suite, used for both sides.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write base/ and head/.")],
    device: Annotated[Device, typer.Option(help="Where the benchmarks run.")] = Device.CPU,
    keyword: Annotated[str, typer.Option("-k", metavar="EXPR", help="Select by name, as pytest does.")] = "",
    marker: Annotated[str, typer.Option("-m", metavar="EXPR", help="Select by mark, as pytest does.")] = "",
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Select one benchmark by its whole name. May be repeated.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Leave out these files of the suite. May be repeated.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also time benchmarks that run no changed code.")] = False,
    budget: Annotated[
        float, typer.Option(metavar="SECONDS", callback=_seconds, help="The time for all pairs together.")
    ] = DEFAULT_BUDGET,
    timeout: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", callback=_seconds, help="When a step has hung. [default: budget / 5]"),
    ] = None,
    pairs: Annotated[
        int, typer.Option(metavar="N", min=1, max=200, help="The most process pairs for a benchmark.")
    ] = DEFAULT_PAIRS,
    threshold: Threshold = DEFAULT_THRESHOLD,
    setup: Annotated[str, typer.Option(metavar="COMMAND", help="A shell command to run first in each side.")] = "",
    package: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A package under test. [default: all in the sides]")
    ] = None,
    python: Annotated[
        str | None, typer.Option(metavar="PATH", help="The interpreter for the suite. [default: drci's own]")
    ] = None,
) -> None:
    """Time two versions of the code against each other."""
    if os.name != "posix":
        raise DrciError("`drci bench run` needs Linux or macOS; on Windows, run it under WSL")
    from drci.bench.progress import progress_bar
    from drci.bench.run import run
    from drci.render.comparison import as_text

    options = Options(
        base=base,
        head=head,
        suite=suite,
        out=out,
        device=device.value,
        budget=budget,
        timeout=timeout,
        pairs=pairs,
        threshold=threshold,
        keyword=keyword,
        marker=marker,
        only=tuple(only or ()),
        ignore=tuple(ignore or ()),
        everything=everything,
        packages=tuple(package or ()),
        setup=setup,
        python=python or sys.executable,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cancelled job cleans up as Ctrl-C does
    with progress_bar() as progress:
        comparison = run(options, progress)
    emit(as_text(comparison))


@app.command()
def compare(
    base: Annotated[Path, typer.Argument(help="A pytest-benchmark JSON file, or a folder of them.")],
    head: Annotated[Path, typer.Argument(help="The same for the other side. Sorted names pair up.")],
    threshold: Threshold = DEFAULT_THRESHOLD,
    history: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Earlier trunk results, to judge one run a side by.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Say which benchmarks really changed.

    Exits 1 if any is slower or fails on the head alone, and 2 if none could be compared.
    """
    from drci.bench import folder
    from drci.bench.compare import compare
    from drci.render.comparison import as_text
    from drci.render.data import comparison_json

    past = folder.read_history(history) if history else None
    comparison = compare(folder.read_runs(base), folder.read_runs(head), threshold=threshold, history=past)
    emit(json.dumps(comparison_json(comparison)) if as_json else as_text(comparison))
    if any(row.regressed for row in comparison.rows):
        raise typer.Exit(1)
    unaffected = any(row.problem is Problem.LEFT_OUT for row in comparison.rows)
    if not unaffected and all(row.change is None for row in comparison.rows):
        raise DrciError("no benchmark was timed on both sides, so nothing could be compared")
