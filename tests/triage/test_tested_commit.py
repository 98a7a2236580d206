"""A PR is compared with the trunk that it was really tested on."""

from dataclasses import replace

import pytest

from drci.model.failure import Checkout
from tests.triage.story import HEAD, Story, X, job, pull, sha


def test_a_merged_checkout_is_compared_with_that_tip_and_not_the_merge_base():
    assert Story("..XX").category(X, on=3, base=0) == "broken_trunk"
    assert Story("XX..").category(X, on=3, base=0) == "new"


def test_a_bare_head_is_compared_with_the_merge_base():
    assert Story("XX....").category(X, on=1, bare=True, hour=6) == "broken_trunk"


def test_without_a_checkout_line_the_tip_of_that_moment_is_taken():
    other_repository = job("test", X, checkout=Checkout("0123abc"))
    [verdict] = Story("..XX..").report(other_repository, on=3).verdicts
    assert (verdict.category, verdict.decisive.tested) == ("broken_trunk", sha(3))


@pytest.mark.parametrize("named", [sha(0), "b" * 40], ids=["before the merge base", "not on trunk"])
def test_a_forged_checkout_line_excuses_nothing(named):
    forged = job("test", X, checkout=Checkout(HEAD, named))
    assert Story("XX....").report(forged, base=3).verdicts[0].category == "unclassified"


@pytest.mark.parametrize("blind", "c-!r")
def test_the_nearest_runs_stand_in_for_one_that_tells_nothing(blind):
    assert Story(f"..XX{blind}X").category(X, on=4) == "broken_trunk"
    assert Story(f"XX..{blind}.").category(X, on=4) == "new"


def test_a_stacked_pr_is_compared_with_its_merge_base_on_the_trunk():
    stacked = replace(pull(), base_ref="lower-pr")
    assert Story("XX....").category(X, base=1, pull=stacked) == "broken_trunk"
