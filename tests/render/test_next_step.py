from dataclasses import replace

import pytest

from drci.model.bench import BenchState, BenchVerdict
from drci.model.failure import Kind
from drci.model.report import Basis, Category, Remedy, Status
from drci.render.check import check_output
from drci.render.comment import CommentStyle, comment
from drci.render.data import as_json
from drci.render.summary import summarise
from drci.render.terminal import terminal
from drci.render.words import plain
from tests.render.builders import FIX, bench, failure, finding, in_run, report, row, run, verdict

REPO = "--repo github.com/acme/widgets"
FLAKE = finding(Category.FLAKY)
DOUBT = finding(Category.UNCLASSIFIED, basis=Basis.UNCONFIRMED)
SLOWER = bench(row("a.py::test_step", BenchVerdict.SLOWER, 0.2))
TO_FIND_OUT = "to find out whether this PR is at fault"
REQUIRED = "so that the required checks pass"

STEPS = {
    "Nothing to do.": report(),
    "Nothing to do, since none of the failures is this PR's.": report(verdict(1, FLAKE)),
    "Fix the failure of test_sum.": report(verdict(1), verdict(2, DOUBT), conflicts=True, pending=("docs",)),
    "Fix the failure of t and 1 more test.": report(verdict(1, *(finding(what=failure(test)) for test in "tu"))),
    "Fix this error: KeyError: 'a'": report(
        verdict(1, *(finding(what=failure(test, "KeyError: 'a'")) for test in "tu"))
    ),
    "Fix the failing test in a.js.": report(verdict(1, finding(what=failure("cart › adds the tax", file="a.js")))),
    "Fix the lint error in a.py.": report(verdict(1, finding(what=failure(None, kind=Kind.LINT, file="a.py")))),
    "Resolve the merge conflict with main.": report(verdict(1, DOUBT), conflicts=True),
    "Wait until the latest push has been triaged.": report(verdict(1), superseded=True),
    f"Rerun test (1) to find out whether this PR is at fault: gh run rerun --job 1 {REPO}": report(
        in_run(9, verdict(1, DOUBT))
    ),
    f"Once CI has finished, rerun 2 jobs {TO_FIND_OUT}: gh run rerun 9 --failed {REPO}": report(
        in_run(9, verdict(1, DOUBT)), in_run(9, verdict(2, DOUBT)), pending=("docs",)
    ),
    "For test (1), ask later.": report(
        verdict(1, finding(Category.UNCLASSIFIED, basis=Basis.MISSING_DATA, advice=(("Ask later.",),)))
    ),
    "Ask a maintainer to approve its CI.": report(awaiting_approval=(run(),)),
    "Find out why this PR makes the benchmark test_step slower.": report(benchmarks=(SLOWER,)),
    "Wait for the benchmarks.": report(benchmarks=(bench(state=BenchState.RUNNING),)),
    "Wait for CI.": report(verdict(1, FLAKE, required=True), pending=("docs",)),
    "To get the change tested, rerun it.": report(
        verdict(1, FLAKE), untested=("a",), to_get_tested=(("Rerun it.",),), status=Status.PENDING
    ),
    f"Rerun test (1) {REQUIRED}: gh run rerun --job 1 {REPO}": report(
        in_run(9, verdict(1, FLAKE)), in_run(9, verdict(2, FLAKE, name="gate", echo_of=1, required=True))
    ),
    f"Rerun 2 jobs {REQUIRED}: gh run rerun --job 1 {REPO} && gh run rerun --job 2 {REPO}": report(
        *(in_run(n, verdict(n, FLAKE, required=True)) for n in (1, 2))
    ),
    "Rebase onto the latest main, where the break has ended, so that the required checks pass.": report(
        verdict(1, FLAKE, required=True), verdict(2, finding(Category.BROKEN_TRUNK, fixed_in=FIX), required=True)
    ),
    "Wait for the fix in #14 to be merged, and then rebase, so that the required checks pass.": report(
        verdict(1, finding(Category.BROKEN_TRUNK, fixing_pulls=(14,)), required=True)
    ),
    f"Rerun test (3) {REQUIRED}: gh run rerun --job 3 {REPO}": report(
        in_run(9, verdict(3, finding(Category.BROKEN_TRUNK, fixed_in=FIX, remedy=Remedy.RERUN), required=True))
    ),
    "Wait until main is fixed, and then rebase, so that the required checks pass.": report(
        verdict(1, finding(Category.BROKEN_TRUNK), required=True)
    ),
}


@pytest.mark.parametrize("expected", STEPS)
def test_the_next_step(expected):
    assert plain(summarise(STEPS[expected]).next_step, links=False) == expected


def test_every_view_gives_the_same_step():
    conflicted = report(conflicts=True)
    step = "Resolve the merge conflict with main."
    assert as_json(conflicted)["next_step"] == step
    for view in (terminal(conflicted), comment(conflicted, CommentStyle()), check_output(conflicted).text):
        assert f"Next: {step}" in view.replace("`", "").replace("*", "")


def test_the_author_of_a_fork_may_have_to_ask_for_a_rerun():
    doubt = report(in_run(9, verdict(1, DOUBT)))
    assert "ask a maintainer" in plain(summarise(replace(doubt, pull=replace(doubt.pull, fork=True))).next_step)
