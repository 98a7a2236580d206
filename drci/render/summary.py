"""What a Report says about the pull request as a whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from drci.model.failure import Failure
from drci.model.history import Depth
from drci.model.report import Category, Report, Sentence, Span, Status, counted
from drci.render.benchmarks import regressions
from drci.render.causes import Section, abridged, count_causes, sections
from drci.render.next_step import decide_next_step, queue_failures, to_get_tested
from drci.render.words import commit_link, listed, one_line

ICONS = {Status.CLEAR: "✅", Status.BLOCKED: "❌", Status.PENDING: "⏳"}
NOTHING_SEEN_BLOCKS = {
    Status.CLEAR: "GitHub Says That All Checks Passed",
    Status.BLOCKED: "GitHub Says That a Check Has Not Passed",
    Status.PENDING: "Can't Tell Whether All Checks Passed",
}
NAME_LIMIT = 150


@dataclass(frozen=True, slots=True)
class Summary:
    """A report with its failures grouped, and the two lines that every view of it starts with."""

    report: Report  # abridged, where it has a great many failures
    sections: Sequence[Section]
    headline: str
    next_step: Sentence


def summarise(report: Report) -> Summary:
    report = abridged(report)
    grouped = sections(report)
    causes = {section.category: len(section.entries) for section in grouped}
    return Summary(report, grouped, headline(report, causes), decide_next_step(report, grouped))


def headline(report: Report, causes: Mapping[Category, int] | None = None) -> str:
    """Returns one line, all in drci's own words. It counts causes, which a caller that has counted them may pass."""
    if report.superseded:
        return "⏳ Latest Push Not Triaged Yet"
    counts = ", ".join(_counts(report, count_causes(report) if causes is None else causes))
    unseen = f" · {' and '.join(kind.title() for kind in report.unseen.kinds)} Not Seen" if report.unseen else ""
    return _outcome(report, counts) + unseen


def _outcome(report: Report, counts: str) -> str:
    icon, aside = ICONS[report.status], f" ({counts})" if counts else ""
    clear = report.status is Status.CLEAR
    if queue_failures(report):
        return f"{'⚠️' if clear else icon} Failed in the Merge Queue{aside}"
    if report.status is not Status.BLOCKED and report.conflicts and report.pull.open:
        return f"⚠️ Merge Conflict{aside}"
    if report.no_ci and not report.awaited:
        return "✅ No CI Applies" if report.no_ci_applies and not report.unseen else "⏳ No CI Has Run"
    if report.queue and report.queue.queued:
        return f"{icon} In the Merge Queue{aside}"
    if report.queue and report.queue.queued is False and clear:
        return f"⚠️ Removed from the Merge Queue{aside}"
    if report.queue and report.queue.head_status is not Status.BLOCKED and report.queue.status is not Status.BLOCKED:
        return f"{icon} {'In' if report.queue.running else 'Passed in'} the Merge Queue{aside}"
    if report.untested and not _has_own_trouble(report):
        return f"{icon} Not Fully Tested{aside}"
    if clear and report.refused_by and report.pull.open:
        return f"⚠️ Not This PR's Failures, but a Required Check Must Pass{aside}"
    if clear and (rows := regressions(report)):
        how = "Slower or Failing" if any(row.fails_on_head for row in rows) else "Slower"
        return f"⚠️ {counted(len(rows), f'{how} Benchmark')}{aside}"
    blocks = report.not_started or any(verdict.blocking for verdict in report.verdicts)
    if report.unseen and not (blocks or report.pending or report.awaiting_approval):
        return f"{icon} {NOTHING_SEEN_BLOCKS[report.status]}{aside}"
    if clear and counts:
        can_merge = report.pull.open and not report.pull.draft
        return f"{icon} {'You can merge normally!' if can_merge else 'No Failures of Its Own'}{aside}"
    if clear:
        return f"{icon} No Failures"
    if report.status is Status.BLOCKED and not _has_own_trouble(report):
        return f"{icon} Blocked{aside}"
    if (report.pending or report.awaited) and not (report.verdicts or report.not_started or report.no_ci):
        return f"{icon} No Failures, {counts}"
    return f"{icon} {counts or 'Waiting for CI'}"


def _has_own_trouble(report: Report) -> bool:
    return bool(report.not_started) or any(
        verdict.category in (Category.NEW, Category.UNCLASSIFIED) or (verdict.blocking and not verdict.category.excused)
        for verdict in report.verdicts
    )


