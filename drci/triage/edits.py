"""Finds how close a PR's edits come to a failure, and the changed line in which it lies."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from drci.model.ci import Changes
from drci.model.failure import Failure, Kind, Place, suite_of
from drci.model.report import Verdict
from drci.triage.chance import Edit

_PROSE = re.compile(r"(?i)\.(md|mdx|rst|adoc|png|jpe?g|gif|svg)$|(^|/)(license|notice|authors|changelog|changes)$")
_MANIFESTS = (
    r"requirements|constraints|dockerfile|gemfile|pipfile|lock|^\.github/|^\.?ci/"
    r"|\.(toml|ini|cfg|gradle|kts|mod|sum|csproj|props|sh)$|(^|/)(setup\.py|package\.json|pom\.xml|makefile)$"
)
_CHOOSES_PACKAGES = re.compile(rf"(?i){_MANIFESTS}|environment|install")
# A job's setup also reads scripts, images and settings that seldom choose a package.
_READ_BY_SETUP = re.compile(
    rf"(?i){_MANIFESTS}|^\.|(^|/)(\.?ci|scripts?|tools)/|docker|makefile|\.env"
    r"|\.(ya?ml|sbt|properties|cmake|bazel|bzl|nix|tf|ps1|bat)$|(^|/)(composer\.json|cmakelists\.txt|mix\.exs)$"
)
_TEST_AFFIX = re.compile(r"^test_?|_?(?:test|spec)s?$")


class Edits:
    """The files that a PR changes, arranged for looking up a path as a log spells it."""

    def __init__(self, files: Iterable[str]) -> None:
        self._by_name: dict[str, list[str]] = {}
        for path in files:
            self._by_name.setdefault(path.rpartition("/")[2], []).append(path)
        code = [path for paths in self._by_name.values() for path in paths if not is_prose(path)]
        self._subjects = set(map(_subject, code)) - {""}
        self._only_prose, self._changes_setup = not code, any(map(_READ_BY_SETUP.search, code))

    def matching(self, path: str) -> list[str]:
        """Returns the changed files that a path in a log may stand for."""
        return [edited for edited in self._by_name.get(path.rpartition("/")[2], ()) if same_file(path, edited)]

    def include(self, path: str) -> bool:
        return bool(self.matching(path))

    def closeness(self, failure: Failure) -> Edit:
        if not self._by_name:
            return Edit.UNKNOWN
        is_finding = failure.kind in (Kind.BUILD, Kind.LINT)
        if failure.file and self.include(failure.file):
            return Edit.AT_FAULT if is_finding else Edit.NEAR
        if any(self.include(place.path) for place in failure.places) or self._include_subject_of(failure):
            return Edit.NEAR
        if failure.in_setup:
            return Edit.NEAR if self._changes_setup else Edit.OUT_OF_REACH
        if failure.kind is Kind.LINT and failure.file and not self._changes_setup:
            return Edit.OUT_OF_REACH
        if failure.test:
            return Edit.OUT_OF_REACH if self._only_prose else Edit.ELSEWHERE
        return Edit.ELSEWHERE if failure.file else Edit.UNKNOWN

    def _include_subject_of(self, failure: Failure) -> bool:
        """Tells whether the PR edits the source that a test is named after, as gears.py is for test_gears.py."""
        if failure.test is None:
            return False
        return _subject(failure.file or suite_of(failure.test).rpartition(".")[2]) in self._subjects


def is_prose(path: str) -> bool:
    return _PROSE.search(path) is not None


def chooses_packages(path: str) -> bool:
    """Tells whether a change to the file may alter which packages a job installs."""
    return _CHOOSES_PACKAGES.search(path) is not None


def same_file(one: str, other: str) -> bool:
    """Tells whether two paths may name one file, since either may leave out leading folders."""
    one, other = f"/{one.removeprefix('./')}", f"/{other.removeprefix('./')}"
    return one.endswith(other) or other.endswith(one)


@lru_cache(maxsize=4096)
def _subject(path: str) -> str:
    return _TEST_AFFIX.sub("", path.rpartition("/")[2].partition(".")[0].lower())


def with_changed_lines(verdicts: Sequence[Verdict], changes: Changes | None) -> list[Verdict]:
    """Sets `changed_line` on each finding that is not excused."""
    if changes is None or not changes.lines:
        return list(verdicts)
    edits = Edits(changes.files)
    return [
        replace(
            verdict,
            findings=tuple(
                replace(finding, changed_line=place)
                if not finding.category.excused and (place := _changed_line(finding.failure, changes, edits))
                else finding
                for finding in verdict.findings
            ),
        )
        for verdict in verdicts
    ]


def _changed_line(failure: Failure, changes: Changes, edits: Edits) -> Place | None:
    """Returns the innermost line of the traceback that the PR changed. An ambiguous file name is passed over."""
    for place in failure.places:
        paths = edits.matching(place.path)
        paths = [place.path] if place.path in paths else paths
        if len(paths) == 1 and any(first <= place.line <= last for first, last in changes.lines.get(paths[0], ())):
            return Place(paths[0], place.line)
    return None
