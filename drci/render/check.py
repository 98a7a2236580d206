"""What the check run shows. Its summary is the JSON that PyTorch's merge bot reads."""

import json
from collections.abc import Iterator
from typing import Any

from drci.model.ci import Annotation, CheckOutput, Job, Run
from drci.model.failure import Place
from drci.model.report import Category, Report, Status, Verdict
from drci.render import advice, markdown
from drci.render.causes import origins
from drci.render.summary import Summary, summarise
from drci.render.words import one_line, plain

SUMMARY_LIMIT = 65_535
ANNOTATION_LIMIT = 50  # GitHub takes no more in one request
LINES_SHOWN = 10
NAME_LIMIT = 1000  # so that one job under each key always fits
KEYS = ("FAILED", "FLAKY", "BROKEN_TRUNK", "UNSTABLE", "UNKNOWN", "AWAITING_APPROVAL")
EXCUSES = {Category.FLAKY: "FLAKY", Category.BROKEN_TRUNK: "BROKEN_TRUNK", Category.UNSTABLE: "UNSTABLE"}

# GitHub shows the summary as Markdown. These characters can only occur inside strings, where JSON can spell them.
INERT = str.maketrans({char: f"\\u{ord(char):04x}" for char in "<`@#$!"})

Record = dict[str, Any]
Groups = dict[str, list[Record]]


def check_output(report: Report) -> CheckOutput:
    summary = summarise(report)
    lists = (json.dumps(groups, separators=(",", ":")).translate(INERT) for groups in _shrinking(_groups(report)))
    fitting = next(text for text in lists if len(text) <= SUMMARY_LIMIT)
    return CheckOutput(summary.headline, fitting, f"**Next:** {markdown.sentence(summary.next_step)}", _notes(summary))


def _notes(summary: Summary) -> tuple[Annotation, ...]:
    """Annotates each changed line in which a new failure arises, once however many tests and jobs it fails."""
    notes: dict[Place, Annotation] = {}
    for entry in (entry for section in summary.sections for entry in section.entries):
        if entry.finding.category is Category.NEW and (place := entry.finding.changed_line):
            message = f"{entry.error}\n{plain(advice.where(entry, link=False), links=False)}"
            notes.setdefault(place, Annotation(message, "failure", "New failure", place.path, place.line))
    return tuple(notes.values())[:ANNOTATION_LIMIT]


def _groups(report: Report) -> Groups:
    groups: Groups = {key: [] for key in KEYS}
    origin, untested = origins(report.verdicts), _blocking_untested(report)
    for verdict in report.verdicts:
        failures = [finding.failure for finding in verdict.findings[:LINES_SHOWN]]
        lines = [one_line(failure.headline) for failure in failures]
        captures = [one_line(failure.test or failure.message or failure.headline) for failure in failures]
        key = "FAILED" if verdict.job.full_name in untested else _key(verdict, origin.get(verdict.job.id, verdict))
        groups[key].append(_record(verdict.job, report.pull.head_sha, lines, captures))
    for key, runs in (("FAILED", report.not_started), ("AWAITING_APPROVAL", report.awaiting_approval)):
        groups[key] += [_record(_as_job(run), run.head_sha, [], []) for run in runs]
    return groups


def _blocking_untested(report: Report) -> tuple[str, ...]:
    """Names the excused jobs that block all the same, because a setting asks for the change to have been tested."""
    explained = report.not_started or any(verdict.blocking for verdict in report.verdicts)
    return report.untested if report.status is Status.BLOCKED and not explained else ()


def _key(verdict: Verdict, origin: Verdict) -> str:
    """A cancelled job is excused only with the failure that stopped it, and a job that blocks never is."""
    if verdict.category is Category.UNCLASSIFIED:
        return "UNKNOWN"
    category = origin.category if verdict.category is Category.CANCELLED else verdict.category
    return "FAILED" if verdict.blocking else EXCUSES.get(category, "FAILED")


def _as_job(run: Run) -> Job:
    return Job(run.id, run.name, run.url, run.conclusion)


def _record(job: Job, head_sha: str, lines: list[str], captures: list[str]) -> Record:
    return {
        "id": job.id,
        "name": job.full_name[:NAME_LIMIT],
        "jobName": job.name,
        "conclusion": job.conclusion,
        "html_url": job.url,
        "head_sha": head_sha,
        "failure_lines": lines,
        "failure_captures": captures,
    }


def _shrinking(groups: Groups) -> Iterator[Groups]:
    """Yields ever shorter forms. Detail goes first, then excuses, whose loss can only make a merge bot stricter."""
    yield groups
    for lines in (1, 0):
        yield {key: [_with_lines(record, lines) for record in records] for key, records in groups.items()}
    groups = {key: [{"id": job["id"], "name": job["name"]} for job in records] for key, records in groups.items()}
    yield groups
    yield from _halving(groups, tuple(EXCUSES.values()))
    groups |= {key: [] for key in EXCUSES.values()}
    yield groups
    yield from _halving(groups, KEYS)


def _with_lines(record: Record, count: int) -> Record:
    return record | {field: record[field][:count] for field in ("failure_lines", "failure_captures")}


def _halving(groups: Groups, keys: tuple[str, ...]) -> Iterator[Groups]:
    """Shortens the lists under these keys, but empties none."""
    size = max(len(groups[key]) for key in keys)
    while size := size // 2:
        yield groups | {key: groups[key][:size] for key in keys}
