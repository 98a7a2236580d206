"""A PR that turns a red job green by what it does to the failing step."""

from dataclasses import replace

import pytest

from tests.triage.story import HEAD, HOUR, START, X, job, run
from tests.triage.test_untested import LINT, green, trunk, with_steps

RUFF = replace(LINT, step="ruff check")


@pytest.mark.parametrize(
    ("failure", "mended", "files", "said"),
    [
        (RUFF, with_steps(green("ci"), check="success"), "a.py", "fixes"),
        (RUFF, with_steps(green("ci"), check="skipped"), "ci.yml", "silences"),
        (RUFF, with_steps(green("ci"), check="skipped"), "a.py", None),  # the step runs only on pushes
        (RUFF, with_steps(green("ci", tolerated_steps=("ruff check",)), check="success"), "ci.yml", "silences"),
        (RUFF, with_steps(green("ci"), other="success"), "ci.yml", None),  # it may have been renamed, or deleted
        (X, with_steps(green("ci"), other="success"), "ci.yml", "silences"),
        (X, with_steps(green("ci", X.test), other="success"), "ci.yml", "fixes"),
    ],
)
def test_the_failing_step_must_have_run(failure, mended, files, said):
    story = trunk(lambda: [job("ci")], *[lambda: [with_steps(job("ci", failure), check="failure")]] * 2)
    late = START + 3 * HOUR
    runs = story.stored([run(HEAD, [replace(mended, started_at=late)], late, "pull_request")])
    report = story.report(runs=runs, files=(files,))
    assert [key for key in ("fixes", "silences") if getattr(report, key)] == [said] * bool(said)
