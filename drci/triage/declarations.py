"""What maintainers have declared: in the settings, by a PR's label, in a labelled issue, or in a workflow."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

import re2

from drci.model.ci import Issue, Job
from drci.model.current import SIDE_EVENTS, current_jobs
from drci.model.evidence import Evidence, FlakyRule
from drci.model.failure import Failure
from drci.model.history import BreakState, Execution
from drci.model.quarantine import Quarantine, without_parameters
from drci.model.report import Basis, Category, Finding, Sentence, Span
from drci.model.trunk import Break
from drci.triage.case import Case
from drci.triage.edits import same_file
from drci.triage.rosters import roster

_DISABLED = re.compile(r"DISABLED\s+(.+?)(?:\s+\(([^()]+)\))?\s*$")
_PLATFORMS = re.compile(r"^platforms:(.*)$", re.IGNORECASE | re.MULTILINE)
_SAME_PLATFORM = (
    ("win", "windows", "win32", "win64"),
    ("mac", "macos", "macosx", "osx", "darwin"),
    ("arm64", "aarch64"),
    ("x64", "x86_64", "x86-64", "amd64"),
)
_LINUXES = ("ubuntu", "debian", "alpine", "fedora", "centos", "rhel", "manylinux", "musllinux")
_FILE = re.compile(r"^(?:test )?file(?: path)?: *`?([^\s`]+)", re.IGNORECASE | re.MULTILINE)
_CLOSES = r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:(?:{repo})?#|{url}/issues/){number}\b"


def named(job: Job | Execution, patterns: Iterable[str]) -> bool:
    """Whether the job's name, with or without its workflow, fits a pattern in which only `*` is special.

    The spaces that GitHub sets around a slash or after a comma may be left out.
    """

    def fits(name: str, pattern: str) -> bool:
        if " / " in name:  # but "CI / *" must not take in a status called "ci/circleci"
            name, pattern = (re.sub(r" ?/ ?", "/", " ".join(text.split())) for text in (name, pattern))
        name, pattern = (text.strip().lower().replace(", ", ",") for text in (name, pattern))
        return fnmatchcase(name, re.sub(r"[\[?]", r"[\g<0>]", pattern))

    return any(fits(name, pattern) for pattern in patterns for name in (job.full_name, job.name))


def declared_for_job(case: Case, job: Job, failure: Failure) -> Finding | None:
    """Returns the finding if the job is never excused, unstable or allowed to fail, and otherwise None."""
    if named(job, case.evidence.policy.never_excuse):
        reason = ("This repository never excuses a failure of this job.",)
        return Finding(failure, Category.NEW, Basis.NEVER_EXCUSED, reason, (("Fix it, or rerun the job.",),))
    if unstable := _why_unstable(case.evidence, job):
        return Finding(failure, Category.UNSTABLE, Basis.DECLARED, unstable)
    allowed = _why_allowed(case, job)
    return Finding(failure, Category.UNSTABLE, Basis.ALLOWED, (allowed,)) if allowed else None


def _why_allowed(case: Case, job: Job) -> str | None:
    """Returns the reason why the repository's own set-up lets the job fail, if it does."""
    if (run := case.runs.get(job.run_id)) is None or case.is_required(job):
        return None
    if run.event == "dynamic":
        return "GitHub itself started this run, as it does for a review bot. It is not required."
    if run.event in SIDE_EVENTS and not any(failure.test for failure in job.failures):
        return "A review set off this run, and it is not required."
    if run.conclusion == "success" and job.attempt == run.attempt:
        return "Its workflow allows it to fail: the run passed all the same."

    def was_tolerated(other: Job) -> bool:
        return other.key in case.timeline.records and case.timeline.records[other.key].tolerated

    # Only a run that passed shows which jobs may fail, so in any other, history must tell.
    changes = case.evidence.changes
    others = (other for other in current_jobs(run) if other.red and not was_tolerated(other))
    if was_tolerated(job) and changes and run.workflow not in changes.files and (run.conclusion is None or any(others)):
        return "Its workflow allows it to fail: when it last did on good code, the run passed all the same."
    return None


