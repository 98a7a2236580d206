import pytest

from drci.bench.turns import Manner, enough

STEADY, NOISY = [0.001, -0.001] * 5, [0.2, -0.2] * 5


@pytest.mark.parametrize("lead", [0, 0.5, -0.5])
@pytest.mark.parametrize(
    ("ratios", "seconds", "stop"),
    [
        (STEADY, 0.05, False),
        (STEADY, 0.15, True),
        (STEADY[:9], 1, False),
        (NOISY, 0.15, False),
        (NOISY, 0.5, True),
        (NOISY[:3], 4, True),
        ([0], 4, False),
        ([0], 30, True),
    ],
)
def test_noise_earns_more_turns_whichever_side_leads(ratios, seconds, stop, lead):
    assert enough([ratio + lead for ratio in ratios], seconds) is stop


def test_a_pair_with_few_benchmarks_times_each_for_longer():
    assert [Manner(None, False, False, count).stretch for count in (1, 12, 27)] == [3, 2, 1]
