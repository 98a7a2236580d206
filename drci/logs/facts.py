"""What any step may tell, passed or failed: the versions that it installed, and the commit that it checked out."""

import re
from collections.abc import Iterator

from drci.logs.pattern import Openings, decode
from drci.logs.text import Span
from drci.model.failure import Checkout

_NAME, _VERSION = r"([@\w][\w./+-]{0,200}+)", r"(v?\d[\w.+:~!-]{0,80}+)"
_INSTALLERS = (
    rf"go: downloading {_NAME} {_VERSION}",
    rf"Setting up {_NAME}(?::\w++)? \({_VERSION}\)",  # apt
    rf"(?:Installing|Using) ([a-z][\w-]*+) {_VERSION}(?=\n| with )",  # Bundler
    rf"\+ {_NAME} {_VERSION}(?=\n| \()",  # pnpm
    rf" \+ {_NAME}=={_VERSION}",  # uv
    rf"  (?:-|•) Installing {_NAME} \({_VERSION}\)",  # Poetry
    rf"  \+ {_NAME} ++{_VERSION} ",  # mamba
    r"  ([\w.-]++) ++[\w./-]++::[\w.-]{1,80}?-(\d[\w.+!]*+)-\w++ *+(?=\n)",  # conda
    rf"   ++(?:Downloaded|Compiling|Checking) {_NAME} {_VERSION}(?=\n)",  # cargo
    rf"(?:\[INFO\] )?Downloaded from [\w.-]++: \S{{1,300}}/([\w.-]++)/{_VERSION}/[\w.+-]{{1,200}}\.jar ",  # Maven
    r" *+(Successfully installed) (.*+)",  # pip
)
_MAY_INSTALL = Openings(  # how each of the lines above starts
    r"go: down|Setting up|Installing|Using|\[INFO\] Downloaded|  (-|•) Installing|  [\w.-]+ +[\w./-]+::",
    r" *(\+ [@\w][\w./+-]*(==| +)v?\d|Downloaded|Compiling|Checking|Successfully installed)",
)
_LIST = 4096  # bytes that are searched from such a line on, since they come in lists
# Thousands of lines match, which RE2's Python binding is too slow for. Every repeat here is possessive or bounded.
_INSTALLED = re.compile(rf"\n(?:{'|'.join(_INSTALLERS)})".encode())
_SHA = r"[\da-f]{7,64}"
_CHECKED_OUT = Openings("HEAD is now at ")
_HEAD = re.compile(rf"(?m)\nHEAD is now at ({_SHA})(?: Merge ({_SHA}) into ({_SHA}) *+$)?".encode())


def packages(output: Span) -> Iterator[tuple[str, str]]:
    for match in _installed(output.page.text, output.start, output.end):
        last = match.lastindex or 0
        name, version = decode(match[last - 1]), decode(match[last])
        if name == "Successfully installed":
            parts = (package[:200].rpartition("-") for package in version.split(maxsplit=2000))
            yield from ((name.lower().replace("_", "-"), version) for name, _, version in parts if name)
        else:
            yield name, version


def _installed(text: bytes, start: int, end: int) -> Iterator[re.Match[bytes]]:
    while (first := _MAY_INSTALL.find(text, start, end)) >= 0:
        if (start := text.find(b"\n", first + _LIST, end)) < 0:
            start = end
        yield from _INSTALLED.finditer(text, first, start + 1)


def checkout(output: Span) -> Checkout | None:
    first = _CHECKED_OUT.find(output.page.text, output.start, output.end)
    if first >= 0 and (match := _HEAD.search(output.page.text, first, output.end)):
        commit, head, base = map(decode, match.groups(b""))
        return Checkout(head, base) if base else Checkout(commit)
    return None
