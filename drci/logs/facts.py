"""What any step may tell, passed or failed: the versions that it installed, and the commit that it checked out."""

import re
from dataclasses import dataclass, field

from drci.logs.pattern import decode
from drci.logs.stream import RawOpenings, clean, has_stamps
from drci.logs.text import NEAR
from drci.model.failure import Checkout

_MAX_PACKAGES = 5000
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
_IN_DOCKER = r"(?:#\d{1,4} \d{1,6}\.\d{1,3} |\d{1,2}\.\d{2,3} )?"
_GAP = r"(\x1b\[[\d;]*[A-Za-z]|[ •-])*"  # colours, indents and bullets
_MAY_TELL = RawOpenings(  # how each of the lines above starts
    rf"{_IN_DOCKER}({_GAP}(HEAD is now|go: down|Setting up|Successfully installed|(\[{_GAP}INFO{_GAP}\] )?Downloaded"
    rf"|(Installing|Using|Compiling|Checking|\+){_GAP}[@\w][\w./+-]*{_GAP}( \(?|==){_GAP}v?\d)|  [\w.-]+ +[\w./-]+::)",
    lead="Z ",
)
_LIST = 2048  # bytes that are searched from such a line on, since they come in lists
# Thousands of lines match, which RE2's Python binding is too slow for. Every repeat here is possessive or bounded.
_INSTALLED = re.compile(rf"\n{_IN_DOCKER}(?:{'|'.join(_INSTALLERS)})", re.ASCII)
_PIP_PACKAGE = re.compile(r"(?<!\S)(\S{1,200})-([^\s-]{1,80}+)(?!\S)")
_SHA = r"[\da-f]{7,64}"
_HEAD = re.compile(rf"\nHEAD is now at ({_SHA})(?: Merge ({_SHA}) into ({_SHA}) *+\n)?", re.ASCII)


@dataclass(slots=True)
class Facts:
    packages: dict[str, str] = field(default_factory=dict)
    checkout: Checkout | None = None

    def gather(self, raw: bytes) -> None:
        """Only the lines that may tell something are cleaned, so a step that passed costs little."""
        stamped, end = has_stamps(raw), 0
        while end >= 0 and (line := _MAY_TELL.find(raw, end, stamped)):
            end = raw.find(b"\n", line[0] + _LIST)
            lines = decode(clean(raw[line[0] : end if end >= 0 else None])) + "\n"
            self.checkout = self.checkout or _checkout(lines)
            if len(self.packages) < _MAX_PACKAGES:
                self._note_packages(lines)

    def _note_packages(self, lines: str) -> None:
        for match in _INSTALLED.finditer(lines):
            last = match.lastindex or 0
            if match[last - 1] == "Successfully installed":
                self.packages.update(_PIP_PACKAGE.findall(match[last][:NEAR].lower().replace("_", "-")))
            else:
                self.packages[match[last - 1]] = match[last]


def _checkout(lines: str) -> Checkout | None:
    if not (match := _HEAD.search(lines)):
        return None
    commit, head, base = match.groups()
    return Checkout(head, base) if base else Checkout(commit)
