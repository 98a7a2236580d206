"""Whether an execution ran a test, judged by its log, its tools' counts and its steps."""

import re
from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from enum import StrEnum

from drci.model.failure import Counts, Reading, groups_of
from drci.model.history import Execution, Extent, ListedTests

_FIRST_WORD = re.compile(r"[^\W\d]\w*")
_FILE_TYPE = re.compile(r"\.[a-z]{1,4}(?=::|:\d| [›>]|$)")


class Ran(StrEnum):
    """What became of a test in one execution."""

    FAILED = "failed"
    PASSED = "passed"  # the log says so
    ASSUMED = "assumed"  # the job got to its end; its log is unread, has expired or does not name passing tests
    SKIPPED = "skipped"  # the test, or the step that runs it, was skipped
    ABSENT = "absent"  # the job got to its end without it: it was deleted, deselected or given to another job
    UNKNOWN = "unknown"  # the job stopped early, or failed and its log is unread

    @property
    def passed(self) -> bool:
        return self in (Ran.PASSED, Ran.ASSUMED)

    @property
    def left_out(self) -> bool:
        return self in (Ran.SKIPPED, Ran.ABSENT)


def did_run(
    execution: Execution, test: str | None, listed: Mapping[str, ListedTests], failed_in: Execution | None = None
) -> Ran:
    """Tells what became of a test in an execution. With no test, as for a linter's finding, only the steps count.

    `listed` holds what the executions' logs list, under their `listed` keys. `failed_in` is an execution of the same
    job in which the test failed. Where the log does not name the test, the two are compared by steps and counts.
    """
    own = listed.get(execution.listed or "", _NOTHING)
    if test in own.failed or (test and any(failure.test == test for failure in execution.failures)):
        return Ran.FAILED
    if test in own.passed:
        return Ran.PASSED
    groups = groups_of(test) if test else ()
    if not own.skipped.isdisjoint(groups) or (failed_in and failed_in.failed_steps & execution.skipped_steps):
        return Ran.SKIPPED
    if not execution.complete:
        return Ran.UNKNOWN
    if test is None:
        return Ran.ASSUMED
    group_ran = not own.passed.isdisjoint(groups) or _without_parameters(test) in own.parametrised
    if not group_ran and not own.styles.isdisjoint(styles_of(test)):
        return Ran.ABSENT
    if failed_in is None or failed_in.job != execution.job:
        return Ran.ASSUMED
    if execution.counts and failed_in.counts and failed_in.extent is Extent.FAILED:
        as_far = execution.step_counts[: len(failed_in.step_counts) or 1]  # the failure may have skipped later steps
        return _by_counts(sum(as_far, Counts()) if as_far else execution.counts, failed_in.counts)
    return Ran.ABSENT if _was_idle(execution, failed_in, listed) else Ran.ASSUMED


def _by_counts(now: Counts, then: Counts) -> Ran:
    """Infers from two executions' totals whether the test that failed `then` ran `now`.

    A fix may also remove tests, as a revert does. So a small drop counts only if just the failed tests are missing.
    """
    if now.ran >= then.ran:
        return Ran.ASSUMED
    if now.skipped > then.skipped:
        return Ran.SKIPPED
    return Ran.ABSENT if now.passed == then.passed or 2 * now.ran <= then.ran else Ran.ASSUMED


def _was_idle(execution: Execution, failed_in: Execution, listed: Mapping[str, ListedTests]) -> bool:
    """Whether its log shows no test at all, though the job's tool names them.

    Some tools name passing tests only when one fails, so the job must also have been much quicker.
    """
    shows_nothing = execution.log_read and not (execution.listed or execution.counts)
    tool_tells = failed_in.counts or listed.get(failed_in.listed or "", _NOTHING).styles
    return bool(shows_nothing and tool_tells and 0 < 4 * execution.minutes < failed_in.minutes)


def styles_of(test: str) -> set[str]:
    """Returns the traits that a test's id shares with other ids from its tool: the first word, and the file type."""
    return {match[0] for match in (_FIRST_WORD.search(test), _FILE_TYPE.search(test)) if match}


def listed_in(reading: Reading) -> ListedTests | None:
    """Returns the tests that a freshly read log names, or None if it names none."""
    if not (reading.tests or reading.skipped_tests):
        return None
    failed = frozenset(failure.test for failure in reading.failures if failure.test)
    passed = reading.tests - failed
    # Even a tool that names no passing test names one that it had to retry.
    unprompted = passed - {failure.test for failure in reading.retried}
    styles = frozenset().union(*map(styles_of, {test.partition("::")[0] + "::" for test in unprompted}))
    parametrised = frozenset(filter(None, map(_without_parameters, passed)))
    return ListedTests(passed, failed, reading.skipped_tests, styles, parametrised)


def cut_down(listed: ListedTests, tests: Collection[str]) -> ListedTests:
    """Keeps only what `did_run` needs for those tests."""
    names = {name for test in tests for name in groups_of(test)}
    return replace(
        listed,
        passed=listed.passed & names,
        failed=listed.failed & names,
        skipped=listed.skipped & names,
        styles=listed.styles & {style for test in tests for style in styles_of(test)},
        parametrised=listed.parametrised.intersection(map(_without_parameters, tests)),
    )


def with_listed(known: Mapping[str, ListedTests], more: Mapping[str, ListedTests]) -> dict[str, ListedTests]:
    """Joins what was fetched for different tests."""

    def joined(one: ListedTests, other: ListedTests) -> ListedTests:
        return ListedTests(*(getattr(one, part.name) | getattr(other, part.name) for part in fields(one)))

    return {**known, **{key: joined(listed, known.get(key, _NOTHING)) for key, listed in more.items()}}


def _without_parameters(test: str) -> str:
    """Returns the name before "[...]", or "" if it has no parameters. Parameters may differ from run to run."""
    return test.partition("[")[0] if test.endswith("]") else ""


_NOTHING = ListedTests()
