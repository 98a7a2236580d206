"""Rates how much a line of any tool sounds like an error."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from drci.logs import network, toolchains
from drci.logs.pattern import Pattern
from drci.logs.text import Hit

MARKED, STRONG, NAMED = 4, 3, 2  # weights; below these, 1 only sounds wrong

_READ = 1000  # characters of a line

WARNING = Pattern(r"(?i)^\W*(npm |ERROR\] )?(warn|notice|debug|deprecat)|warning:|^(Ign|W):", r"^[IW]\d{4} \d\d:")
PASSING = Pattern(
    r"(?i)^\W*(ok|pass(ed)?|skip(ped)?)\W|^\s*(✓|✔|√)|\.\.\. ok$|^=== (RUN|PAUSE|CONT|NAME)|^\s*# Subtest",
    r"\b(PASSED|SKIPPED|XFAIL|STARTED)\b|^\[ +(RUN|OK) +\]|^Test Case .* started",
    *toolchains.verdicts.PASSED,
    r"\.{3}(Passed|Skipped)$| skipped \(",
)
_HARMLESS = Pattern(
    *WARNING.alternatives,
    *PASSING.alternatives,
    r"(?i)^\W*info\b|(errors?|fail\w*)\W{1,30}0\b|\bignor(ed|ing)\b|\b(0|no|without) (errors?|fail\w+)",
    r"^[\d\W]*(T[\d:.]+Z?\W+)?(INFO|DEBUG|TRACE|WARN(ING)?)\b|\blevel\W{1,3}(debug|info|trace|warn)",
    r"^Unable to find image .* locally$",  # so Docker pulls it
    r"^-- .* - (?i:failed|not found)$|^(\[[\d/ %]+\] )?(Compiling |Building [A-Z]+ object|Running `)",
)
_OPENS_AS_ERROR = Pattern(
    r"(?i)^\W*([\w./-]+: |\[?[\d:. TZ-]+\]? )?\[?(error|fatal|panic|fail(ed|ure)?|critical|err)\b[^-/.]",
    r"^\s*(E: |Write-Error: |❌|✖|✗|✘|×|CONFLICT)",
    r"\b(FAIL|FAILED|FAILURE|ERROR|FATAL)\b",
)
NAMES_AN_ERROR = Pattern(
    r"(?i)(^|[^\w/.-])(errors?|fail(s|ed|ures?|ing)?|fatal|exception|denied|timed out|abort(ed|ing)|violations?)"
    r"($|[^\w/.-]|\.($|\W))",
    r"\w(Error|Exception)($|[^\w/.+-]|\.($|\W))",
)
SOUNDS_WRONG = Pattern(
    r"(?i)(^|[^\w/.+-])(cannot|can't|could ?n[o']t|unable to|not found|no such|refused|invalid|missing|unexpected"
    r"|mismatch|exceed(s|ed)|forbidden|unauthorized|(does|did|is|are|was) ?n[o']t|out of (date|sync|bounds|memory)"
    r"|unrecogni[sz]ed|unsupported|must|too (many|large|long|big)|outdated|broken|vulnerabilit\w+"
    r"|ha(s|ve) no|lacks|rejected|stale|differs?|(over|above|below) (the|its) .*(budget|limit|threshold)"
    r"|undefined|unresolved|incompatible|regress(ed|ions?)|not (met|allowed|permitted|supported))($|[^\w/-])"
)
ERROR_LIKE = Pattern(*_OPENS_AS_ERROR.alternatives, *NAMES_AN_ERROR.alternatives)
ANY_COMPLAINT = Pattern(*ERROR_LIKE.alternatives, *SOUNDS_WRONG.alternatives)
_WEIGHTS = [(STRONG, _OPENS_AS_ERROR), (NAMED, NAMES_AN_ERROR), (1, SOUNDS_WRONG)]
_SIDE_JOB = Pattern(r"(?i)upload|telemetry|\b(sc)?cache\b|metric")
_SUMS_UP = Pattern(  # numbers, and words that would fit any failure
    r"(?i)^[^a-z]*((errors?|fail(s|ed|ures?|ing)?|problems?|issues?|warnings?|violations?|vulnerabilit(y|ies)|offenses?"
    r"|found|detected|total|summary|results?|tests?|checks?|build|compile|lint(ed|ing)?|validation|files?|modules?|code"
    r"|passed|skipped|suppressed|contexts|finished|completed|aborted|treated|affected|strict|mode|expected|unexpected"
    r"|high|moderate|low|critical|severity|emitted|while|running|packages?|projects?|workspaces?|targets?|tasks?|run"
    r"|see|above|below|logs?|reports?|output|details|for|did|not|pass|occurred|encountered|during|have|has|out"
    r"|then|are|the|your|some|one|or|more|and|with|in|of|from|by|to|as|there|is|was|were|m?s)([^a-z]+|$))+$",
    r"(?i)^\W*(failed( \w+)?: +[\w@/#:-]+(, [\w@/#:-]+)*|[\w@/#:-]+\W+failed( in [\d.]+ ?m?s)?\W*)$",  # a name
)
_NOISE = Pattern(
    r"^([^A-Za-z]|[A-Za-z][^A-Za-z])*[A-Za-z]?$",  # no word at all
    r"^(##\[|\[command\]|\++ |(real|user|sys)\t|at \S+( ?\(|$)|File \"|raise |from \S+:\d|\d+: +0x|\.\.\. \d+ more)",
    r"^\[[A-Z]+\]\s+(at \S+\(|\.\.\.)",  # a frame behind a log's level
    r"^(>? *\d+ *\||\||\[?(?i:hint|note|help|tip)\b)|:\d+: note: ",
)
_PYTHON_FRAME = Pattern(r'^[ |\t]*File ".*", line \d+')
FILE = re.compile(r"(?<!\S)[\w./-]{1,200}\w\.[a-z][a-z\d]{0,4}(?![^\s:,])")


def says_something(text: str) -> bool:
    """Whether a line is more than a stack's frame, quoted code, or word that something else failed."""
    return bool(text) and not _is_noise(text[:_READ])


@lru_cache(maxsize=1024)
def _is_noise(text: str) -> bool:
    return _NOISE.matches(text) or toolchains.WRAPPER.matches(text)


@lru_cache(maxsize=1024)
def _weight(text: str) -> int:
    weight = next((weight for weight, pattern in _WEIGHTS if pattern.matches(text)), 0)
    if not weight or _HARMLESS.matches(text) or network.RETRYING.matches(text):
        return 0
    return 1 if _SIDE_JOB.matches(text) else weight


def is_quoted_code(hit: Hit) -> bool:
    return bool(hit.indent and (above := next(hit.above(500).backwards(), None)) and above.find(_PYTHON_FRAME))


def only_sums_up(text: str) -> bool:
    """Whether a line says that something failed, or how much did, but not why."""
    return not text.endswith(":") and _SUMS_UP.matches(text)


@dataclass(eq=False)
class LogLine:
    hit: Hit
    text: str
    marked: bool  # as an error, by the runner

    @property
    def weight(self) -> int:
        """How much it looks like an error, from 0 to MARKED."""
        return MARKED if self.marked else _weight(self.text[:_READ])

    @cached_property
    def sums_up(self) -> bool:
        return only_sums_up(self.text)
