"""The sticky PR comment: within GitHub's size limit, and fingerprinted so that it is edited only for news."""

import hashlib
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from markupsafe import Markup

from drci.model.errors import DrciError
from drci.model.history import Depth
from drci.model.report import Report, Span, Verdict
from drci.render import markdown, summary, template
from drci.render.benchmarks import bench_tables
from drci.render.causes import abridged, sections
from drci.render.sample import SAMPLE

MARKER = "<!-- drci-comment -->"
FINGERPRINT = re.compile(rf"{MARKER}\s*<!-- fingerprint: ([0-9a-f]+) -->")
SIZE_LIMIT = 65_536
TEXT_LIMIT = SIZE_LIMIT - 100  # leaves room for the marker and the fingerprint
NOTICE_NAMES = 10
TOO_LONG = "The configured comment template gave more text than GitHub allows, so this is the built-in one."


@dataclass(frozen=True, slots=True)
class Link:
    title: str
    url: str  # may hold {owner}, {repo} and {pr}


@dataclass(frozen=True, slots=True)
class CommentStyle:
    template: str | None = None  # the source of a user's template
    links: tuple[Link, ...] = ()
    note: str = ""  # Markdown, shown under the links
    rebase_branch: str | None = None  # by default the trunk
    interval_minutes: float = 15
    dashboard_url: str | None = None  # the service's public address


@dataclass(frozen=True, slots=True)
class Room:
    """How much a template may show."""

    quiet_rows: int = 1000  # of each benchmark table
    changed_rows: int = 200
    names: int = 100  # of jobs or tests, in each list
    detailed: int = 500  # entries of each section that come with evidence and advice
    excused_entries: int = 500  # of each section that does not block
    entries: int = 500


GIVING_WAY = (
    ("quiet_rows", (200, 160, 120, 80, 40, 0)),
    ("changed_rows", (25,)),
    ("detailed", (100, 50, 20, 5)),
    ("names", (25, 5)),
    ("excused_entries", (100, 30, 5)),
    ("entries", (300, 200, 140, 100, 70, 50, 30, 10, 3)),
    ("changed_rows", (3,)),
    ("names", (1,)),
    ("detailed", (0,)),
)


def comment(report: Report, style: CommentStyle) -> str:
    report = abridged(report)
    return _marked(_text(report, style), _text(_steady(report), style))


def short_comment(report: Report) -> str:
    """Only the status, with no stranger's text in it."""
    text = (
        f"## {summary.headline(report)}\n\nAs of commit {report.pull.head_sha[:7]}. "
        f"The full report could not be posted; `drci classify {report.pull.number}` shows it."
    )
    return _marked(text, text)


def _marked(text: str, steady_text: str) -> str:
    digest = hashlib.sha256(steady_text.encode()).hexdigest()[:16]
    return f"{MARKER}\n<!-- fingerprint: {digest} -->\n\n{text}\n"


def is_ours(body: str) -> bool:
    """Whether the body starts with drci's marker. Anyone can post that, so check the author too."""
    return body.startswith(MARKER)


def fingerprint(body: str) -> str | None:
    """Equal for two comments that tell their reader the same."""
    match = FINGERPRINT.match(body)
    return match[1] if match else None


def check_template(source: str) -> None:
    """Raises DrciError, with the line, if the template does not compile or fails on a sample report."""
    if not _text(SAMPLE, CommentStyle(source, links=(Link("Docs", "https://docs.example"),), note="A note.")):
        raise DrciError("The comment template gives no text. Fill it in, or use the built-in one.")


def _steady(report: Report) -> Report:
    """The report with the parts that drift as history grows blanked."""
    verdicts = tuple(map(_steady_verdict, report.verdicts))
    return replace(report, verdicts=verdicts, depth=Depth(), passed=0 if report.no_ci else 1)


def _steady_verdict(verdict: Verdict) -> Verdict:
    findings = (
        replace(each, reason=(each.basis,), own_chance=None, other_pulls=(Span("#"),) if each.other_pulls else ())
        for each in verdict.findings
    )
    return replace(verdict, findings=tuple(findings))


def _text(report: Report, style: CommentStyle) -> str:
    """The fullest rendering that fits. Cutting it instead could leave a stranger's words outside their code span."""
    variables = _variables(report, style)

    @cache
    def within(room: Room) -> str | None:
        return template.render(style.template, {**variables, "room": room}, TEXT_LIMIT)

    def fits(room: Room) -> bool:
        return within(room) is not None

    rooms = [Room()] if fits(Room()) else list(_smaller_rooms())
    if (place := bisect_left(rooms, True, key=fits)) < len(rooms):
        return within(rooms[place]) or ""
    if style.template is not None:
        return _text(replace(report, warnings=(TOO_LONG, *report.warnings)), replace(style, template=None))
    commits = markdown.sentence(summary.commits(report))
    return f"## {summary.headline(report)}\n\n{commits}\n\nThe rest is too long to show."


def _smaller_rooms() -> Iterator[Room]:
    room = Room()
    for part, sizes in GIVING_WAY:
        for size in sizes:
            yield (room := replace(room, **{part: size}))


def _variables(report: Report, style: CommentStyle) -> dict[str, object]:
    owner, _, repo = report.repo.name.partition("/")
    links = style.links
    if style.dashboard_url:
        links = (Link("Details and history", style.dashboard_url.rstrip("/") + "/{owner}/{repo}/pull/{pr}"), *links)

    def filled(text: str) -> str:
        return text.replace("{owner}", owner).replace("{repo}", repo).replace("{pr}", str(report.pull.number))

    return {
        "report": report,
        "headline": Markup(summary.headline(report)),
        "commits": summary.commits(report),
        "notices": summary.notices(report, NOTICE_NAMES),
        "sections": sections(report),
        "benchmarks": bench_tables(report),
        "links": [Markup(markdown.link(filled(link.title), filled(link.url))) for link in links],
        "note": Markup(style.note.strip()),
        "rebase_branch": style.rebase_branch or report.trunk,
        "interval": Markup(f"{style.interval_minutes:g} minute{'' if style.interval_minutes == 1 else 's'}"),
    }
