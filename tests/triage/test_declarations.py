from dataclasses import replace
from datetime import date

import pytest

from drci.model.ci import Issue
from drci.model.evidence import FlakyRule, Issues, Policy
from tests.triage.story import HEAD, OUTAGE, Story, X, Y, categories, job, pull, run

GREEN = Story("..")


def issue(title, body=""):
    return (Issue(55, title, "https://github.com/octo/widgets/issues/55", body),)


def test_an_ignored_job_is_left_out():
    report = GREEN.report(job("test"), job("docs [html]", X), policy=Policy(ignore=("CI / docs [html]",)))
    assert (report.status, report.verdicts) == ("clear", ())


def test_an_ignored_workflow_may_fail_to_start():
    runs = [replace(run(HEAD, [job("test")]), name="Tests", workflow="t.yml"), run(HEAD, [], conclusion="failure")]
    assert GREEN.report(runs=runs, policy=Policy(ignore=("CI / nothing", "ci / *"))).not_started == ()


def test_a_job_that_is_never_excused():
    assert Story("XX").category(X, policy=Policy(never_excuse=("te*",), unstable=("test",))) == "new"


def test_unstable_by_name():
    report = GREEN.report(job("test (unstable)", X), policy=Policy(unstable=("*unstable*",)))
    assert (report.verdicts[0].category, report.status) == ("unstable", "clear")


@pytest.mark.parametrize(
    ("title", "category"),
    [
        ("UNSTABLE CI / test (default, 1)", "unstable"),
        ("UNSTABLE CI / test (default)", "unstable"),
        ("UNSTABLE CI / test", "unstable"),
        ("UNSTABLE CI / test (slow)", "new"),
        ("UNSTABLE CI / te", "new"),
        ("UNSTABLE", "new"),
    ],
)
def test_unstable_by_issue(title, category):
    story = Story({"test (default, 1)": ".."})
    report = story.report(job("test (default, 1)", X), issues=Issues(unstable=issue(title)))
    assert report.verdicts[0].category == category


def test_a_label_suppresses_a_job():
    policy = Policy(suppress=(("skip-api", "test"),))
    assert GREEN.category(X, policy=policy, pull=pull(labels=("Skip-API",))) == "unstable"
    assert GREEN.category(X, policy=policy) == "new"


IN_CLASS = replace(X, test="test/test_ops.py::TestOps::test_add[cpu]")


@pytest.mark.parametrize(
    ("title", "body", "category"),
    [
        ("DISABLED test_add (__main__.TestOps)", "", "flaky"),
        ("DISABLED test_add[cpu]", "", "flaky"),
        ("DISABLED test_add (__main__.TestOther)", "", "new"),
        ("DISABLED test_ad (__main__.TestOps)", "", "new"),
        ("DISABLED test_add (__main__.TestOps)", "Platforms: rocm, mac\r\n", "new"),
    ],
)
def test_a_disabled_test(title, body, category):
    assert GREEN.category(IN_CLASS, issues=Issues(disabled=issue(title, body))) == category


@pytest.mark.parametrize(
    ("platforms", "name", "category"),
    [
        ("win", "test (darwin)", "new"),
        ("win", "test (windows-latest)", "flaky"),
        ("Windows", "test_win2022", "flaky"),
        ("mac", "test (darwin)", "flaky"),
        ("mac", "test (machine-1)", "new"),
        ("osx, rocm", "test (macOS-14)", "flaky"),
        ("linux", "test (ubuntu-24.04)", "flaky"),
        ("ubuntu", "test (alpine)", "new"),
        ("cuda", "test (cuda12.4)", "flaky"),
        ("py3.1", "test (py3.11)", "new"),
        ("py3.11", "test (py3.12, 11)", "new"),
    ],
)
def test_a_platform_is_a_whole_word_in_any_usual_spelling(platforms, name, category):
    issues = Issues(disabled=issue("DISABLED test_x", f"Platforms: {platforms}"))
    assert categories(Story({name: ".."}).report(job(name, X), issues=issues)) == {name: category}


@pytest.mark.parametrize(("body", "category"), [("Fixes #55", "new"), ("Fixes #556", "flaky"), ("See #55", "flaky")])
def test_a_pr_that_says_it_fixes_a_disabled_test_must_pass_it(body, category):
    issues = Issues(disabled=issue("DISABLED test_x"))
    assert Story(".X.X..").category(X, issues=issues, pull=pull(body=body)) == category


@pytest.mark.parametrize(
    ("rule", "category"),
    [
        (FlakyRule("test", ("test_x", r"bo+m")), "flaky"),
        (FlakyRule("", ("test_x", "other")), "new"),
        (FlakyRule("windows", ("test_x",)), "new"),
        (FlakyRule("", ("test_x",), date(2026, 3, 1)), "new"),
    ],
)
def test_a_flaky_rule(rule, category):
    assert GREEN.category(X, policy=Policy(flaky_rules=(rule,))) == category


def test_a_flaky_rule_excuses_only_its_own_failure():
    assert categories(GREEN.report(job("test", X, Y), policy=Policy(flaky_rules=(FlakyRule("", ("test_x",)),)))) == {
        "test": "new"
    }


def test_an_untested_change_can_be_made_to_block():
    assert GREEN.report(job("test", OUTAGE), policy=Policy(block_untested=True)).status == "blocked"
