import pytest

from drci.model.ci import Job
from drci.triage.declarations import named
from tests.fake import PASS
from tests.scenes import OWN, pull_with, trunk


@pytest.mark.parametrize(
    ("pattern", "workflow", "name", "fits"),
    [
        ("CI/lint", "CI", "lint", True),
        ("ci /Lint ", "CI", "lint", True),
        ("CI/*", "CI", "lint", True),
        ("CI/build / test (linux/amd64,3.12)", "CI", "build / test (linux/amd64, 3.12)", True),
        ("CI / *", "", "ci/circleci: build", False),
        ("test *", "CI", "tests-cpu", False),
    ],
)
def test_spaces_around_separators_may_be_left_out(pattern, workflow, name, fits):
    assert named(Job(1, name, "", "failure", workflow_name=workflow), [pattern]) == fits


def test_a_job_that_is_never_excused_blocks_however_it_is_spaced(drci, repo, configure):
    trunk(repo, PASS, OWN, OWN)
    pull, _ = pull_with(repo, OWN)
    configure("triage: {never_excuse: [CI/test]}")
    [report] = drci("classify", f"{repo.name}#{pull.number}", "--json").json
    assert [job["category"] for job in report["jobs"]] == ["new"]
