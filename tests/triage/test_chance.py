"""The model's arithmetic, starting with the example in docs/triage.md."""

import pytest

from drci.triage.chance import PRIOR_EXECUTIONS, Novelty, Trial, band, learned_rate, own_chance

ROW = Novelty.SOLID_TEST_COMMON_ERROR
RATE = learned_rate(30, 2800, ROW.prior_rate, PRIOR_EXECUTIONS)


def trials(failed, jobs=12, attempts=1):
    return [Trial(("ci.yml", f"test {n}"), attempts * (n < failed), int(n >= failed), RATE) for n in range(jobs)]


@pytest.mark.parametrize(
    ("edited", "attempts", "chance", "category"),
    [(False, 1, 0.036, "flaky"), (True, 1, 0.27, "unclassified"), (True, 2, 0.88, "new")],
)
def test_the_example_in_the_docs(edited, attempts, chance, category):
    found = own_chance(ROW, trials(1, attempts=attempts), edited=edited, share_read=1)
    assert (found, band(found)) == (pytest.approx(chance, rel=0.02), category)


def test_unread_history_weakens_blame_but_never_excuses():
    chances = [own_chance(ROW, trials(1, attempts=2), edited=True, share_read=share) for share in (1, 0.5, 0.01)]
    assert chances[0] > chances[1] > chances[2] == 0.5


def test_a_failure_in_every_job_is_the_prs_own():
    assert band(own_chance(ROW, trials(12), edited=False, share_read=1)) == "new"
