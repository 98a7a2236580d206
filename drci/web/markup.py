"""Pages as HTML. Whatever a template prints is escaped, and loses the characters that could disguise it."""

from collections.abc import Mapping
from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from drci.model.report import Sentence, Span, Status, counted
from drci.render import advice, summary, units, words
from drci.render import trunk as sentences
from drci.render.benchmarks import hot_spot
from drci.web import charts, urls
from drci.web.charts import change_scale
from drci.web.urls import LocalLink, web_url


def link(text: str, url: str | None) -> Markup:
    return sentence((Span(text, url, code=False),))


def sentence(parts: Sentence, whole: str | None = None) -> Markup:
    """The words that count the rest of a cut list become a link to `whole`, a page that has all of it."""
    linked = (LocalLink(part, whole, code=False) if whole and isinstance(part, words.More) else part for part in parts)
    return Markup().join(part if isinstance(part, str) else _span(part) for part in linked)


def _span(span: Span) -> Markup:
    sha = (span.url or "").rpartition("/commit/")[2]
    if span.code and len(span.text) == 7 and sha.startswith(span.text) and sha.isalnum():
        text = _sha(sha)
    else:
        text = Markup("<code>{}</code>" if span.code else "{}").format(span.text)
    is_safe = isinstance(span, LocalLink) or web_url(span.url)
    return Markup('<a href="{}">{}</a>').format(span.url, text) if is_safe else text


def _sha(sha: str) -> Markup:
    """Prints a whole SHA. The style sheet shows only its start, and selecting it copies all of it."""
    return Markup('<code class="sha" title="{0}">{0}</code>').format(sha)


def _moment(time: datetime) -> Markup:
    return Markup(f'<time datetime="{time.isoformat()}">{time:%Y-%m-%d %H:%M} UTC</time>')


_environment = Environment(
    loader=PackageLoader("drci.web"),
    undefined=StrictUndefined,
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.globals.update(
    advice=advice, summary=summary, sentences=sentences, change_scale=change_scale, Status=Status
)
_environment.filters.update(
    web_url=web_url,
    link=link,
    sentence=sentence,
    moment=_moment,
    short_date=lambda day: f"{day:%b} {day.day}",
    sha=_sha,
    log_link=words.log_link,
    chart_url=urls.chart_url,
    commits_url=urls.commits_url,
    url_of_test=urls.url_of_test,
    failure_url=urls.failure_url,
    job_url=urls.job_url,
    break_url=urls.break_url,
    hot_spot=hot_spot,
    difference=units.difference,
    strip_drawing=charts.strip,
    interval_drawing=charts.interval,
    compact=units.compact,
    counted=counted,
    duration=units.duration,
    rate=units.rate,
    percent=units.percent,
)


def compile_templates() -> None:
    for name in _environment.list_templates():
        _environment.get_template(name)


def render(template: str, values: Mapping[str, object]) -> str:
    html = _environment.get_template(f"{template}.html").render(values)
    return "\n".join(map(words.printable, html.split("\n")))