def _counts(report: Report, causes: Mapping[Category, int]) -> list[str]:
    unrelated = sum(count for category, count in causes.items() if category.excused)
    cancelled = sum(verdict.category is Category.CANCELLED for verdict in report.verdicts)
    phrases = (
        (causes.get(Category.NEW), "New Failure", ""),
        (causes.get(Category.UNCLASSIFIED), "Unclassified Failure", ""),
        (len(report.not_started), "Workflow", " Not Started"),
        (causes.get(Category.CANCELLED) and cancelled, "Cancelled Job", ""),
        (len(report.pending), "Pending Job", ""),
        (len(report.awaiting_approval), "Workflow", " Awaiting Approval"),
        (len(report.awaited), "Check", " Yet to Report"),
        (unrelated + len(report.broken_workflows), "Unrelated Failure", ""),
    )
    return [counted(count, noun) + rest for count, noun, rest in phrases if count]


def commits(report: Report) -> Sentence:
    """Says which commit was judged, and where it left the trunk."""
    head = ("As of commit ", commit_link(report.repo, report.pull.head_sha))
    if not (base := report.merge_base):
        return *head, ". Its merge base with ", Span(report.trunk), " is not known."
    return *head, " with merge base ", commit_link(report.repo, base.sha), " on ", Span(report.trunk), "."


def notices(report: Report, limit: int, next_step: Sentence = ()) -> list[Sentence]:
    """Says what else a reader must know before the failures. Each starts with an icon and lists up to `limit` names."""
    noun, trunk = report.pull.noun, Span(report.trunk)
    refused = [Span(verdict.job.name, verdict.job.url) for verdict in report.refused_by if report.pull.open]
    lists: tuple[tuple[Sentence, list[Span]], ...] = (
        ((f"⚠️ This {noun} skips (or deletes) {_failing(report.silences)} on ", trunk, ": "), _names(report.silences)),
        (
            (f"⚠️ This {noun} skips (or deletes) {_failing(report.silences_own)} of an earlier push: ",),
            _names(report.silences_own),
        ),
        ((f"🎉 This {noun} fixes ", trunk, ": "), _names(report.fixes)),
        ((f"⚠️ Flaky, and added by this {noun}: ",), [*map(Span, report.new_flakes)]),
        (("❌ Failed or cancelled before any job started: ",), [Span(run.name, run.url) for run in report.not_started]),
        (("⚠️ An unrelated failure left this change untested in: ",), [*map(Span, report.untested)]),
        (("⚠️ Skipped because of that failure, so their tests did not run: ",), [*map(Span, report.skipped_jobs)]),
        (("⚠️ Excused but required, so GitHub refuses the merge until these pass: ",), refused),
        (("⏳ Awaiting a maintainer's approval: ",), [Span(run.name, run.url) for run in report.awaiting_approval]),
        (("⏳ Still to finish: ",), [*map(Span, sorted(report.pending))]),
        (("⏳ Required or expected, and yet to report: ",), [*map(Span, report.awaited)]),
        (("⚠️ Cannot start on ", trunk, " either: "), [Span(run.name, run.url) for run in report.broken_workflows]),
    )
    sentences = [(*lead, *listed(names, limit)) for lead, names in lists if names]
    if report.conflicts and report.pull.open and report.status is Status.BLOCKED:
        sentences.append(("⚠️ It has a merge conflict with ", Span(report.pull.base_ref), "."))
    if report.to_get_tested and next_step == to_get_tested(report.to_get_tested[0]):
        sentences += [("👉 Also: ", *step) for step in report.to_get_tested[1:limit]]
    if report.no_ci_applies:
        sentences.append(("ℹ️ The workflows' filters rule out this PR's files or its branch, so none will start.",))
    elif report.no_ci and not report.verdicts:
        sentences.append(("⏳ No workflow run, check or status has been reported for this commit.",))
    sentences += [(f"⚠️ {warning}",) for warning in report.warnings[:limit]]
    if len(report.warnings) > limit:
        sentences.append((f"⚠️ And {counted(len(report.warnings) - limit, 'more warning')}.",))
    return sentences


def _failing(failures: Sequence[Failure]) -> str:
    noun = "failing test" if all(failure.test for failure in failures) else "failing check"
    return f"a {noun}" if len(_names(failures)) == 1 else counted(len(_names(failures)), noun)


def _names(failures: Sequence[Failure]) -> list[Span]:
    names = dict.fromkeys(failure.test or failure.headline for failure in failures)
    return [Span(one_line(name, NAME_LIMIT)) for name in names]


def history(depth: Depth, trunk: str) -> Sentence:
    """Says how much history stood behind the verdicts, or behind a ranking."""
    since = f", back to {depth.since:%Y-%m-%d}" if depth.since else ""
    seen = f"History seen: {depth.commits:,} of {counted(depth.known_commits, 'commit')} on "
    return seen, Span(trunk), f"{since}, and {counted(depth.merged_pulls, 'merged PR')}."
