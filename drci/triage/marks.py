"""What maintainers have declared: in the settings, by a PR's label, or in a labelled issue."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

import re2

from drci.model.ci import Issue, Job
from drci.model.evidence import Evidence
from drci.model.failure import Failure
from drci.model.report import Basis, Category, Finding, Sentence, Span

_DISABLED = re.compile(r"DISABLED\s+(.+?)(?:\s+\(([^()]+)\))?\s*$")
_PLATFORMS = re.compile(r"^platforms:(.*)$", re.IGNORECASE | re.MULTILINE)
_CLOSES = r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:(?:{repo})?#|{url}/issues/){number}\b"


def named(job: Job, patterns: Iterable[str]) -> bool:
    """Whether the job's name, with or without its workflow, fits a pattern in which only `*` is special.

    The spaces that GitHub sets around a slash or after a comma may be left out.
    """

    def fits(name: str, pattern: str) -> bool:
        if " / " in name:  # but "CI / *" must not take in a status called "ci/circleci"
            name, pattern = (re.sub(r" ?/ ?", "/", " ".join(each.split())) for each in (name, pattern))
        name, pattern = (each.strip().lower().replace(", ", ",") for each in (name, pattern))
        return fnmatchcase(name, re.sub(r"[\[?]", r"[\g<0>]", pattern))

    return any(fits(name, pattern) for pattern in patterns for name in (job.full_name, job.name))


def job_mark(evidence: Evidence, job: Job, failure: Failure) -> Finding | None:
    """A declaration about the whole job."""
    policy = evidence.policy
    if named(job, policy.never_excuse):
        reason = ("This repository never excuses a failure of this job.",)
        return Finding(failure, Category.NEW, Basis.NEVER_EXCUSED, reason, (("Fix it, or rerun the job.",),))
    unstable = _why_unstable(evidence, job)
    return Finding(failure, Category.UNSTABLE, Basis.MARKED, unstable) if unstable else None


def _why_unstable(evidence: Evidence, job: Job) -> Sentence | None:
    if named(job, evidence.policy.unstable):
        return ("This repository marks the job as unstable.",)
    labels = {label.lower() for label in evidence.pull.labels}
    for label, pattern in evidence.policy.suppress:
        if label.lower() in labels and named(job, [pattern]):
            return "The label ", Span(label), " suppresses this job."
    for issue in evidence.issues.unstable:
        word, _, name = issue.title.strip().partition(" ")
        if word == "UNSTABLE" and _covers(name.strip(), job.full_name):
            return "Marked as unstable in ", _link(issue), "."
    return None


def _covers(name: str, full_name: str) -> bool:
    """An issue may leave out a job's matrix values, or the last of them: "test (default)" covers its shards."""
    return full_name == name or full_name.startswith((f"{name} (", f"{name.removesuffix(')')}, "))


def failure_mark(evidence: Evidence, job: Job, failure: Failure) -> Finding | None:
    """A declaration about one failure."""
    for issue in evidence.issues.disabled:
        if failure.test and _disables(issue, job, failure.test):
            if _says_it_fixes(evidence, issue):
                reason = ("This PR says that it fixes ", _link(issue), ", but the test still fails.")
                return Finding(failure, Category.NEW, Basis.NEVER_EXCUSED, reason)
            return Finding(failure, Category.FLAKY, Basis.MARKED, ("The test is disabled by ", _link(issue), "."))
    for rule in evidence.policy.flaky_rules:
        current = rule.expires is None or evidence.now.date() <= rule.expires
        if (
            current
            and rule.name in job.full_name
            and all(_compiled(each).search(failure.headline) for each in rule.captures)
        ):
            reason = ("It matches this repository's flaky rule ", Span(rule.captures[0]), ".")
            return Finding(failure, Category.FLAKY, Basis.MARKED, reason)
    return None


def _disables(issue: Issue, job: Job, test: str) -> bool:
    found = _DISABLED.match(issue.title.strip())
    if not found:
        return False
    parts = {test, *re.split(r"::| > ", test), *re.split(r"::|[\s.#/()]+", test.partition("[")[0])}
    if found[1] not in parts or (found[2] and found[2].rpartition(".")[2] not in parts):
        return False
    listed = _PLATFORMS.search(issue.body)
    platforms = re.findall(r"\w+", listed[1].lower()) if listed else []
    return not platforms or any(platform in job.full_name.lower() for platform in platforms)


def _says_it_fixes(evidence: Evidence, issue: Issue) -> bool:
    repo, pull = evidence.repo, evidence.pull
    pattern = _CLOSES.format(repo=re.escape(repo.name), url=re.escape(repo.url), number=issue.number)
    return re.search(pattern, f"{pull.title}\n{pull.body}") is not None


def _link(issue: Issue) -> Span:
    return Span(f"#{issue.number}", issue.url)


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Any:
    return re2.compile(pattern)
