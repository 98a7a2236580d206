from pathlib import Path

import pytest

from tests.cli.checkout import checkout
from tests.fake import PASS

EVERYTHING = "rerun: {enabled: true}\ncheck_run: {enabled: true}\nbench: {runners: {cpu: ubuntu-latest}}"


@pytest.fixture
def doctor(drci, repo):
    """The failed checks, and the results of all."""
    repo.open_pull()
    repo.run(repo.tip, "CI", {"test": PASS})

    def doctor(name="octo/widgets"):
        ran = drci("doctor", "--json", *(["--repo", name] if name else []))
        failed = {check["name"]: check["detail"] for check in ran.json if check["result"] == "failed"}
        assert ran.status == bool(failed)
        return failed, {check["name"]: check["result"] for check in ran.json}

    return doctor


@pytest.fixture
def everything(hub, repo, configure, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", hub.workflow_token())
    configure(EVERYTHING)
    return repo.workflow("drci bench", "drci-bench.yml")


def test_a_sound_set_up_passes_and_nothing_is_written(doctor, hub, everything):
    _, results = doctor()
    unsure = {name: result for name, result in results.items() if result != "ok"}
    assert unsure == {f"{area}: write": "unknown" for area in ("pull_requests", "checks", "actions")}
    assert hub.stats.writes == 0


@pytest.mark.parametrize("area", ["pull_requests", "contents", "actions", "checks", "statuses", "issues"])
def test_names_a_missing_read_permission_and_goes_on(doctor, hub, area):
    hub.withdraw(area)
    failed, results = doctor()
    assert failed.keys() - {f"{area}: write"} == {f"{area}: read"}
    assert f"Grant the permission {area}: read" in failed[f"{area}: read"]
    assert results["quota"] == "ok"


@pytest.mark.parametrize("area", ["pull_requests", "checks", "actions"])
def test_names_a_missing_write_permission(doctor, hub, everything, area):
    hub.withdraw(area, leaving="read")
    assert list(doctor()[0]) == [f"{area}: write"]


def test_a_disabled_or_missing_benchmark_workflow(doctor, repo, everything):
    everything.state = "disabled_manually"
    assert "enable it" in doctor()[0]["benchmark workflow"]
    repo.workflows.clear()
    assert "drci init" in doctor()[0]["benchmark workflow"]


def test_a_low_quota(doctor, hub):
    hub.leave_quota(50)
    assert list(doctor()[0]) == ["quota"]


def test_goes_on_past_the_config_the_database_and_the_token(doctor, hub, configure, monkeypatch):
    configure("histroy: {}")
    monkeypatch.setenv("DRCI_DATABASE_URL", "nonsense")
    hub.revoke_tokens()
    failed, results = doctor()
    assert list(failed) == ["config", "database", "token"] and results["permissions"] == "unknown"


def test_a_broken_config_sends_the_token_nowhere(doctor, hub, configure, monkeypatch):
    configure(f"github: {{api_ulr: '{hub.url}'}}")
    monkeypatch.delenv("GITHUB_API_URL")
    monkeypatch.setattr("drci.doctor.examine", lambda *_: pytest.fail("went on to a host that nobody named"))
    assert doctor()[1] == {"config": "failed", "token": "unknown"}


def test_opens_the_files_that_the_config_names(doctor, configure):
    configure("comment: {template: gone.j2}")
    assert list(doctor()[0]) == ["config"]


@pytest.mark.parametrize("name", ["octo/gadgets", None])
def test_an_unknown_repository_or_none(doctor, name):
    failed, results = doctor(name)
    assert list(failed) == ["repository"] and results["token"] == "ok"


def test_takes_the_repositories_from_the_config(drci, hub, repo, configure):
    configure("repositories: [octo/widgets]")
    ran = drci("doctor")
    assert ran.status == 0 and "\nocto/widgets\n" in ran.out and hub.token not in ran.out


def test_lists_the_patterns_that_match_no_job(drci, repo, configure):
    pull = repo.open_pull()
    repo.run(pull, "CI", {"lint": PASS})
    repo.status(pull.head, "codecov/patch", "success")
    configure("triage: {never_excuse: [CI/lint, CI / lnit], ignore: [codecov/*], suppress: {wip: [docs]}}")
    checks = drci("doctor", "--json", "--repo", repo.name).json
    [detail] = (check["detail"] for check in checks if check["name"] == "job patterns")
    assert "matches 'CI / lnit' in triage.never_excuse, 'docs' in triage.suppress.wip;" in detail


def test_it_says_what_ci_there_is(drci, repo):
    repo.rulesets["main"] = ["test"]
    repo.status(repo.open_pull().head, "buildkite", "success")
    repo.run(repo.tip, "CI", event="merge_group", conclusion="success")
    found = {each["name"]: each["detail"] for each in drci("doctor", "--repo", repo.name, "--json").json}
    assert found["required checks"] == "main requires test" and found["merge queue"].startswith("in use")
    assert found["other services"].startswith("buildkite; drci cannot see") and "none in" in found["JUnit reports"]


def said(drci, repo, name):
    [check] = (check for check in drci("doctor", "--repo", repo.name, "--json").json if check["name"] == name)
    return f"{check['result']}: {check['detail']}"


@pytest.mark.parametrize(
    ("check_run", "required", "words"),
    [
        ("{enabled: true, conclusive: true}", ["drci", "buildkite"], "ok: main requires drci, buildkite, and no job"),
        ("{enabled: true, conclusive: true}", ["drci", "test"], "unknown: main requires drci, but test can still hold"),
        ("{enabled: true, conclusive: true}", ["test"], "unknown: main does not require drci yet"),
        ("{enabled: true}", ["drci"], "failed: main requires drci, which is always neutral"),
        ("{}", ["drci"], "failed: main requires drci, which is never posted"),
    ],
)
def test_it_says_whether_the_branch_is_set_up_for_drcis_check(drci, repo, configure, check_run, required, words):
    configure(f"check_run: {check_run}")
    repo.rulesets["main"] = required
    repo.status(repo.open_pull().head, "buildkite", "success")
    assert said(drci, repo, "required checks").startswith(words)


def test_it_says_when_the_trunk_has_no_ci(drci, repo):
    repo.run(repo.open_pull(fork=True, branch="main"), "CI", {"test": PASS})
    assert said(drci, repo, "CI on the trunk").startswith("unknown: no workflow has run on main")


def test_it_says_when_issues_are_switched_off(drci, repo, configure):
    repo.has_issues = False
    assert said(drci, repo, "issues").startswith("unknown: switched off")
    configure("issues: {breaks: true}")
    assert said(drci, repo, "issues").startswith("failed: switched off")


def test_it_fails_while_a_line_is_left_to_fill_in_or_the_check_could_be_left_waiting(drci, repo, configure):
    checkout()
    drci("init")
    assert said(drci, repo, "workflow files").startswith("failed: In .github/workflows/drci.yml, line 6, fill in")
    workflow = Path(".github/workflows/drci.yml")
    workflow.write_text(workflow.read_text().replace("FILL IN", "Filled in"))
    assert said(drci, repo, "workflow files").startswith("ok")
    configure("check_run: {enabled: true, conclusive: true}")
    workflow.with_name("queue.yml").write_text("name: Queue\non: merge_group")
    gaps = said(drci, repo, "workflow files")
    assert "add Queue under" in gaps and "events status, check_suite" in gaps and "`checks: write`" in gaps