def _why_unstable(evidence: Evidence, job: Job) -> Sentence | None:
    if named(job, evidence.policy.unstable):
        return ("This repository marks the job as unstable.",)
    labels = {label.lower() for label in evidence.pull.labels}
    for label, pattern in evidence.policy.suppress:
        if label.lower() in labels and named(job, [pattern]):
            return "The label ", Span(label), " suppresses this job."
    for issue in evidence.issues.unstable:
        if is_unstable_by(issue, job.full_name):
            return "Marked as unstable in ", _link(issue), "."
    return None


def unstable_job(issue: Issue) -> str:
    """Returns the job in a title of the form "UNSTABLE workflow / job", or "" for any other title."""
    word, _, name = issue.title.strip().partition(" ")
    return name.strip() if word == "UNSTABLE" else ""


def is_unstable_by(issue: Issue, full_name: str) -> bool:
    """Tells whether an UNSTABLE issue covers the job. It may omit matrix values: "test (default)" covers shards."""
    name = unstable_job(issue)
    return bool(name) and (full_name == name or full_name.startswith((f"{name} (", f"{name.removesuffix(')')}, ")))


def declared_for_failure(case: Case, job: Job, failure: Failure) -> Finding | None:
    """Returns the finding for a failure that a DISABLED issue, a quarantine or a flaky rule covers."""
    evidence, test = case.evidence, failure.test or ""
    for issue in evidence.issues.disabled:
        if test and _is_about(case, issue, test) and _covers_platform(issue, job):
            return _by_issue(evidence, failure, issue, ("The test is disabled by ", _link(issue), "."))
    if (held := _quarantine_of(failure, _in_force(evidence))) and not _may_edit_test(case, failure):
        reason = ("The test is quarantined by ", _link(held), f" until {held.until:%Y-%m-%d}.")
        return _by_issue(evidence, failure, held, reason)
    for rule in evidence.policy.flaky_rules:
        is_current = rule.expires is None or evidence.now.date() <= rule.expires
        if is_current and rule.name in job.full_name and fits_rule(rule, failure.headline):
            reason = ("It matches this repository's flaky rule ", Span(rule.captures[0]), ".")
            return Finding(failure, Category.FLAKY, Basis.DECLARED, reason)
    return None


def with_quarantine_note(case: Case, finding: Finding) -> Finding:
    """Says why a failure blocks though its test is quarantined."""
    evidence = case.evidence
    held = _quarantine_of(finding.failure, _in_force(evidence))
    if held is None or finding.category.excused or finding.basis is Basis.NEVER_EXCUSED:
        return finding
    why = "edits" if evidence.changes else "may edit"
    note = (
        " Its quarantine in ",
        _link(held),
        f" does not apply, since this {evidence.pull.noun} {why} the test's file.",
    )
    return replace(finding, reason=(*finding.reason, *note))


def with_quarantines(breaks: Iterable[Break], quarantines: Sequence[Quarantine]) -> tuple[Break, ...]:
    """Makes a lasting break `silenced` if all of its tests are quarantined. Those that last stay first."""

    def as_it_stands(broken: Break) -> Break:
        covering = [_quarantine_of(failure, quarantines) for failure in broken.failures]
        if not (broken.lasts and all(covering)):
            return broken
        return replace(broken, state=BreakState.SILENCED, quarantine=covering[0])

    return tuple(sorted(map(as_it_stands, breaks), key=lambda broken: not broken.lasts))


def _in_force(evidence: Evidence) -> list[Quarantine]:
    return [held for held in evidence.issues.quarantines if evidence.now < held.until]


def _quarantine_of(failure: Failure, quarantines: Iterable[Quarantine]) -> Quarantine | None:
    return next((held for held in quarantines if failure.test and held.covers(failure.test)), None)


def fits_rule(rule: FlakyRule, headline: str) -> bool:
    return all(_compiled(pattern).search(headline) for pattern in rule.captures)


def _by_issue(evidence: Evidence, failure: Failure, issue: Issue | Quarantine, reason: Sentence) -> Finding:
    if _says_it_fixes(evidence, issue.number):
        reason = ("This PR says that it fixes ", _link(issue), ", but the test still fails.")
        return Finding(failure, Category.NEW, Basis.NEVER_EXCUSED, reason)
    return Finding(failure, Category.FLAKY, Basis.DECLARED, reason)


