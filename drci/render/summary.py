"""What a Report says about the pull request as a whole."""

from collections import Counter

from drci.model.history import Depth
from drci.model.report import Basis, Category, Report, Sentence, Span, Status, Verdict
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
    if report.no_ci and not report.awaited:
        return "✅ No CI Applies" if report.no_ci_applies and not report.unseen else "⏳ No CI Has Run"
    counts = ", ".join(_counts(report))
    aside = f" ({counts})" if counts else ""
    icon = ICONS[report.status]
    clear = report.status is Status.CLEAR
    if _queue_failures(report):
        return f"{icon} Failed in the Merge Queue{aside}"
    if report.queue and report.queue.head_status is not Status.BLOCKED and report.queue.status is not Status.BLOCKED:
        return f"{icon} {'In' if report.queue.running else 'Passed in'} the Merge Queue{aside}"
    if report.untested and not _has_own_trouble(report):
        stopped = counted(len(report.untested), "Job")
        return f"{icon} Not Fully Tested: {stopped} Stopped Early{aside}"
    blocks = report.not_started or any(verdict.blocking for verdict in report.verdicts)
    if report.unseen and not (blocks or report.pending or report.awaiting_approval):
        return f"{icon} {NOTHING_SEEN_BLOCKS[report.status]}{aside}"
    if clear and counts and not report.pull.open:
        return f"{icon} No Failures of Its Own{aside}"
    if clear and report.refused_by:
        return f"{icon} Not This PR's Failures, but a Required Check Must Pass{aside}"
    if clear:
        return f"{icon} You can merge normally!{aside}" if counts else f"{icon} No Failures"
    if report.status is Status.BLOCKED and not _has_own_trouble(report):
        return f"{icon} Blocked{aside}"
    if (report.pending or report.awaited) and not (report.verdicts or report.not_started or report.no_ci):
        return f"{icon} No Failures, {counts}"
    return f"{icon} {counts or 'Waiting for CI'}"


def _queue_failures(report: Report) -> list[Verdict]:
    return [each for each in report.verdicts if each.in_queue and each.category is not Category.UNSTABLE]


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
        (len(report.awaited), "Check", " Yet to Report"),
        (unrelated + len(report.broken_workflows), "Unrelated Failure", ""),
    )
    return [counted(count, noun) + rest for count, noun, rest in phrases if count]


def next_step(report: Report, rebase_onto: Sentence = ()) -> Sentence:
    """The one thing for the author to do. `rebase_onto` names a commit that has the trunk's fixes."""
    findings = [each.decisive for each in report.verdicts if each.blocking and each.echo_of is None]
    findings.sort(key=lambda finding: list(Category).index(finding.category))
    if queued := _in_the_queue(report):
        return queued[0]
    if findings and findings[0].category is Category.NEW:
        return "Fix ", Span(findings[0].failure.headline)
    if findings:
        return findings[0].advice[0] if findings[0].advice else ("Read the log of the job that failed.",)
    if report.not_started:
        return "Find out why ", Span(report.not_started[0].name, report.not_started[0].url), " did not start."
    if report.awaiting_approval:
        return ("Ask a maintainer to approve its CI.",)
    if report.pending or (report.status is Status.PENDING and not report.untested):
        return ("Wait for CI.",)
    if report.to_get_tested:
        return report.to_get_tested[0]
    if report.refused_by:
        job, finding = report.refused_by[0].job, report.refused_by[0].decisive
        if finding.fixed_in and rebase_onto:
            return "Rebase onto ", *rebase_onto, ", so that the required checks pass."
        if finding.category is Category.BROKEN_TRUNK:
            return "Rebase once ", Span(report.trunk), " is fixed, so that the required checks pass."
        return "Rerun ", Span(job.full_name, job.url), ", which is required."
    return ("Nothing: no failure is this PR's.",) if report.status is Status.CLEAR else ("Read its checks on GitHub.",)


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
        ("⏳ Required or expected, and yet to report: ", [*map(Span, report.awaited)]),
        ("⚠️ Cannot start on the trunk either: ", [Span(run.name, run.url) for run in report.broken_workflows]),
        (
            "⚠️ Excused but required, so GitHub refuses the merge until these pass: ",
            [Span(each.job.full_name, each.job.url) for each in report.refused_by],
        ),
    )
    found = [
        *(("👉 ", *each) for each in _in_the_queue(report)),
        *((lead, *listed(names, limit)) for lead, names in lists if names),
    ]
    found += [("👉 To get those tests run: ", *step) for step in report.to_get_tested[:limit]]
    if report.no_ci_applies:
        found.append(("ℹ️ The workflows' filters rule out this PR's files or its branch, so none will start.",))
    elif report.no_ci and not report.verdicts:
        found.append(("⏳ No workflow run, check or status has been reported for this commit.",))
    found += [(f"⚠️ {warning}",) for warning in report.warnings[:limit]]
    if len(report.warnings) > limit:
        found.append((f"⚠️ And {counted(len(report.warnings) - limit, 'more warning')}.",))
    return found


def _in_the_queue(report: Report) -> list[Sentence]:
    if report.queue is None or not (failures := _queue_failures(report)):
        return []
    where = ("It failed in the merge queue, at ", commit_link(report.repo, report.queue.sha), ". ")
    causes = [each for each in failures if each.echo_of is None]
    if any(each.category is Category.NEW for each in causes):
        return [(*where, "Rebase onto ", Span(report.trunk), " and fix the new failures before you queue it again.")]
    if any(each.blocking for each in causes):
        return [(*where, "Whose failure that is cannot be told yet: read it, or queue the PR again to find out.")]
    if any(
        each.decisive.basis is not Basis.AHEAD_IN_QUEUE and each.category is Category.BROKEN_TRUNK and not each.fixed_in
        for each in causes
    ):
        return [(*where, "That is not its doing. Queue it again once ", Span(report.trunk), " is fixed.")]
    return [(*where, "That is not its doing, so queue it again.")]


def history(depth: Depth, trunk: str) -> Sentence:
    """How much history stood behind the verdicts, or a ranking."""
    since = f", back to {depth.since:%Y-%m-%d}" if depth.since else ""
    seen = f"History seen: {depth.commits:,} of {counted(depth.known_commits, 'commit')} on "
    return seen, Span(trunk), f"{since}, and {counted(depth.merged_pulls, 'merged PR')}."
