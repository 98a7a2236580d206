"""Judges the results that have no log: statuses, other apps' checks, and checks that a step published."""

import re
from collections.abc import Sequence
from dataclasses import replace

from drci.model.ci import Job, Source
from drci.model.failure import Failure, Kind
from drci.model.history import Need
from drci.model.report import Basis, Category, Finding, Sentence, Span, Verdict
from drci.triage.case import Case
from drci.triage.declarations import declared_for_job
from drci.triage.judge import READ_MORE, unclassified
from drci.triage.verdicts import echo, placeholder

NEAREST = 3  # a check's result is looked for on this many trunk commits, from the tested one back
ACTIONS_APP = "github-actions"
FOLLOW = ("Follow its link for the cause.",)


def external_verdict(case: Case, check: Job, of_jobs: Sequence[Verdict]) -> Verdict:
    """Judges one red check or status. `of_jobs` are the verdicts on the same commit's jobs."""
    failures = check.failures or (placeholder(check.summary or f"Ended as {check.conclusion}"),)
    if declared_for_job(case, check, failures[0]):
        findings = [finding for failure in failures if (finding := declared_for_job(case, check, failure))]
    elif causes := _jobs_it_reports_on(check, of_jobs):
        return echo(case, check, causes, "It only reports the failed tests of jobs, among them ")
    else:
        findings = sorted(_judge(case, check, failures), key=lambda finding: list(Category).index(finding.category))
    return Verdict(check, tuple(findings), blocking=not findings[0].category.excused)


def _jobs_it_reports_on(check: Job, verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Returns the jobs that failed the tests that a reporter's check names, if they account for all of them."""
    by_failure = [
        [verdict for verdict in verdicts if _names_a_test_of(failure, verdict.job)] for failure in check.failures
    ]
    return (
        [verdict for causes in by_failure for verdict in causes]
        if check.workflow == ACTIONS_APP and all(by_failure)
        else []
    )


def _names_a_test_of(failure: Failure, job: Job) -> bool:
    names = (re.split(r"::| > |[.#/]", own.test.partition("[")[0])[-1] for own in job.failures if own.test)
    return any(name and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", failure.headline) for name in names)


def _judge(case: Case, check: Job, failures: Sequence[Failure]) -> list[Finding]:
    """Compares with the trunk's tip and with the merge base, since a service does not tell which of them it tested."""
    changes, chain = case.evidence.changes, case.chain
    tip = chain.tip_at(check.started_at or case.evidence.now)
    starts = dict.fromkeys((tip, chain.places.get(changes.merge_base.sha) if changes else None))
    asked = len(case.needs)
    results = [result for start in starts if start is not None and (result := _nearest(case, check, start))]
    is_unread = len(case.needs) > asked or (not results and any(need.checks for need in case.needs))
    return [_judge_one(case, check, failure, results, is_unread=is_unread) for failure in failures]


def _nearest(case: Case, check: Job, start: int) -> tuple[int, Job] | None:
    """Returns the check's result at or shortly before a trunk commit, with its place. Asks for what is unread."""
    for place in range(start, max(-1, start - NEAREST), -1):
        if (sha := case.chain.commits[place].sha) not in case.evidence.history.checks:
            case.ask([Need(sha, checks=True)], essential=True)
            return None
        if result := _result(case, check, sha):
            return place, result
    return None


def _result(case: Case, check: Job, sha: str) -> Job | None:
    there = case.evidence.history.checks.get(sha, ())
    return next(
        (other for other in there if other.key == check.key and (other.passed or other.red) and not other.cancelled),
        None,
    )


def _judge_one(
    case: Case, check: Job, failure: Failure, results: Sequence[tuple[int, Job]], *, is_unread: bool
) -> Finding:
    what = "This status" if check.source is Source.STATUS else "This check"

    def there(place: int, other: Job, verb: str) -> Sentence:
        sha = case.chain.commits[place].sha
        return Span(what, other.url, code=False), f" {verb} on ", case.trunk, " at ", case.commit_link(sha)

    alike = (
        result for result in results if failure.signature in {other.signature for other in result[1].failures} - {None}
    )
    if match := next(alike, None):
        reason = there(*match, "failed alike")
        if case.is_required(check) or not case.evidence.rules.known:
            why = "is required" if case.evidence.rules.known else "may be required"
            return unclassified(failure, (*reason, f". But it {why}, and has no log that could show more."), FOLLOW)
        finding = Finding(failure, Category.BROKEN_TRUNK, Basis.ON_TRUNK, (*reason, ", and is not required."))
        return _with_fix(case, check, replace(finding, own_chance=0.0), match[0])
    if is_unread:
        return unclassified(failure, ("Its results on ", case.trunk, " could not be read yet."), READ_MORE)
    if not results:
        return unclassified(failure, (f"{what} has no log, and no result on ", case.trunk, " to compare with."), FOLLOW)
    reason = (*there(*results[0], "passed" if results[0][1].passed else "failed in another way"), ".")
    if failure.kind is Kind.UNKNOWN:
        return unclassified(failure, (*reason, " It has no log that could tell a bug from a flake."), FOLLOW)
    return Finding(failure, Category.NEW, Basis.NEVER_SEEN, reason, (FOLLOW,), touches_file=case.touches(failure))


def _with_fix(case: Case, check: Job, finding: Finding, seen_at: int) -> Finding:
    """Adds whether the trunk still fails the check, or else the first commit that is known to pass it."""
    commits = case.chain.commits
    finding = replace(finding, tested=commits[seen_at].sha)
    if commits[-1].sha not in case.evidence.history.checks:
        case.ask([Need(commits[-1].sha, checks=True)], essential=False)
    later = [(commit.sha, result) for commit in commits[seen_at:] if (result := _result(case, check, commit.sha))]
    if not later[-1][1].passed:
        return replace(finding, advice=(("Still failing on ", case.trunk, "; rebasing will not help."),))
    fix = next(sha for sha, result in later if result.passed)
    advice = ("It passes on ", case.trunk, " at ", case.commit_link(fix), "; rebase to get the fix.")
    return replace(finding, fixed_in=fix, advice=(advice,))
