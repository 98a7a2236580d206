"""Results go to standard output, and errors and progress to standard error."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from drci.model.errors import DrciError

if TYPE_CHECKING:
    from drci.model.report import Report
    from drci.render.comment import CommentStyle

ERROR_STATUS = 2


def emit(text: str) -> None:
    """Prints a result. A reader that has had enough, such as `head`, does not change the exit status."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def check_format(*, as_json: bool, brief: bool, markdown: bool) -> None:
    """Refuses flags for a report's format that do not go together."""
    if as_json and markdown:
        raise DrciError("--json and --markdown exclude each other; pass one")
    if brief and not as_json:
        raise DrciError("--brief shortens the JSON; add --json")


def show(
    report: "Report", style: "CommentStyle", *, as_json: bool = False, brief: bool = False, markdown: bool = False
) -> None:
    from drci.render import comment, data, terminal
    from drci.render.brief import brief_json

    if as_json:
        emit(json.dumps(brief_json(report) if brief else data.as_json(report)))
    elif markdown:
        emit(comment.comment(report, style))
    else:
        emit(terminal.terminal(report))


def complain(problem: object) -> None:
    print("drci:", "".join(char if char.isprintable() else " " for char in str(problem)), file=sys.stderr)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A line on standard error that says what is going on, where that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda text: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Starting") as status:
        yield lambda text: status.update(Text(text))
