"""`drci bench`: time two versions of the code, and compare the timings."""

from pathlib import Path
from typing import Annotated

import typer

from drci.model.bench import DEFAULT_THRESHOLD, BenchVerdict

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Time two versions of the code, and compare them.")


def _fraction(value: float) -> float:
    if not 0 < value < 1:
        raise typer.BadParameter("give a fraction between 0 and 1, such as 0.05 for 5%")
    return value


Threshold = Annotated[float, typer.Option(callback=_fraction, help="The smallest change worth reporting; 0.03 is 3%.")]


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
    """Say which benchmarks really changed. Exits 1 if any is slower."""
    from drci.bench import folder, show
    from drci.bench.compare import compare

    past = folder.read_history(history) if history else None
    comparison = compare(folder.read_runs(base), folder.read_runs(head), threshold=threshold, history=past)
    print(show.as_json(comparison) if as_json else show.as_text(comparison))
    if any(row.verdict is BenchVerdict.SLOWER for row in comparison.rows):
        raise typer.Exit(1)
