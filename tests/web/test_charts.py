import pytest

from drci.model.bench import TrunkTiming
from drci.web.charts import change_scale, line_chart
from tests.render.builders import TIME, row


@pytest.mark.parametrize("slowest", [0, 3e-9, 0.002, 0.004, 1, 39.9, 40])
def test_a_chart_starts_at_zero_and_holds_every_point(slowest):
    chart = line_chart([TrunkTiming("a", TIME, 99, slowest / 2), TrunkTiming("b", TIME, 99, slowest)])
    assert (chart.grid[0], chart.grid[-1][1]) == ((0, 100), 0)
    assert 3 <= len(chart.grid) <= 5
    assert all(0 <= point.y <= 100 for point in chart.points)


def test_a_huge_change_is_drawn_at_the_edge():
    scale = change_scale([row("a", change=7.0)])
    assert [scale.x(change) for change in (-0.5, 0, 7)] == ["27.0%", "50.0%", "96.0%"]
