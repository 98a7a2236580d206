"""The sandbox in which comment templates run. Whatever a template prints is made safe unless it says otherwise."""

import textwrap
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from io import StringIO

from jinja2 import PackageLoader, StrictUndefined, Template, TemplateSyntaxError, Undefined
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from drci.model.errors import DrciError
from drci.model.report import Span, counted
from drci.render import advice, markdown, units
from drci.render.words import excerpt, one_line

BUILT_IN = "comment.md.j2"
USERS_FILE_NAME = "<template>"  # what Jinja calls a template made from a string


def _as_markdown(value: object) -> object:
    match value:
        case Markup() | int() | float() | Undefined():  # prints as nothing, or raises for a misspelt name
            return value
        case None:
            return ""
        case Span():
            return Markup(markdown.sentence((value,)))
        case tuple() if all(isinstance(part, str | Span) for part in value):
            return Markup(markdown.sentence(value))
        case _:
            return Markup(markdown.code(str(value)))


_environment = ImmutableSandboxedEnvironment(
    loader=PackageLoader("drci.render"),
    undefined=StrictUndefined,
    autoescape=True,  # so that macros and blocks give Markup, which passes through `finalize` untouched
    finalize=_as_markdown,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters.update(
    text=lambda text: Markup(markdown.prose(str(text))),
    link=lambda text, url: Span(str(text), str(url or "")),
    cell=lambda value: Markup(str(_as_markdown(value)).replace("|", r"\|")),
    counted=lambda count, noun: Markup(markdown.prose(counted(count, noun))),
    duration=lambda seconds: Markup(units.duration(seconds)),
    rate=lambda seconds: Markup(units.rate(seconds)),
    block=lambda text, indent=0: Markup(textwrap.indent(markdown.block(str(text)), " " * indent, lambda line: True)),
    excerpt=excerpt,
    where=advice.where,
    explanation=advice.explanation,
    command=advice.command,
    evidence=advice.evidence,
    lists=advice.lists,
    places=advice.places,
    details=advice.details,
    rebase_advice=advice.rebase_advice,
)


def render(source: str | None, variables: Mapping[str, object], limit: int) -> str | None:
    """Renders a user's template, or else the built-in one. Gives up with None once the text is past the limit."""
    if source is None:
        return _within(_environment.get_template(BUILT_IN).generate(variables), limit)
    with _errors_explained():
        return _within(_compiled(source).generate(variables), limit)


@lru_cache(maxsize=32)
def _compiled(source: str) -> Template:
    return _environment.from_string(source.removeprefix("\N{BYTE ORDER MARK}"))


def _within(chunks: Iterator[str], limit: int) -> str | None:
    text = StringIO()
    for chunk in chunks:
        text.write(chunk)
        if text.tell() > limit:
            return None
    return text.getvalue().strip()


@contextmanager
def _errors_explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a template is a program, and can fail in any way
        if isinstance(error, TemplateSyntaxError):
            line, problem = error.lineno, error.message
        else:
            frames = reversed(traceback.extract_tb(error.__traceback__))
            line = next((frame.lineno or 1 for frame in frames if frame.filename == USERS_FILE_NAME), 1)
            problem = f"{type(error).__name__}: {error}"
        raise DrciError(
            f"The comment template fails at line {line}: {one_line(problem or '').rstrip('.')}. "
            "Correct it (docs/configuration.md lists what a template receives), or use the built-in one."
        ) from error
