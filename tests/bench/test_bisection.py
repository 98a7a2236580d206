from dataclasses import replace
from datetime import UTC, datetime
from math import prod

import pytest

from drci.bench import bisection
from drci.bench.plan import BISECTION, TIP, BenchRun
from drci.model.bench import BenchRow, BenchVerdict, Problem

NOW = datetime(2026, 1, 1, tzinfo=UTC)
COMMITS = tuple("abcdefghijklmnop")
FOUND = BenchRun(TIP, "p", "cpu", "base", NOW, NOW, commits=COMMITS)


def row(change, noise=0.01):
    verdict = "inconclusive" if noise > 0.03 else "slower" if change >= 0.03 else "unchanged"
    return BenchRow("test", BenchVerdict(verdict), change, (change - noise, change + noise))


def bisect(planted, first=None, spoilt=None):
    """The search after each step. `first` replaces the change that the tip's run found, and `spoilt` others' rows."""

    def change(sha):
        return prod(factor for commit, factor in planted.items() if commit <= sha) - 1

    slower, steps, states = row(first or change("p")), [], []
    while step := bisection.next_step(FOUND, [slower], steps):
        found = (spoilt or {}).get(step[0]) or row(change(step[0]))
        steps.append(replace(FOUND, number=BISECTION, head_sha=step[0], findings=(found,)))
        states.append(bisection.search(FOUND, slower, steps))
    return states


@pytest.mark.parametrize("culprit", COMMITS)
def test_any_of_sixteen_is_found_in_five_steps_and_never_cleared(culprit):
    states = bisect({culprit: 1.1})
    assert (states[-1], len(states) <= 5) == (bisection.Bisection((culprit,), confirmed=True), True)
    assert all(culprit in state.suspects for state in states)


def test_a_false_alarm_accuses_nobody():
    states = bisect({}, first=0.1)
    assert states[-1].refuted
    assert min(len(state.suspects) for state in states) > 1


def test_a_first_figure_that_was_far_too_high_is_corrected():
    states = bisect({"c": 1.1}, first=0.5)
    assert [state.suspects for state in states if len(state.suspects) == 1] == [("c",)]


def test_the_larger_of_two_causes_is_found():
    assert bisect({"c": 1.05, "m": 1.3})[-1].suspects == ("m",)


def test_a_slowdown_that_many_commits_share_stays_a_range():
    suspects = bisect(dict.fromkeys("ghijk", 1.05))[-1].suspects
    assert len({*suspects} & {*"ghijk"}) >= 3


@pytest.mark.parametrize("useless", [row(0.0, noise=0.5), BenchRow("test", "inconclusive", problem=Problem.CRASHED)])
def test_a_commit_that_tells_nothing_clears_nothing(useless):
    assert bisect({"c": 1.2}, spoilt={"h": useless})[-1].suspects == ("c",)
    assert bisect({"h": 1.2}, spoilt={"h": useless})[-1].suspects == ("h", "i")


def test_the_names_fit_in_a_dispatch():
    slower = [replace(row(0.1), name=f"{number:0999}") for number in range(100)]
    assert len(bisection.next_step(FOUND, slower, [])[1]) == 60
