import pytest

from drci.render.terminal import terminal
from tests.render.builders import failure, finding, full_report, report, report_full_of, verdict


def test_a_report_reads_without_colour():
    text = terminal(full_report())
    for expected in (
        "2 New Failures",
        "Next: Fix the 2 new failures, starting with",
        "NEW FAILURES - 3 jobs",
        "To run it: pytest tests/test_sum.py::test_sum",
        "Fixed on trunk in c7d8e9f",
        "macOS runners are down",
        "12% slower (+10.0% to +14.0%): test_ppo[eager]",
        "+110 μs a call: Loss.forward in rl/ppo.py (edited)",
        "hung in this PR: test_load\n    on head: no answer",
        "History seen: 30 of 45 commits on main",
    ):
        assert expected in text


def test_strangers_cannot_steer_the_terminal():
    text = terminal(report_full_of("[bold]x[/nope]:smile:\x1b]0;title\x07\x9b2J\u202e\r\ud800"))
    assert "[bold]x[/nope]:smile:" in text
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("on_screen", [False, True])
def test_no_line_is_wrapped_or_padded(monkeypatch, on_screen):
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("rich.console.Console.is_terminal", on_screen)
    command = f"pytest 'tests/test_sum.py::test_sum[{'a b ' * 50}]'"
    text = terminal(report(verdict(1, finding(what=failure(command=command)))))
    assert f"    To run it: {command}" in text.splitlines()
    assert " \n" not in text
    assert ("\x1b[" in text) == on_screen
