from io import StringIO

from rich.console import Console

from drci.render.terminal import terminal
from tests.render.builders import full_report, report_full_of


def printed(report):
    console = Console(file=StringIO(), width=200, color_system=None)
    console.print(terminal(report))
    return console.file.getvalue()


def test_a_report_reads_without_colour():
    text = printed(full_report())
    for expected in (
        "3 New Failures",
        "NEW FAILURES - 3 jobs",
        "To run it: pytest tests/test_sum.py::test_sum",
        "Fixed on trunk in c7d8e9f",
        "macOS runners are down",
        "+12.0% slower (+10.0% to +14.0%): test_ppo[eager]",
        "History seen: 30 of 45 commits on main",
    ):
        assert expected in text


def test_strangers_cannot_steer_the_terminal():
    text = printed(report_full_of("[bold]x[/nope]:smile:\x1b]0;title\x07\x9b2J\u202e\r\ud800"))
    assert "[bold]x[/nope]:smile:" in text
    assert text.replace("\n", "").isprintable()
