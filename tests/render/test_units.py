import pytest

from drci.render.units import difference, duration, percent, rate


@pytest.mark.parametrize(
    ("seconds", "time", "calls"),
    [
        (2.5, "2.5 s", "0.4 Ops/s"),
        (0.0589363, "58.9 ms", "17 Ops/s"),
        (0.0009999, "1 ms", "1 KOps/s"),
        (1.234e-5, "12.3 μs", "81 KOps/s"),
        (4e-8, "40 ns", "25 MOps/s"),
        (0.0, "0 ns", ""),
        (None, "", ""),
    ],
)
def test_units_scale(seconds, time, calls):
    assert (duration(seconds), rate(seconds)) == (time, calls)


def test_a_change_has_a_sign_but_no_negative_zero():
    assert [percent(change) for change in (0.12, -0.08, -0.0001)] == ["+12.0%", "-8.0%", "+0.0%"]


def test_a_difference_has_a_word_and_no_sign():
    changes = -0.22, 0.085, 0.09996, 7.88
    assert list(map(difference, changes)) == ["22% faster", "8.5% slower", "10% slower", "788% slower"]
