"""Splits a log into its steps, and gathers what the rules find in each."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from drci.logs import facts, toolchains
from drci.logs.pattern import WIDTH, Openings, Pattern, decode
from drci.logs.rule import Event, Finding, Restarted, Rule, Skip, Stopped, Tally
from drci.logs.scan import apply
from drci.logs.stream import BLOCK
from drci.logs.text import NEAR, REACH, Page, Span
from drci.model.failure import Checkout

_MAX_FINDINGS = 5000
MAX_PACKAGES = 5000
_SAMPLE = 2048

_MARKER = Openings(r"##\[(group\]Run |error\]|warning\])", r"Post job cleanup\.")
_PREFIX = re.compile(
    rb"\n(?:(?:#\d{1,4}+ \d{1,6}+\.\d{1,3}+|\d\.\d{3}|\d\d\.\d\d|\d{1,4}+:)(?: |(?=\n))"  # docker build, ctest
    rb"|\[(?:rank\d{1,3}+\]:|\d\]|\d\d:\d\d:\d\d\]) "  # torchrun, concurrently, gulp
    rb"|[@a-z][\w./-]{1,80}+(?: {1,40}+\|(?: |(?=\n))"  # docker compose
    rb"|[: ](?:test|build|lint|typecheck)(?::[\w-]{1,20}+)?: ))"  # turbo, pnpm
)
_SETTINGS = (b"with:", b"env:", b"shell: ", b"##[endgroup]")
_ONLY_STDERR = Pattern(r"^(\[notice\]|WARNING|DEPRECATION|$)")  # some actions mark all of it as errors
_ENDS_A_SCRIPT = Pattern(r"exit code|exited with|cancell?ed|timed out|^The (self-hosted |hosted )?runner")


@dataclass
class Step:
    """One step's output. A long one is read a window at a time, and only its end is kept."""

    user_rules: Sequence[Rule]
    first_line: int
    script: str = ""  # the command or action and its settings, as the runner echoes them
    clean_up: bool = False
    errors: deque[str] = field(default_factory=lambda: deque(maxlen=100))  # lines that the runner marked as such
    findings: list[Finding] = field(default_factory=list)
    overflowed: bool = False  # there was too much to report, so the rest was not read
    most_failed: int | None = None  # by the test tools' own count; None if no run came to its end
    reported_to: int = 0  # the last line of a test tool's report
    stopped: bool = False
    packages: dict[str, str] = field(default_factory=dict)
    checkout: Checkout | None = None
    _pieces: list[bytes | memoryview] = field(default_factory=list)
    _size: int = 0
    _read_to: int = 0

    @property
    def name(self) -> str:
        return self.script.partition("\n")[0]

    @property
    def failed(self) -> bool:
        """Problem matchers mark lines in scripts that pass too, so a script fails only by the runner's word."""
        if "\nshell: " in self.script:
            return any(map(_ENDS_A_SCRIPT.matches, self.errors))
        return not all(map(_ONLY_STDERR.matches, self.errors))

    def add(self, text: bytes | memoryview, *, diagnose: bool) -> None:
        self._pieces.append(text)
        self._size += len(text)
        if self._size > BLOCK + 2 * REACH:
            page = self._page()
            span = Span(page, self._read_to, page.text.rfind(b"\n", 0, max(0, len(page.text) - REACH)))
            self._read_to = max(self._read_to, span.end)
            self._note_facts(span)
            if diagnose:
                self._scan(span)
            keep = max(0, self._read_to - REACH)
            self.first_line = page.number(keep)
            self._pieces, self._size, self._read_to = [page.text[keep:]], len(page.text) - keep, self._read_to - keep

    def finish(self, *, diagnose: bool) -> Span:
        """Read what is left, and return the end of the output. A step that was skimmed can still be diagnosed."""
        if diagnose:
            self._scan(self._rest)
        return Span(self._rest.page, 0, self._rest.end)

    @property
    def last_line(self) -> int:
        return self._rest.page.number(self._rest.end)

    @cached_property
    def _rest(self) -> Span:
        """What no window has read, once the output is complete."""
        page = self._page()
        rest = Span(page, self._read_to, len(page.text))
        self._pieces.clear()
        self._note_facts(rest)
        return rest

    def _page(self) -> Page:
        """Prefixes are stripped only where a sample of the lines has them, which spares most logs a pass."""
        text = b"".join(self._pieces)
        tail = max(self._read_to, len(text) - NEAR)
        samples = range(self._read_to, tail, 8 * _SAMPLE)
        if _PREFIX.search(text, tail) or any(_PREFIX.search(text, at, at + _SAMPLE) for at in samples):
            text = text[: self._read_to] + _PREFIX.sub(b"\n", text[self._read_to :])
        return Page(text, self.first_line)

    def _note_facts(self, span: Span) -> None:
        self.checkout = self.checkout or facts.checkout(span)
        if len(self.packages) < MAX_PACKAGES:
            self.packages.update(islice(facts.packages(span), MAX_PACKAGES))

    def _scan(self, span: Span) -> None:
        if self.overflowed:
            return
        for rule in self.user_rules:
            self._note(event for hit in span.find_all(rule.pattern) for event in apply(rule, hit))
        self._note(toolchains.RULES.scan(span))
        self.overflowed |= span.page.effort <= 0

    def _note(self, events: Iterable[Event]) -> None:
        for event in events:
            match event:
                case Finding() if len(self.findings) < _MAX_FINDINGS:
                    self.findings.append(event)
                case Finding():
                    self.overflowed = True
                    return
                case Skip(lines):
                    self._read_to = max(self._read_to, lines.end)
                    self.reported_to = max(self.reported_to, lines.page.number(lines.end))
                case Tally(failed, line):
                    self.most_failed = max(failed, self.most_failed or 0)
                    self.reported_to = max(self.reported_to, line)
                case Stopped():
                    self.stopped = True
                case Restarted(line):
                    self.findings = [finding for finding in self.findings if finding.line > line]
                    self.most_failed, self.stopped = None, False


def split(blocks: Iterable[bytes], user_rules: Sequence[Rule], *, diagnose: bool) -> Iterator[Step]:
    """Yield each step once its output is complete. Echoed scripts and the runner's markers are taken out."""
    step = Step(user_rules, 0)
    for block in blocks:
        view, taken = memoryview(block), 0
        for start, end in _MARKER.spans(block):
            if start < taken:
                continue
            step.add(view[taken:start], diagnose=diagnose)
            taken, marker = start, block[start:end]
            if marker.endswith(b"]"):
                is_error = marker.endswith(b"error]")
                if is_error:
                    step.errors.append(decode(block[end : end + WIDTH].partition(b"\n")[0]).strip())
                step.add(b"\n" if is_error else b"\nWarning: ", diagnose=diagnose)
                taken = end
            elif header_end := _header_end(block, end) if marker.endswith(b" ") else end:
                yield step
                taken, line = header_end, step.last_line + block.count(b"\n", start, header_end)
                script = decode(block[end : min(header_end, end + NEAR)])
                step = Step(user_rules, line, script, clean_up=step.clean_up or not script)
        step.add(view[taken:], diagnose=diagnose)
    yield step


def _header_end(block: bytes, start: int) -> int | None:
    """Where a step's opening group ends. None for a script's own group that happens to be called "Run something"."""
    title, _, rest = block[start : start + WIDTH].partition(b"\n")
    if rest and not rest.lstrip().startswith((title.strip()[:40], *_SETTINGS)):
        return None
    end = block.find(b"\n##[", start)
    return end + len(b"\n##[endgroup]") if block.startswith(b"\n##[endgroup]", end) else None
