"""The PR comment. It is kept short, and carries a fingerprint so that it is edited only for news."""

import hashlib
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from markupsafe import Markup

from drci.model.errors import DrciError
from drci.model.history import Depth
from drci.model.report import Report, Span, Verdict
from drci.render import markdown, template
from drci.render.benchmarks import bench_tables
from drci.render.sample import SAMPLE
from drci.render.summary import Summary, commits, headline, notices, summarise

MARKER = "<!-- drci-comment -->"
FINGERPRINT = re.compile(rf"{MARKER}\s*<!-- fingerprint: ([0-9a-f]+) -->")
SIZE_LIMIT = 65_536
TEXT_LIMIT = SIZE_LIMIT - 100  # leaves room for the marker and the fingerprint
READABLE = 7_800  # characters for all but the benchmarks' tables
TOO_LONG = "The configured comment template gave more text than GitHub allows, so this is the built-in one."


@dataclass(frozen=True, slots=True)
class Link:
    title: str
    url: str  # may hold {owner}, {repo} and {pr}


@dataclass(frozen=True, slots=True)
class CommentStyle:
    """The settings that shape a comment."""

    template: str | None = None  # the source of a user's template
    links: tuple[Link, ...] = ()
    note: str = ""  # Markdown, shown under the links
    rebase_branch: str | None = None  # by default the trunk
    interval_minutes: float = 15
    dashboard_url: str | None = None  # the service's public address


@dataclass(frozen=True, slots=True)
class Room:
    """How much a template may show."""

    quiet_rows: int = 1000  # rows of each benchmark table that did not change
    changed_rows: int = 200  # rows of each benchmark table that did
    names: int = 10  # jobs, tests or errors in each list
    detailed: int = 4  # entries of each section that come with their reason, command and evidence
    excused_entries: int = 20  # entries of each section that does not block
    entries: int = 30  # entries of each section that does
    excerpt: int = 1000  # characters of each log excerpt


# What gives way, in order: first so that the failures fit in READABLE, then so that all fits GitHub's limit.
FOR_READING = (
    ("names", (5,)),
    ("excerpt", (600,)),
    ("excused_entries", (10,)),
    ("names", (3,)),
    ("detailed", (3,)),
    ("excused_entries", (5,)),
    ("entries", (20, 14, 10)),
    ("excerpt", (300,)),
    ("detailed", (2,)),
    ("excused_entries", (3,)),
    ("entries", (7, 5)),
    ("names", (2,)),
    ("detailed", (1,)),
    ("excused_entries", (2,)),
    ("excerpt", (0,)),
    ("entries", (3, 2)),
)
FOR_GITHUB = (("quiet_rows", (200, 160, 120, 80, 40, 0)), ("changed_rows", (25, 3)), ("names", (1,)), ("entries", (1,)))


def comment(report: Report, style: CommentStyle) -> str:
    summary = summarise(report)
    return _with_marker(_text(summary, style), _text(summarise(_steady(summary.report)), style))


def short_comment(report: Report) -> str:
    """Gives only the status, with no stranger's text in it."""
    text = (
        f"## {headline(report)}\n\nAs of commit {report.pull.head_sha[:7]}. "
        f"The full report could not be posted; `drci classify {report.pull.number}` shows it."
    )
    return _with_marker(text, text)


def _with_marker(text: str, steady_text: str) -> str:
    digest = hashlib.sha256(steady_text.encode()).hexdigest()[:16]
    return f"{MARKER}\n<!-- fingerprint: {digest} -->\n\n{text}\n"


def is_ours(body: str) -> bool:
    """Tells whether the body starts with drci's marker. Anyone can post that, so check the author too."""
    return body.startswith(MARKER)


def fingerprint(body: str) -> str | None:
    """Returns a value that is equal for two comments that tell their reader the same."""
    match = FINGERPRINT.match(body)
    return match[1] if match else None


def check_template(source: str) -> None:
    """Raises DrciError, with the line, if the template does not compile or fails on a sample report."""
    if not _text(
        summarise(SAMPLE), CommentStyle(source, links=(Link("Docs", "https://docs.example"),), note="A note.")
    ):
        raise DrciError("The comment template gives no text. Fill it in, or use the built-in one.")


def _steady(report: Report) -> Report:
    """Blanks the parts of a report that drift as history grows, which are no news."""
    verdicts = tuple(map(_steady_verdict, report.verdicts))
    return replace(report, verdicts=verdicts, depth=Depth(), passed=0 if report.no_ci else 1)


def _steady_verdict(verdict: Verdict) -> Verdict:
    findings = (
        replace(
            finding,
            reason=(finding.basis,),
            evidence=(),
            own_chance=None,
            other_pulls=(Span("#"),) if finding.other_pulls else (),
        )
        for finding in verdict.findings
    )
    return replace(verdict, findings=tuple(findings))


def _text(summary: Summary, style: CommentStyle) -> str:
    """Renders as much as fits. Cutting the text instead could leave a stranger's words outside their code span."""
    variables = _variables(summary, style)

    def fullest(rooms: Sequence[Room], limit: int, **changes: object) -> tuple[Room, str | None]:
        @cache
        def within(room: Room) -> str | None:
            notes = notices(summary.report, room.names, summary.next_step)
            shown = {"room": room, "notes": notes, "notices": [("👉 Next: ", *summary.next_step), *notes]}
            return template.render(style.template, variables | shown | changes, limit)

        fits_at_once = within(rooms[0]) is not None
        place = 0 if fits_at_once else bisect_left(rooms[:-1], True, key=lambda room: within(room) is not None)
        return rooms[place], within(rooms[place])

    room, text = fullest(_ever_smaller(Room(), FOR_READING), READABLE, benchmarks=[])
    if text is None or variables["benchmarks"]:
        _, text = fullest(_ever_smaller(room, FOR_GITHUB), TEXT_LIMIT)
    if text is not None:
        return text
    report = summary.report
    if style.template is not None:
        warned = replace(report, warnings=(TOO_LONG, *report.warnings))
        return _text(replace(summary, report=warned), replace(style, template=None))
    return f"## {summary.headline}\n\n{markdown.sentence(commits(report))}\n\nThe rest is too long to show."


def _ever_smaller(room: Room, giving_way: Sequence[tuple[str, Sequence[int]]]) -> list[Room]:
    rooms = [room]
    for part, sizes in giving_way:
        rooms += [replace(rooms[-1], **{part: size}) for size in sizes]
    return rooms


def _variables(summary: Summary, style: CommentStyle) -> dict[str, object]:
    report, links = summary.report, style.links
    owner, _, repo = report.repo.name.partition("/")
    if site := (style.dashboard_url or "").rstrip("/"):
        links = (Link("Details and history", site + "/{owner}/{repo}/pull/{pr}"), *links)
        links += (Link("My PR is red: now what?", f"{site}/help"),) if report.verdicts else ()

    def filled(text: str) -> str:
        return text.replace("{owner}", owner).replace("{repo}", repo).replace("{pr}", str(report.pull.number))

    return {
        "report": report,
        "headline": Markup(summary.headline),
        "next_step": summary.next_step,
        "commits": commits(report),
        "sections": summary.sections,
        "benchmarks": bench_tables(report),
        "links": [Markup(markdown.link(filled(link.title), filled(link.url))) for link in links],
        "note": Markup(style.note.strip()),
        "rebase_branch": style.rebase_branch or report.trunk,
        "interval": Markup(f"{style.interval_minutes:g} minute{'' if style.interval_minutes == 1 else 's'}"),
    }
