"""Pages as HTML. Whatever a template prints is escaped, and loses the characters that could disguise it."""

from collections.abc import Mapping
from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from drci.insight.trunk import Result
from drci.model.report import Sentence, Span, Status
from drci.render import advice, summary, units, words
from drci.web.charts import change_scale


def web_url(url: str | None) -> str:
    """Empty unless it is a web address: another app's check may point anywhere."""
    return url if url and url.lower().startswith(("https://", "http://")) and url.isprintable() else ""


def link(text: str, url: str | None) -> Markup:
    return sentence((Span(text, url, code=False),))


def sentence(parts: Sentence) -> Markup:
    return Markup().join(words.printable(part) if isinstance(part, str) else _span(part) for part in parts)


def _span(span: Span) -> Markup:
    text = Markup("<code>{}</code>" if span.code else "{}").format(words.printable(span.text))
    return Markup('<a href="{}">{}</a>').format(span.url, text) if web_url(span.url) else text


def _lines(text: str) -> Markup:
    return Markup("\n").join(words.printable(line.expandtabs(4)) for line in text.split("\n"))


def _moment(time: datetime) -> Markup:
    return Markup(f'<time datetime="{time.isoformat()}">{time:%Y-%m-%d %H:%M} UTC</time>')


def _shown(value: object) -> object:
    return words.printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_environment = Environment(
    loader=PackageLoader("drci.web"),
    undefined=StrictUndefined,
    autoescape=True,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.globals.update(
    advice=advice, summary=summary, units=units, change_scale=change_scale, Result=Result, Status=Status
)
_environment.filters.update(
    web_url=web_url, link=link, sentence=sentence, lines=_lines, moment=_moment, counted=words.counted
)


def compile_templates() -> None:
    for name in _environment.list_templates():
        _environment.get_template(name)


def render(template: str, values: Mapping[str, object]) -> str:
    return _environment.get_template(f"{template}.html").render(values)
