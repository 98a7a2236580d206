"""The artifacts that a job's log says it uploaded, and whether one may hold a test report."""

import re

from drci.logs.pattern import Pattern
from drci.logs.steps import Step
from drci.model.failure import Upload

_TITLE = 200  # bytes of a step's echo
_UPLOADED = Pattern(
    r"^Artifact (?P<name>.+) has been successfully uploaded!(.* Artifact ID is (?P<id>\d{1,18}))?",
    r"^Artifact (?P<name>.+?)(\.zip)? successfully finalized\. Artifact ID (?P<id>\d{1,18})",
)
_PATHS = re.compile(r"(?ms)^  path: (.*?)(?=^  [\w-]+: |^env:|\Z)")
_OTHER_FILE = re.compile(r"(?i)[\w*]\.(?!xml$|trx$)[a-z]{2,6}$")
_OF_TESTS = re.compile(r"(?i)[jnx]unit|surefire|failsafe|test|spec|report|result|\.xml\b|\btrx\b")
_OF_COVERAGE = re.compile(r"(?i)\S*(?:cov(?:erage)?\b|jacoco|cobertura)\S*")


def uploads(step: Step) -> list[Upload]:
    """The step's uploads, unless its paths name only files that cannot be reports."""
    if b"artifact" not in step.echo[:_TITLE]:
        return []
    paths = tuple(path for listed in _PATHS.findall(step.script) for path in listed.split() if path[0] != "!")
    if paths and all(map(_OTHER_FILE.search, paths)):
        return []
    ids = {hit["name"]: int(hit["id"]) if hit["id"] else None for hit in step.output.find_all(_UPLOADED)}
    return [Upload(name, number, paths) for name, number in ids.items()]


def sounds_like_a_report(*names: str) -> bool:
    """Whether an artifact's name or paths suggest a test report."""
    return any(_OF_TESTS.search(_OF_COVERAGE.sub("", name[:_TITLE])) for name in names)
