"""Text as GitHub Markdown that cannot ping anyone, refer to an issue or break the layout around it."""

import re
from itertools import count
from urllib.parse import quote, unquote

from drci.model.report import Sentence, Span
from drci.render.words import DiffLink, one_line, printable

TEXT_LIMIT = 1000  # also keeps code delimiters below 80 backticks, past which GitHub's parser ignores them
URL_LIMIT = 1000
LONGEST_RUN = 200  # a code block keeps no more backticks in a row, since 255 would close any fence

BACKTICKS = re.compile(r"`+")
SYNTAX = re.compile(r"[\\`*_\[\]<>&|~$^]")
ACTIVE = re.compile(rf"{SYNTAX.pattern}|[@#]|://|www\.|gh-\d", re.IGNORECASE)
WEB_URL = re.compile(r"https?://(?:[^/?#]*@)?(?P<host>[^/?#]+)(?P<rest>.*)", re.IGNORECASE)
GITHUB_HOST = re.compile(r"(www\.)?github\.com\.?(:\d*)?", re.IGNORECASE)
THREAD = r"/+(issues|pull|discussions)/+\d"
GITHUB_THREAD = re.compile(THREAD, re.IGNORECASE)
ENTERPRISE_THREAD = re.compile(rf"/+[^/]+/+[^/]+{THREAD}", re.IGNORECASE)


def code(text: str) -> str:
    """Makes a code span, the only place where GitHub leaves any text alone."""
    text = one_line(text, TEXT_LIMIT)
    if "`" not in text:
        return f"`{text or ' '}`"
    runs = {len(run) for run in BACKTICKS.findall(text)}
    delimiter = "`" * next(length for length in count(1) if length not in runs)
    return f"{delimiter} {text} {delimiter}"


def block(text: str) -> str:
    """Makes a code block, which keeps every space and has a copy button. It must start on a line of its own."""
    text = BACKTICKS.sub(lambda run: run[0][:LONGEST_RUN], "\n".join(map(printable, text.split("\n"))))
    fence = "`" * max([3, *(len(run) + 1 for run in BACKTICKS.findall(text))])
    return f"{fence}\n{text}\n{fence}"


def prose(text: str) -> str:
    """Makes running text. A word that GitHub would act on is set as code, since escaping does not stop a mention."""
    text = printable(text)[:TEXT_LIMIT]
    if not ACTIVE.search(text):
        return text
    return " ".join(code(word) if ACTIVE.search(word) else word for word in text.split(" "))


def sentence(parts: Sentence) -> str:
    result = ""
    for part in parts:
        piece = prose(part) if isinstance(part, str) else _span(part)
        would_fuse = result[-1:] + piece[:1] in ("``", "![")  # into one delimiter, or into an image
        result += f" {piece}" if would_fuse else piece
    return result.strip()


def link(title: str, url: str) -> str:
    """Makes a link to an address that the repository's owner chose."""
    return f"[{_label(title)}]({_destination(url)})"


def _span(span: Span) -> str:
    url = span.url if isinstance(span, DiffLink) else _quiet_url(span.url or "")
    if not url:
        return code(span.text) if span.code else prose(span.text)
    if not span.code:
        return link(span.text, url)
    # At the start of a line, "[...]:" defines a reference, even inside backticks.
    return f"[{code(one_line(span.text).replace(']:', '] :'))}]({_destination(url)})"


def _quiet_url(url: str) -> str | None:
    """Returns a web address in a form that leaves no backlink on an issue or PR, or None if it has no such form."""
    parts = WEB_URL.fullmatch(url) if len(url) <= URL_LIMIT and url.isprintable() else None
    if not parts:
        return None
    path = unquote(parts["rest"])
    if GITHUB_HOST.fullmatch(unquote(parts["host"])):
        return f"https://redirect.github.com{parts['rest']}" if GITHUB_THREAD.search(path) else url
    return None if ENTERPRISE_THREAD.match(path) and parts["host"] != "redirect.github.com" else url


def _label(text: str) -> str:
    return SYNTAX.sub(r"\\\g<0>", one_line(text))


def _destination(url: str) -> str:
    return quote(url, safe="%/:?#=&+,;@!~").replace("&", "&amp;")
