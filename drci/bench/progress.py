"""Shows how far `drci bench run` is, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from drci.bench import run
from drci.bench.results import one_line


@contextmanager
def progress_bar() -> Iterator[run.Progress]:
    """Shows a bar on a terminal, and elsewhere a line for each pair."""
    console = Console(stderr=True)
    name_column = TextColumn("{task.fields[name]:<40.40}", markup=False)
    columns = (TextColumn("{task.description}"), BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), name_column)
    with Progress(
        *columns, console=console, transient=True, refresh_per_second=2, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Starting", total=None, name="")

        def update(stage: str, done: int, total: int, name: str) -> None:
            bar.update(task, description=stage, completed=done, total=total, name=one_line(name).split("::")[-1])
            if done == 0 and not console.is_terminal:
                console.out(f"{stage}: {total} to run")

        yield update
