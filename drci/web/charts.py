"""Lays out the charts, in percent of their width and height, and draws those that a template is slow to print."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from math import floor, log10

from markupsafe import Markup

from drci.model.bench import BenchRow, TrunkTiming
from drci.model.subjects import StripCell
from drci.web.urls import web_url

REACHES = (0.05, 0.1, 0.25, 0.5, 1.0)
GRID_LINES = 4  # the most that a chart has above the one for zero
PITCH = 16  # pixels from one bar of a strip to the next
BARS = {  # by StripCell.failed: the class, the height and the meaning
    True: ("failed", 24, "failed this way"),
    False: ("passed", 8, "did not fail this way"),
    None: ("unknown", 2, "has no result"),
}


@dataclass(frozen=True, slots=True)
class ChangeScale:
    """An axis for relative changes, with zero in the middle. A change larger than `reach` is drawn at the edge."""

    reach: float

    def x(self, change: float) -> str:
        return f"{50 + 46 * max(-1, min(1, change / self.reach)):.1f}%"


def change_scale(rows: Iterable[BenchRow]) -> ChangeScale:
    widest = max((abs(end) for row in rows for end in row.interval or (row.change or 0,)), default=0)
    return ChangeScale(next((reach for reach in REACHES if reach >= widest), REACHES[-1]))


@dataclass(frozen=True, slots=True)
class Point:
    timing: TrunkTiming
    x: float
    y: float


@dataclass(frozen=True, slots=True)
class LineChart:
    points: list[Point]
    grid: list[tuple[float, float]]  # seconds, and their y


def line_chart(timings: Sequence[TrunkTiming]) -> LineChart:
    """Commits are evenly spaced. Time starts from zero, so that noise looks as small as it is."""
    lines = _grid_lines(max(timing.chained for timing in timings) or 1)

    def y(seconds: float) -> float:
        return round(100 - 100 * seconds / lines[-1], 2)

    points = [
        Point(timing, round(100 * (place + 0.5) / len(timings), 2), y(timing.chained))
        for place, timing in enumerate(timings)
    ]
    return LineChart(points, [(seconds, y(seconds)) for seconds in lines])


@dataclass(frozen=True, slots=True)
class Bar:
    place: int
    kind: str
    value: float
    x: float
    y: float
    height: float


@dataclass(frozen=True, slots=True)
class BarChart:
    bars: list[Bar]
    width: float  # how wide each bar is
    grid: list[tuple[float, float]]  # values, and their y


def bar_chart(stacks: Sequence[Mapping[str, float]], top: float | None = None) -> BarChart:
    """Each stack has a value for each kind. Without a `top`, the highest stack sets the scale."""
    lines = [0, top / 2, top] if top else _grid_lines(max(GRID_LINES, *(sum(bar.values()) for bar in stacks)))
    pitch, bars = 100 / len(stacks), []
    for place, stack in enumerate(stacks):
        y = 100.0
        for kind, value in (part for part in stack.items() if part[1]):
            y -= (height := 100 * value / lines[-1])
            bars.append(Bar(place, kind, value, round(pitch * (place + 0.1), 2), round(y, 2), round(height, 2)))
    return BarChart(bars, round(pitch * 0.8, 2), [(value, round(100 - 100 * value / lines[-1], 2)) for value in lines])


def _grid_lines(highest: float) -> list[float]:
    """Returns round values from zero to just above it."""
    power = 10.0 ** floor(log10(highest / GRID_LINES))
    step = next(size * power for size in (1, 2, 5, 10, 20) if size * power * GRID_LINES > highest)
    return [step * number for number in range(int(highest / step) + 2)]


def strip(cells: Sequence[StripCell]) -> Markup:
    """Draws a bar for each commit, and an arrow under the tested one."""
    width = len(cells) * PITCH
    size = f'width="{width}" height="34" viewBox="0 0 {width} 34" preserveAspectRatio="none"'
    return _svg(size, "".join(_bar(cell, place * PITCH) for place, cell in enumerate(cells)))


def interval(row: BenchRow, scale: ChangeScale) -> Markup:
    """Draws a benchmark's change as a dot on the line of its interval."""
    shapes = '<line class="rule" x1="50%" x2="50%" y2="16"/>'
    if row.interval:
        low, high = map(scale.x, row.interval)
        shapes += f'<line x1="{low}" x2="{high}" y1="8" y2="8"/>'
    return _svg(f'class="{row.verdict}" height="16"', f'{shapes}<circle cx="{scale.x(row.change or 0)}" cy="8" r="4"/>')


def _bar(cell: StripCell, x: int) -> str:
    kind, height, meaning = BARS[cell.failed]
    title = f"<title>{escape(cell.commit.sha[:7])} {meaning}</title>"
    bar = f'<path class="{kind}" d="M{x} 24h12v-{height}h-12z">{title}</path>'
    if url := web_url(cell.url):
        bar = f'<a href="{escape(url)}" tabindex="-1">{bar}</a>'
    return f'{bar}<path d="M{x} 34h12l-6-8z"/>' if cell.tested else bar


def _svg(attributes: str, shapes: str) -> Markup:
    return Markup(f'<svg {attributes} aria-hidden="true">{shapes}</svg>')
