"""Finds the commands in the text of a comment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

from markdown_it import MarkdownIt

from drci.render.comment import is_ours

LONGEST_COMMENT = 10_000  # characters; anyone can write one, so parsing it must be cheap
SHORTEST_SHA = 12  # hex digits; a fork's author can make a second commit that shares a shorter prefix

_LINE = re.compile(
    r"[/@]drci\s+(?:(?:(?P<verb>refresh|rerun|help)|benchmark(?:\s+`?(?P<sha>[^\s`]+?)`?)?)[.!]?|wrong\b[\s:,.!-]*(?P<note>.*))",
    re.IGNORECASE,
)
_MARKDOWN = MarkdownIt("zero", {"html": True}).enable(
    ["backticks", "blockquote", "code", "fence", "heading", "html_block", "html_inline", "list", "newline"]
)


class Verb(StrEnum):
    REFRESH = "refresh"
    RERUN = "rerun"
    BENCHMARK = "benchmark"
    HELP = "help"
    WRONG = "wrong"


@dataclass(frozen=True, slots=True)
class Command:
    verb: Verb
    sha: str = ""  # as it was typed, in lower case
    note: str = ""  # what is wrong

    def names(self, head_sha: str, *, fork: bool) -> bool:
        """Whether it is about this head. A fork's code runs only on the word of someone who saw that very commit."""
        return head_sha.startswith(self.sha) and (not fork or len(self.sha) >= SHORTEST_SHA)


def parse(body: str) -> list[Command]:
    """The first command of each verb."""
    if len(body) > LONGEST_COMMENT or "drci" not in body.lower() or is_ours(body):
        return []
    found: dict[Verb, Command] = {}
    for line in _own_lines(body):
        if match := _LINE.fullmatch(line.strip()):
            verb = Verb.WRONG if match["note"] is not None else Verb((match["verb"] or Verb.BENCHMARK).lower())
            found.setdefault(verb, Command(verb, (match["sha"] or "").lower(), match["note"] or ""))
    return list(found.values())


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
