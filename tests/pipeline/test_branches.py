"""Which branch is a PR's trunk, and what the default branch knows for the others."""

import pytest

from tests.fake import PASS
from tests.scenes import HOUR, OTHER, OWN, categories, pull_with, report_on, trunk


@pytest.fixture
def develop(repo):
    """It is broken, and a release PR from it is open."""
    trunk(repo, PASS, PASS)
    for age, outcome in ((9, PASS), (8, OWN), (7, OWN)):
        repo.run(repo.commit(branch="develop", ago=age * HOUR), "CI", {"test": outcome})
    release = repo.open_pull("Release", ago=6 * HOUR)
    release.branch, release.head = "develop", repo.branches["develop"]


def test_a_branch_with_ci_of_its_own_is_no_stack(develop, repo, start_bot):
    report = report_on(start_bot(), pull_with(repo, OWN, base="develop")[0])
    assert (report.trunk, categories(report)) == ("develop", ["broken_trunk"])


@pytest.mark.parametrize(("required", "branch"), [([], "main"), (["test"], "develop")])
def test_where_every_push_gets_ci_only_rules_or_merges_tell(develop, repo, start_bot, required, branch):
    repo.protection["develop"] = required
    pull, _ = pull_with(repo, OWN, base="develop")
    repo.run(pull.head, "CI", {"test": OWN})
    assert report_on(start_bot(), pull).trunk == branch


def test_githubs_word_for_a_stack_comes_first(develop, repo, start_bot):
    pull, _ = pull_with(repo, OWN, base="develop")
    pull.stack_base = "main"
    report = report_on(start_bot(), pull)
    assert (report.trunk, categories(report)) == ("main", ["new"])


def test_a_backport_uses_the_default_branchs_flakes(repo, start_bot):
    green = {"test (3.11)": PASS, "test (3.12)": PASS}
    repo.run(repo.commit(branch="release", ago=40 * HOUR), "CI", green)
    for age in range(30, 6, -2):
        repo.run(repo.commit(ago=age * HOUR), "CI", green | {"test (3.11)": OTHER} if age % 6 == 4 else green)
    pull, _ = pull_with(repo, green | {"test (3.11)": OTHER}, base="release")
    assert categories(report_on(start_bot(), pull)) == ["flaky"]