def _may_edit_test(case: Case, failure: Failure) -> bool:
    """Whether the PR changes the test's file, or its changes are unknown.

    The file is the one that the log gives, the one in the test's name, or one named after the test's class.
    """
    if case.evidence.changes is None or case.touches(failure):
        return True
    test = without_parameters(failure.test or "")
    in_name = re.split("::| > ", test)[0]
    classes = {part for part in re.split(r"[.#$]", test) if part[:1].isupper()} if "/" not in test else set()
    return any(same_file(in_name, path) or PurePosixPath(path).stem in classes for path in case.evidence.changes.files)


def enabled_again_at(case: Case, failure: Failure) -> datetime | None:
    """Returns when an issue that disabled the test was closed as done. Earlier flakes no longer count."""
    issues = case.evidence.issues.enabled_again
    times = (issue.closed_at for issue in issues if failure.test and _is_about(case, issue, failure.test))
    return max(filter(None, times), default=None)


def disabled_test(issue: Issue) -> str:
    """Returns the test in a title of the form "DISABLED test (class)", or "" for any other title."""
    title = issue.title.strip()
    return title.split(maxsplit=1)[1] if _DISABLED.match(title) else ""


def disabled_name(issue: Issue, test: str) -> str | None:
    """Returns the test name in the issue's title if it fits this test, as must any class or file that it gives."""
    title = _DISABLED.match(issue.title.strip())
    if not title:
        return None
    parts = {test, *re.split(r"::| > ", test), *re.split(r"::|[\s.#/()]+", test.partition("[")[0])}
    if title[1] not in parts or (title[2] and title[2].rpartition(".")[2] not in parts):
        return None
    file, named = test.partition("::")[0], _FILE.search(issue.body)
    return None if named and file != test and not same_file(file, named[1]) else title[1]


def _is_about(case: Case, issue: Issue, test: str) -> bool:
    """Whether a DISABLED issue means this test. Among namesakes, it means those that have failed on good code."""
    if disabled_name(issue, test) is None:
        return False
    failed = {failure.test for key, failure in case.timeline.failures.items() if key in case.timeline.sightings}
    for key in {job.key for jobs in case.showing.values() for job in jobs} - case.rosters.keys():
        roster(case, key)  # asks for a log that may name a namesake
    in_rosters = (other for tests in case.evidence.history.rosters.values() for other in tests)
    in_pull = (failure.test for jobs in case.attempts.values() for job in jobs for failure in job.failures)
    fitting = {other for other in {*failed, *in_rosters, *in_pull} if other and disabled_name(issue, other)}
    return len(set(map(without_parameters, fitting))) == 1 or without_parameters(test) in {
        without_parameters(other) for other in fitting & failed
    }


def _covers_platform(issue: Issue, job: Job) -> bool:
    """Whether the job's name has one of the issue's platforms as a whole word. An issue that lists none covers all."""
    listed = _PLATFORMS.search(issue.body)
    platforms = re.findall(r"\w+(?:[.-]\w+)*", listed[1].lower()) if listed else []
    return not platforms or any(
        _has_word(job.full_name.lower(), spelling) for platform in platforms for spelling in _spellings(platform)
    )


def _spellings(platform: str) -> tuple[str, ...]:
    if platform == "linux":
        return platform, *_LINUXES
    return next((names for names in _SAME_PLATFORM if platform in names), (platform,))


def _has_word(name: str, word: str) -> bool:
    """Tells whether a name holds the word. A version may follow it, as in "cuda12" or "win2022"."""
    end = r"(?!\d)" if word[-1].isdigit() else "(?![a-z])"
    return re.search(f"(?<![a-z]){re.escape(word)}{end}", name) is not None


def _says_it_fixes(evidence: Evidence, number: int) -> bool:
    repo, pull = evidence.repo, evidence.pull
    pattern = _CLOSES.format(repo=re.escape(repo.name), url=re.escape(repo.url), number=number)
    return re.search(pattern, f"{pull.title}\n{pull.body}") is not None


def _link(issue: Issue | Quarantine) -> Span:
    return Span(f"#{issue.number}", issue.url)


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Any:
    return re2.compile(pattern)
