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
    rf"{_IN_DOCKER}({_GAP}(HEAD is now|##\[group\]Checking out the ref|Secret source: "
    rf"|go: down|Setting up|Successfully installed|(\[{_GAP}INFO{_GAP}\] )?Downloaded"
    rf"|(Installing|Using|Compiling|Checking|\+){_GAP}[@\w][\w./+-]*{_GAP}( \(?|==){_GAP}v?\d)|  [\w.-]+ +[\w./-]+::)",
    lead="Z ",
)
_LIST = 2048  # bytes that are searched from such a line on, since they come in lists
# Thousands of lines match, which RE2's Python binding is too slow for. Every repeat here is possessive or bounded.
_INSTALLED = re.compile(rf"\n{_IN_DOCKER}(?:{'|'.join(_INSTALLERS)})", re.ASCII)
_PIP_PACKAGE = re.compile(r"(?<!\S)(\S{1,200})-([^\s-]{1,80}+)(?!\S)")
_SHA = r"[\da-f]{7,64}"
_CHECKOUT = re.compile(
    rf"\n(?:HEAD is now at (?P<commit>{_SHA})(?: Merge (?P<head>{_SHA}) into (?P<base>{_SHA}) *+(?=\n))?"
    r"|(?P<opening>##\[group\]Checking out the ref)|##\[endgroup\]|Switched to |Reset branch )",
    re.ASCII,
)
_SECRET_SOURCE = re.compile(r"\nSecret source: (\w++)")


@dataclass(slots=True)
class Facts:
    packages: dict[str, str] = field(default_factory=dict)
    checkout: Checkout | None = None
    secret_source: str | None = None  # "Actions" where the job got the repository's secrets
    from_a_runner: bool = False  # its lines have the runner's timestamps
    _checking_out: bool | None = None  # within the group in which the job's first checkout does so; None before that

    def gather(self, raw: bytes) -> None:
        """Only the lines that may tell something are cleaned, so a step that passed costs little."""
        stamped, end = has_stamps(raw), 0
        self.from_a_runner |= stamped
        while end >= 0 and (line := _MAY_TELL.find(raw, end, stamped)):
            end = raw.find(b"\n", line[0] + _LIST)
            lines = decode(clean(raw[line[0] : end if end >= 0 else None])) + "\n"
            self._note_checkout(lines)
            if not self.secret_source and (source := _SECRET_SOURCE.search(lines)):
                self.secret_source = source[1]
            if len(self.packages) < _MAX_PACKAGES:
                self._note_packages(lines)

    def _note_packages(self, lines: str) -> None:
        for match in _INSTALLED.finditer(lines):
            last = match.lastindex or 0
            if match[last - 1] == "Successfully installed":
                self.packages.update(_PIP_PACKAGE.findall(match[last][:NEAR].lower().replace("_", "-")))
            else:
                self.packages[match[last - 1]] = match[last]

    def _note_checkout(self, lines: str) -> None:
        """On a reused workspace, the old tree is reset first, and named in the same words."""
        for match in _CHECKOUT.finditer(lines) if self._checking_out is not False else ():
            if match["opening"] and self._checking_out is None:
                self.checkout, self._checking_out = None, True
            elif match["commit"] and not self.checkout:
                self.checkout = Checkout(match["head"], match["base"]) if match["base"] else Checkout(match["commit"])
            elif self._checking_out:
                self._checking_out = False
                return
