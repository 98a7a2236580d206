import io

import pytest

import drci as api
from tests.fake import PASS
from tests.scenes import OWN, pull_with, trunk


def test_the_api_is_these_names():
    assert sorted(api.__all__) == ["DrciError", "__version__", "classify", "explain"]


def test_classify_returns_what_the_command_prints(repo, drci):
    trunk(repo, PASS)
    pull, _ = pull_with(repo, OWN)
    report = api.classify(repo.name, pull.number)
    assert (report["status"], report["jobs"][0]["category"]) == ("blocked", "new")
    assert [report] == drci("classify", pull.number, "--repo", repo.name, "--json").json


def test_an_unknown_pr_raises(repo):
    with pytest.raises(api.DrciError, match="no pull request #9"):
        api.classify(repo.name, 9)


def test_explain_takes_rules_from_a_config(tmp_path):
    config = tmp_path / "rules.yaml"
    config.write_text("logs: {rules: [{name: mine, pattern: '^BAD (?P<test>\\w+)', kind: test}]}")
    assert api.explain(io.BytesIO(b"BAD gears\n"), config=str(config))["tests"] == ["gears"]
