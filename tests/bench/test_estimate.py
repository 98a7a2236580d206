import math

import pytest

from drci.bench.compare import last_share
from drci.bench.estimate import from_history, from_pairs, t_quantile
from drci.bench.verdict import Standard


@pytest.mark.parametrize(
    ("tail", "freedom", "printed"),
    [
        (0.025, 1, 12.706),
        (0.025, 2, 4.303),
        (0.05, 3, 2.353),
        (0.025, 7, 2.365),
        (0.0005, 10, 4.587),
        (0.005, 120, 2.617),
    ],
)
def test_t_quantiles_agree_with_the_printed_table(tail, freedom, printed):
    assert t_quantile(tail, freedom) == pytest.approx(printed, abs=5e-4)


def test_the_worked_example_in_the_docs():
    estimate = from_pairs([math.log(ratio) for ratio in (1.09, 1.11, 1.10, 1.08, 1.12, 1.10)])
    assert estimate.change == pytest.approx(0.100, abs=5e-4)
    assert estimate.interval(Standard(0.03, 0.05 / 2 * last_share(6) / 25).typical_tail) == pytest.approx(
        (0.061, 0.141), abs=5e-4
    )


def test_only_recent_history_counts():
    recent = [1.0, 1.01] * 15
    assert from_history(0.1, [5.0, 1.0, 9.0, *recent]) == from_history(0.1, recent)


def test_unusable_history_is_left_out():
    assert from_history(0.1, [1.0, 0.0, -1.0, math.nan, math.inf, 1.0]) is None
