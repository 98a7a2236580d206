"""Finds the commands in the text of a comment."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from itertools import pairwise

from markdown_it import MarkdownIt

from drci.render.comment import is_ours

LONGEST_COMMENT = 10_000  # characters; anyone can write one, so parsing it must be cheap
MOST_COMMANDS = 20  # in one comment
SHORTEST_SHA = 12  # hex digits; a fork's author can make a second commit that shares a shorter prefix

_LINE = re.compile(r"[/@]drci\s+(?P<verb>[a-z]+)\b(?P<rest>.*)", re.IGNORECASE)
_END = re.compile(r"[.!]?")
_SHA = re.compile(r"(?:\s+`?(?P<sha>[^\s`]+?)`?)?[.!]?")
_NOTE = re.compile(r"[\s:,.!-]*(?P<note>.*)")
_TEST = re.compile(
    r"""(?:\s+(?:(?P<ticks>`+)(?P<in_ticks>.+?)(?P=ticks)|"(?P<in_quotes>[^"]+)"|(?P<bare>\S+))"""
    r"(?:\s+(?P<count>\d{1,6})\s?(?P<unit>h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?)\b)?[\s:,.-]*(?P<note>.*))?",
    re.IGNORECASE,
)
_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}
_MARKDOWN = MarkdownIt("zero", {"html": True}).enable(
    ["backticks", "blockquote", "code", "fence", "heading", "html_block", "html_inline", "list", "newline"]
)


class Verb(StrEnum):
    REFRESH = "refresh"
    RERUN = "rerun"
    BENCHMARK = "benchmark"
    HELP = "help"
    WRONG = "wrong"
    REVERT = "revert"
    QUARANTINE = "quarantine"
    UNQUARANTINE = "unquarantine"


_ARGUMENTS = {verb.value: _END for verb in Verb} | {
    Verb.BENCHMARK: _SHA,
    Verb.WRONG: _NOTE,
    Verb.QUARANTINE: _TEST,
    Verb.UNQUARANTINE: _TEST,
}


@dataclass(frozen=True, slots=True)
class Command:
    verb: Verb
    sha: str = ""  # as it was typed, in lower case
    note: str = ""  # the reason that its author gave
    test: str = ""
    length: timedelta | None = None  # how long a quarantine is to last

    def names(self, head_sha: str, *, fork: bool) -> bool:
        """Whether it is about this head. A fork's code runs only on the word of someone who saw that very commit."""
        return head_sha.startswith(self.sha) and (not fork or len(self.sha) >= SHORTEST_SHA)


def parse(body: str) -> list[Command]:
    """The first command of each verb, or of each verb and test."""
    if len(body) > LONGEST_COMMENT or "drci" not in body.lower() or is_ours(body):
        return []
    commands: dict[tuple[Verb, str], Command] = {}
    for command in filter(None, map(_command, _own_lines(body))):
        commands.setdefault((command.verb, command.test), command)
    return list(commands.values())[:MOST_COMMANDS]


def _command(line: str) -> Command | None:
    words = _LINE.fullmatch(line.strip())
    pattern = _ARGUMENTS.get(words["verb"].lower()) if words else None
    if not (words and pattern and (arguments := pattern.fullmatch(words["rest"]))):
        return None
    given = defaultdict(str, arguments.groupdict(""))
    return Command(
        Verb(words["verb"].lower()),
        given["sha"].lower(),
        given["note"],
        (given["in_ticks"] or given["in_quotes"] or given["bare"]).strip(),
        int(given["count"]) * _UNITS[given["unit"][0].lower()] if given["count"] else None,
    )


def _own_lines(body: str) -> Iterator[str]:
    """The lines of plain paragraphs: not those of quotes, lists, code or hidden comments."""
    tokens = _MARKDOWN.parse(body)
    for opening, content in pairwise(tokens):
        if opening.type == "paragraph_open" and opening.level == 0:
            parts = (
                "\n" if part.type.endswith("break") else part.markup + part.content.replace("\n", " ") + part.markup
                for part in content.children or ()
            )
            yield from "".join(parts).split("\n")
