"""Finds the source files and lines that a failure's own lines name, whichever tool printed them."""

import re
from functools import lru_cache

from drci.logs.pattern import Pattern
from drci.logs.signature import forward_slashes
from drci.model.failure import Place

MAX_PLACES = 12

_PATH = r"(?:[A-Za-z]:(?=[/\\]))?[\w@~+./\\-]{1,400}+"
_PLACE = re.compile(
    r"(?<![\w@~+./\\-])(?:"
    r'File "(?P<quoted>[^"\n]{1,400}+)", line (?P<quoted_line>\d{1,7}+)'
    r"|at (?:[\w.@-]{1,80}+//?){0,2}(?P<package>(?:[a-z_]\w*+\.){0,20}+)[^\s(]{1,300}+ ?"
    r"\((?P<source>[\w$-]++\.[a-z]++):(?P<source_line>\d{1,7}+)\)"
    rf"|(?P<path>{_PATH})(?::|: ?[\[(]|\((?=[\d,]++\) ?:)|:line | (?:on )?line )(?P<line>\d{{1,7}}+)(?!\w|\.\d)"
    r")"
)
# Without a folder, only a known ending tells a file from a host or an attribute, as in `db.local:5432`.
_FILE_NAME = re.compile(
    r"^(?!//).*/[^/@]*\.[A-Za-z][a-z\d+]{0,9}$|(?:^|/)[A-Z][a-z]+file$"
    r"|^[^/@]+\.(?:py[ix]?|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|groovy|gradle|clj|[cf]s|vb|\wsproj|rb|php|p[lm]"
    r"|[ch](?:pp|xx|c|h|uh?)?|mm?|swift|dart|exs?|erl|hs|mli?|jl|lua|zig|[Rr]|t|sh|ps1|sql|proto|tf|bzl|cmake|robot"
    r"|feature|ya?ml|toml|json|xml|ini|cfg|txt|md|rst|html|s?css)$"
)
_INSTALLED = Pattern(
    r"(^|/)(site-packages|dist-packages|node_modules|hostedtoolcache|\.?venv|\.tox|\.nox|gems|pkg/mod)/",
    r"(^|/)(\.cargo/(registry|git)|\.rustup|\.m2|\.nuget|\.pub-cache|_pytest|[Ll]ib/(python|pypy|ruby)[\d.]*)/",
    r"^(/usr/(local/)?(lib|lib64|include|go|share)|/rustc|/opt/(conda|homebrew)|/Library|/Applications|/_)/",
    r"^(library/(std|core|alloc|test)/|<|_testmain\.go$|(testing|runtime|reflect|sync|time)/\w+\.go$)",
    r"^(javax?|jdk|sun|com/sun|kotlinx?|scala|groovy|junit|worker/org)/",
    r"^org/(junit|opentest4j|assertj|hamcrest|testng|mockito|scalatest|spockframework|codehaus/groovy)/",
    r"^org/(gradle/(api/)?internal|gradle/process|apache/maven/surefire)/",
)
_FRAME = re.compile(r'\s*+(?:at |File "|<frozen |❯ |# |\S++ (?:in \S++|\+0x\w++)$)')
_LINE_NUMBER = re.compile(r"[:(\[ ]\d")
_CAUSED_BY = re.compile(r"\n[ \t]*+Caused by: ")


def places(lines: str, file: str = "", line: int = 0) -> tuple[Place, ...]:
    """The places in a failure's lines, innermost first. `file` and `line` are where its tool says that it lies."""
    named = [place for cause in reversed(_CAUSED_BY.split(lines)) for place in _in_order(cause)]
    if path := _source_path(file):
        if line:
            named.insert(0, (path, line))
        elif not any(other.endswith(path.lstrip("./")) or path.endswith(other) for other, _ in named):
            named.append((path, 0))
    return tuple(Place(*place) for place in _within_limit(list(dict.fromkeys(named))))


@lru_cache(maxsize=4096)
def is_installed_frame(line: str) -> bool:
    """Whether the line is a stack frame in an installed package or the runtime, and says nothing else."""
    if not _FRAME.match(line):
        return False
    if "<frozen " in line or "(node:" in line:
        return True
    place = _PLACE.search(line)
    if place and place["source"]:
        return _INSTALLED.matches(place["package"].replace(".", "/"))
    return bool(place and _INSTALLED.matches(forward_slashes(place["quoted"] or place["path"])))


def _in_order(lines: str) -> list[tuple[str, int]]:
    """Python prints the innermost frame last, except in a dump after a crash. Other languages print it first."""
    named = [place for line in filter(_LINE_NUMBER.search, lines.split("\n")) for place in _in_line(line)]
    is_python = named and all(path.endswith(".py") for path, _ in named)
    return named[::-1] if is_python and "most recent call first" not in lines else named


@lru_cache(maxsize=1024)
def _in_line(text: str) -> list[tuple[str, int]]:
    """The places in one line. It is remembered, since the failures of a job share most of their frames."""
    return [
        (path, int(quoted_line or source_line or line))
        for quoted, quoted_line, package, source, source_line, plain, line in _PLACE.findall(text)
        if (path := _source_path(quoted or plain or package.replace(".", "/") + source))
    ]


@lru_cache(maxsize=4096)
def _source_path(text: str) -> str:
    """The path with forward slashes; empty for a host, an installed package, the runtime, or what names no file."""
    path = forward_slashes(text)
    path = path.removeprefix("//") if path.startswith("///") else path  # what follows "file:" in a URL
    return path if path.isprintable() and _FILE_NAME.search(path) and not _INSTALLED.matches(path) else ""


def _within_limit(named: list[tuple[str, int]]) -> list[tuple[str, int]]:
    """A deep stack keeps one line of each file, and then its two ends: where it went wrong, and who called."""
    if len(named) > MAX_PLACES:
        first_lines = dict(reversed(named))
        named = [(path, line) for path, line in named if first_lines[path] == line]
    outer = MAX_PLACES // 3
    return named if len(named) <= MAX_PLACES else named[: MAX_PLACES - outer] + named[-outer:]
