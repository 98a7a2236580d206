"""The `drci` command. Each module here imports what is heavy inside the command that needs it."""

import gc
import io
import sys
from typing import Annotated

import typer

from drci import __version__
from drci.cli import audit, bench, classify, demo, doctor, explain, flaky, init, poll, quarantine, serve, trunk
from drci.cli.output import ERROR_STATUS, complain
from drci.model.errors import DrciError

GC_THRESHOLD = 50_000  # at Python's 700, the collector takes a sixth of the time in imports and finds next to nothing

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    classify.classify,
    explain.explain,
    poll.poll,
    serve.serve,
    trunk.trunk,
    flaky.flaky,
    quarantine.quarantine,
    audit.audit,
    init.init,
    doctor.doctor,
    demo.demo,
):
    app.command()(command)
app.add_typer(bench.app, name="bench")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"drci {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Tell the author of a pull request which CI failures are theirs."""


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # reports hold emoji, whatever the locale
    try:
        app(prog_name="drci")
    except DrciError as error:
        complain(error)
        sys.exit(ERROR_STATUS)
