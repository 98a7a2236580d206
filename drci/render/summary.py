"""What a Report says about the pull request as a whole."""

from collections import Counter

from drci.model.history import Depth
from drci.model.report import Category, Report, Sentence, Span, Status
from drci.render.words import commit_link, counted, listed

ICONS = {Status.CLEAR: "✅", Status.BLOCKED: "❌", Status.PENDING: "⏳"}
NOTHING_SEEN_BLOCKS = {
    Status.CLEAR: "GitHub Says That All Checks Passed",
    Status.BLOCKED: "GitHub Says That a Check Has Not Passed",
    Status.PENDING: "Can't Tell Whether All Checks Passed",
}


def headline(report: Report) -> str:
    """One line, all in drci's own words. Its counts are of jobs."""
    unseen = f" · {' and '.join(kind.title() for kind in report.unseen.kinds)} Not Seen" if report.unseen else ""
    return _outcome(report) + unseen


def _outcome(report: Report) -> str:
    if report.no_ci:
        return "⏳ No CI Has Run"
    counts = ", ".join(_counts(report))
    aside = f" ({counts})" if counts else ""
    icon = ICONS[report.status]
    clear = report.status is Status.CLEAR
    if report.untested and not _has_own_trouble(report):
        stopped = counted(len(report.untested), "Job")
        return f"{icon} Not Fully Tested: {stopped} Stopped Early{aside}"
    blocks = report.not_started or any(verdict.blocking for verdict in report.verdicts)
    if report.unseen and not (blocks or report.pending or report.awaiting_approval):
        return f"{icon} {NOTHING_SEEN_BLOCKS[report.status]}{aside}"
    if clear:
        return f"{icon} You can merge normally!{aside}" if counts else f"{icon} No Failures"
    if report.status is Status.BLOCKED and not _has_own_trouble(report):
        return f"{icon} Blocked{aside}"
    if report.pending and not (report.verdicts or report.not_started):
        return f"{icon} No Failures, {counts}"
    return f"{icon} {counts or 'Waiting for CI'}"


def _has_own_trouble(report: Report) -> bool:
    return bool(report.not_started) or any(
        verdict.category in (Category.NEW, Category.UNCLASSIFIED) or (verdict.blocking and not verdict.category.excused)
        for verdict in report.verdicts
    )


def _counts(report: Report) -> list[str]:
    jobs = Counter(verdict.category for verdict in report.verdicts)
    unrelated = sum(count for category, count in jobs.items() if category.excused)
    phrases = (
        (jobs[Category.NEW], "New Failure", ""),
        (jobs[Category.UNCLASSIFIED], "Unclassified Failure", ""),
        (len(report.not_started), "Workflow", " Not Started"),
        (jobs[Category.CANCELLED], "Cancelled Job", ""),
        (len(report.pending), "Pending Job", ""),
        (len(report.awaiting_approval), "Workflow", " Awaiting Approval"),
        (unrelated, "Unrelated Failure", ""),
    )
    return [counted(count, noun) + rest for count, noun, rest in phrases if count]


def commits(report: Report) -> Sentence:
    """Which commit was judged, and where it left the trunk."""
    head = ("As of commit ", commit_link(report.repo, report.pull.head_sha))
    if not (base := report.merge_base):
        return *head, ". Its merge base with ", Span(report.trunk), " is not known."
    link = commit_link(report.repo, base.sha)
    return *head, " with merge base ", link, " on ", Span(report.trunk), f" ({base.time:%Y-%m-%d %H:%M} UTC)."


def notices(report: Report, limit: int) -> list[Sentence]:
    """What has not run, and what drci could not see. Each starts with an icon and lists up to `limit` names."""
    lists = (
        ("❌ Failed or cancelled before any job started: ", [Span(run.name, run.url) for run in report.not_started]),
        ("⚠️ Stopped early for unrelated reasons, so the change is untested in: ", [*map(Span, report.untested)]),
        ("⏳ Awaiting a maintainer's approval: ", [Span(run.name, run.url) for run in report.awaiting_approval]),
        ("⏳ Still to finish: ", [*map(Span, sorted(report.pending))]),
    )
    found: list[Sentence] = [(lead, *listed(names, limit)) for lead, names in lists if names]
    found += [("👉 To get those tests run: ", *step) for step in report.to_get_tested[:limit]]
    if report.no_ci:
        found.append(("⏳ No workflow run, check or status has been reported for this commit.",))
    found += [(f"⚠️ {warning}",) for warning in report.warnings[:limit]]
    if len(report.warnings) > limit:
        found.append((f"⚠️ And {counted(len(report.warnings) - limit, 'more warning')}.",))
    return found


def history(depth: Depth, trunk: str) -> Sentence:
    """How much history stood behind the verdicts, or a ranking."""
    since = f", back to {depth.since:%Y-%m-%d}" if depth.since else ""
    seen = f"History seen: {depth.commits:,} of {counted(depth.known_commits, 'commit')} on "
    return seen, Span(trunk), f"{since}, and {counted(depth.merged_pulls, 'merged PR')}."
