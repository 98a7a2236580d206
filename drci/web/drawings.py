"""The small drawings. A page holds hundreds of their shapes, which a template is slow to print."""

from collections.abc import Sequence
from html import escape

from markupsafe import Markup

from drci.model.bench import BenchRow
from drci.model.subjects import StripCell
from drci.web.charts import ChangeScale
from drci.web.urls import web_url

PITCH = 16  # pixels from one bar of a strip to the next
BARS = {  # by StripCell.failed: the class, the height and the meaning
    True: ("failed", 24, "failed this way"),
    False: ("passed", 8, "did not fail this way"),
    None: ("unknown", 2, "has no result"),
}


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
