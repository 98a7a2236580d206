"""What any step may tell, passed or failed: versions installed, the commit checked out, and the source of secrets."""

import re
from dataclasses import dataclass, field

from drci.logs.pattern import decode
from drci.logs.stream import RawOpenings, clean, has_stamps
from drci.model.failure import Checkout

_MAX_PACKAGES = 5000
_NAME, _VERSION = r"([@\w][\w./+-]{0,200}+)", r"(v?\d[\w.+:~!-]{0,80}+)"
_INSTALLERS = (
    rf"go: downloading {_NAME} {_VERSION}",
    rf"Setting up {_NAME}(?::\w++)? \({_VERSION}\)",  # apt
    rf"(?:Installing|Using) ([a-z][\w-]*+) {_VERSION}(?=\n| with )",  # Bundler
    rf"\+ {_NAME} {_VERSION}(?=\n| \()",  # pnpm
    rf"  (?:-|•) Installing {_NAME} \({_VERSION}\)",  # Poetry
    rf"  \+ {_NAME} ++{_VERSION} ",  # mamba
    r"  ([\w.-]++) ++[\w./-]++::[\w.-]{1,80}?-(\d[\w.+!]*+)-\w++ *+(?=\n)",  # conda
    rf"   ++(?:Downloaded|Compiling|Checking) {_NAME} {_VERSION}(?=\n)",  # cargo
    rf"(?:\[INFO\] )?Downloaded from [\w.-]++: (?=\S++(?<=\.jar) )"  # Maven
    rf"(?:[^\s/]*+/){{1,60}}([\w.-]++)/{_VERSION}/[\w.+-]{{1,200}}+ ",
    rf"(?:│   |    ){{0,20}}+(?:├|└)── {_NAME}(?:\[[\w, -]++\])? v(\d[\w.+!-]{{0,80}}+)",  # uv tree, cargo tree
)
# Lines that list Python's packages, whose names are spelt in many ways.
_PYTHON_LISTS = (
    r" *+Successfully installed (?P<pip>.*+)",  # pip
    r"(?: \+ |[\w.-]++(?: installed)?: )?(?P<uv>[\w.-]++(?:==| @ )(?:[^\s,]|,(?=\w)| @ )++)"  # uv, tox
    r"(?=\n| \(from )",
    r"platform \w++ -- (?P<pytest>Python [^\s,]++, pytest-.*+)",  # pytest's banner
)
_PYTHON_TABLE = (  # of pip, uv or conda
    r"[ #]*+(?:Package|Name) ++Version\b.*+(?:\n[ ─-]++(?=\n))?(?P<table>(?:\n *+[\w.-]++ ++\d.*+)++)"
)
_TOOLS = r"Sphinx|PHPUnit|vite|webpack|Gradle|Maven|rustc|Node\.js|Next\.js|ESLint|Cypress|ruff|mypy"
_BEFORE_TOOL = r"(?:Running |Apache |Welcome to |▲ |│ )?"
# Vitest's banner has only "RUN".
_BANNER = rf" *+{_BEFORE_TOOL}(?P<tool>{_TOOLS}|RUN(?=  v)):? ++v?(?P<release>\d++\.\d[\w.-]{{0,80}}+)"
_IN_DOCKER = r"(?:#\d{1,4} \d{1,6}\.\d{1,3} |\d{1,2}\.\d{2,3} )?"
_GAP = r"(\x1b\[[\d;]*[A-Za-z]|[ •-])*"  # colours, indents and bullets
_MAY_TELL = RawOpenings(  # how each of the lines above starts
    rf"{_IN_DOCKER}({_GAP}(HEAD is now|##\[group\]Checking out the ref|Secret source: "
    rf"|go: down|Setting up|Successfully installed|(\[{_GAP}INFO{_GAP}\] )?Downloaded"
    rf"|platform \w+ -- |(# )?(Package|Name){_GAP} Version|(│ +)*(├|└)── |[\w.-]+{_GAP}=={_GAP}\d"
    rf"|[\w.-]+( installed)?:{_GAP}[\w.-]+(==| @ )|{_BEFORE_TOOL}{_GAP}({_TOOLS}|RUN):?{_GAP}v?\d"
    rf"|(Installing|Using|Compiling|Checking|\+){_GAP}[@\w][\w./+-]*{_GAP}( \(?|==){_GAP}v?\d)|  [\w.-]+ +[\w./-]+::)",
    lead="Z ",
)
_LIST = 2048  # bytes that are searched from such a line on, since they come in lists
_TABLE = 1 << 16  # the same for a table, of which only the heading is such a line
# Thousands of lines match, which RE2's Python binding is too slow for. Every repeat here is possessive or bounded.
_PACKAGES = re.compile(
    rf"\n{_IN_DOCKER}(?:{'|'.join(_INSTALLERS)}|{'|'.join(_PYTHON_LISTS)}|{_PYTHON_TABLE}|{_BANNER})", re.ASCII
)
_NAME_AND_VERSION = re.compile(r"(?<![^\s,])([a-z][\w.-]{0,200})(?:-|==(?=\d++[.!])| )(\d[\w.+!]{0,80}+)(?![^\s,])")
_SHA = r"[\da-f]{7,64}"
_CHECKOUT = re.compile(
    rf"\n(?:HEAD is now at (?P<commit>{_SHA})(?: Merge (?P<head>{_SHA}) into (?P<base>{_SHA}) *+(?=\n))?"
    r"|(?P<opening>##\[group\]Checking out the ref)|##\[endgroup\]|Switched to |Reset branch )",
    re.ASCII,
)
_SECRET_SOURCE = re.compile(r"\nSecret source: (\w++)")


@dataclass(slots=True)
class Facts:
    """Gathers these from a job's steps as they stream by."""

    searches: bool  # otherwise it only notes `from_a_runner`
    packages: dict[str, str] = field(default_factory=dict)
    checkout: Checkout | None = None
    secret_source: str | None = None  # "Actions" where the job got the repository's secrets
    from_a_runner: bool = False  # its lines have the runner's timestamps
    _checking_out: bool | None = None  # within the group in which the job's first checkout does so; None before that

    def gather(self, raw: bytes) -> None:
        """Only the lines that may tell something are cleaned, so a step that passed costs little."""
        stamped, end = has_stamps(raw), 0
        self.from_a_runner |= stamped
        while self.searches and end >= 0 and (line := _MAY_TELL.find(raw, end, stamped)):
            end = raw.find(b"\n", line[0] + _LIST)
            if raw.find(b" Version", line[0], end) >= 0:
                end = raw.find(b"\n", line[0] + _TABLE)
            lines = decode(clean(raw[line[0] : end if end >= 0 else None])) + "\n"
            self._note_checkout(lines)
            if not self.secret_source and (source := _SECRET_SOURCE.search(lines)):
                self.secret_source = source[1]
            if len(self.packages) < _MAX_PACKAGES:
                self._note_packages(lines)

    def _note_packages(self, lines: str) -> None:
        for match in _PACKAGES.finditer(lines):
            last = match.lastindex or 0
            if not match.lastgroup:
                self.packages[match[last - 1]] = match[last]
            elif tool := match["tool"]:
                self.packages["vitest" if tool == "RUN" else tool.lower().removesuffix(".js")] = match["release"]
            elif table := match["table"]:
                rows = (row.split() for row in _respelt(table).split("\n")[1:])
                self.packages.update((row[0], row[1]) for row in rows)
            else:
                self.packages.update(_NAME_AND_VERSION.findall(_respelt(match[last])))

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


def _respelt(python_packages: str) -> str:
    return python_packages.lower().replace("_", "-")
