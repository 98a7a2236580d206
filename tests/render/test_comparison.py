from drci.model.bench import BenchVerdict, Comparison, HotSpot
from drci.render.comparison import as_text
from tests.render.builders import row


def test_a_time_is_rounded_before_its_unit_is_chosen():
    table = as_text(Comparison((row("a", change=-0.0001, base_mean=0.00099999, head_mean=0.0013),)))
    assert table.splitlines()[1] == "unchanged  +0.0%   -2.0% to +2.0%  1 ms  1.3 ms  6      a"


def test_hot_spots_follow_the_table():
    slower = row("a", BenchVerdict.SLOWER, 0.2, hot_spots=(HotSpot("turn\x1b", "gears.py", 0.002, edited=True),))
    lines = as_text(Comparison((slower,))).splitlines()
    assert lines[3:5] == ["Where a gained time:", "  +2 ms a call: turn in gears.py (edited)"]
