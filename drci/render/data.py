"""Reports and comparisons as JSON. Scripts rely on these keys: add, but never rename."""

from dataclasses import asdict
from typing import Any

from drci.model.bench import BenchRow, BenchSection, Comparison, Slowdown
from drci.model.ci import Run
from drci.model.failure import HEADLINE_LIMIT
from drci.model.history import Depth
from drci.model.report import Finding, Report, Verdict
from drci.render.causes import Entry
from drci.render.summary import Summary, summarise
from drci.render.words import diff_link, excerpt, log_link, one_line, plain

Json = dict[str, Any]
EXCERPT_LIMIT = 4000


def as_json(report: Report) -> Json:
    summary = summarise(report)
    causes = [cause_json(entry, report) for section in summary.sections for entry in section.entries]
    jobs = [_job(verdict) for verdict in report.verdicts]
    return summary_json(summary) | {"warnings": list(report.warnings), "causes": causes, "jobs": jobs}


def summary_json(summary: Summary) -> Json:
    """Gives every key but `causes` and `jobs`."""
    report = summary.report
    return {
        "repo": report.repo.name,
        "pr": report.pull.number or None,
        "head_sha": report.pull.head_sha,
        "trunk": report.trunk,
        "merge_base": report.merge_base.sha if report.merge_base else None,
        "status": report.status.value,
        "headline": summary.headline,
        "next_step": plain(summary.next_step),
        "merge_refused_by": [verdict.job.name for verdict in report.refused_by],
        "conflicts": report.conflicts,
        "passed": report.passed,
        "pending": list(report.pending),
        "awaiting_approval": [_run(run) for run in report.awaiting_approval],
        "not_started": [_run(run) for run in report.not_started],
        "awaited": list(report.awaited),
        "broken_workflows": [_run(run) for run in report.broken_workflows],
        "no_ci_applies": report.no_ci_applies,
        "queue": {"sha": report.queue.sha, "running": report.queue.running, "queued": report.queue.queued}
        if report.queue
        else None,
        "untested": list(report.untested),
        "skipped_jobs": list(report.skipped_jobs),
        "to_get_tested": [plain(step) for step in report.to_get_tested],
        "fixes": [one_line(failure.headline) for failure in report.fixes],
        "silences": [one_line(failure.headline) for failure in (*report.silences, *report.silences_own)],
        "new_flakes": list(report.new_flakes),
        "warnings": list(report.warnings),
        "sevs": [{"number": sev.number, "title": sev.title, "url": sev.url} for sev in report.sevs],
        "history": history_json(report.depth),
        "benchmarks": [_benchmarks(section) for section in report.benchmarks],
    }


def cause_json(entry: Entry, report: Report, excerpt_limit: int = EXCERPT_LIMIT) -> Json:
    finding, failure = entry.finding, entry.finding.failure
    place = finding.changed_line
    test = f"{one_line(failure.test, HEADLINE_LIMIT // 2)}: " if failure.test and failure.message else ""
    return {
        **_judgement(finding),
        "headline": one_line(test + entry.error),
        "jobs": [verdict.job.name for verdict in entry.verdicts],
        "job_count": len(entry.verdicts),
        "tests": list(entry.tests),
        "test_count": len(entry.tests),
        "other_errors": list(entry.other_errors),
        "changed_line": place and {"path": place.path, "line": place.line, "url": diff_link(report, place).url},
        "command": failure.command,
        "excerpt": excerpt(failure, excerpt_limit),
        "url": log_link(entry.shown_in, failure),
    }


def _job(verdict: Verdict) -> Json:
    job = verdict.job
    return {
        "id": job.id,
        "name": job.name,
        "workflow": job.workflow_name,
        "url": job.url,
        **_judgement(verdict.decisive),
        "own_chance": _rounded(verdict.own_chance),
        "cut_short": verdict.cut_short,
        "blocking": verdict.blocking,
        "required": verdict.required,
        "in_queue": verdict.in_queue,
        "echo_of": verdict.echo_of,
        "failures": [_failure(finding, verdict) for finding in verdict.findings],
    }


def _judgement(finding: Finding) -> Json:
    return {
        "category": finding.category.value,
        "headline": one_line(finding.failure.headline),
        "reason": " ".join(map(plain, (finding.reason, *finding.evidence))),
        "advice": [plain(sentence) for sentence in finding.advice],
        "broken_since": finding.broken_since,
        "fixed_in": finding.fixed_in,
        "silenced_in": finding.silenced_in,
        "fixing_pulls": list(finding.fixing_pulls),
    }


def _failure(finding: Finding, verdict: Verdict) -> Json:
    failure = finding.failure
    return {
        **_judgement(finding),
        "own_chance": _rounded(finding.own_chance),
        "other_pulls": [int(link.text.removeprefix("#")) for link in finding.other_pulls],
        "test": failure.test,
        "signature": failure.signature,
        "file": failure.file,
        "command": failure.command,
        "excerpt": failure.excerpt or failure.headline,
        "url": log_link(verdict, failure),
        "touches_file": finding.touches_file,
        "siblings_passed": finding.siblings_passed,
        "siblings_failed": finding.siblings_failed,
        "package_changes": [{"name": name, "old": old, "new": new} for name, old, new in finding.package_changes],
    }


def _rounded(chance: float | None) -> float | None:
    return None if chance is None else round(chance, 4)


def _run(run: Run) -> Json:
    return {"id": run.id, "name": run.name, "url": run.url}


def history_json(depth: Depth) -> Json:
    return {
        "commits": depth.commits,
        "known_commits": depth.known_commits,
        "merged_pulls": depth.merged_pulls,
        "since": depth.since.isoformat() if depth.since else None,
    }


def _benchmarks(section: BenchSection) -> Json:
    return {
        "device": section.device,
        "state": section.state.value,
        "head_sha": section.head_sha,
        "base_sha": section.base_sha,
        "url": section.url,
        "detail": f"{section.detail} {section.command}".strip(),
        **comparison_json(section.comparison or Comparison(())),
    }


def comparison_json(comparison: Comparison) -> Json:
    return {
        "machine": comparison.machine,
        "warnings": list(comparison.warnings),
        "benchmarks": [_benchmark(row) for row in comparison.rows],
    }


def _benchmark(row: BenchRow) -> Json:
    return {
        "name": row.name,
        "verdict": row.verdict.value,
        "change": row.change,
        "typical_change": row.typical_change,
        "interval": list(row.interval) if row.interval else None,
        "resolution": row.resolution,
        "pairs": row.pairs,
        "base_mean": row.base_mean,
        "head_mean": row.head_mean,
        "head_max": row.head_max,
        "problem": row.problem.value if row.problem else None,
        "fails_on_head": row.fails_on_head,
        "note": row.note,
        "hot_spots": list(map(asdict, row.hot_spots)),
    }


def slowdown_json(slowdown: Slowdown) -> Json:
    derived = {"found_at": slowdown.found_at.isoformat(), "culprit": slowdown.culprit, "gone": slowdown.gone}
    return asdict(slowdown) | derived
