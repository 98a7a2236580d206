"""The Action and the workflows that drci ships. No runner is at hand, so the Action's scripts run under plain bash."""

import os
import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
import yaml

from tests.cli.checkout import checkout, git
from tests.fake import PASS, failed

ROOT = Path(__file__).parent.parent
STEPS = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
WORKFLOW = ROOT / "drci/workflows/drci.yml"

pytestmark = pytest.mark.real_clock


@pytest.fixture
def actionlint():
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on PATH")

    def actionlint(*files, cwd=None):
        done = subprocess.run(["actionlint", *files], cwd=cwd, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return actionlint


@pytest.fixture
def run_action(hub, repo, tmp_path, monkeypatch):
    """Runs all steps but the installation, with a new token each time."""
    monkeypatch.delenv("DRCI_DATABASE_URL")
    fetch, _, poll = STEPS
    (tmp_path / "drci-venv").mkdir()
    (tmp_path / "drci-venv/bin").symlink_to(Path(sys.executable).parent)

    def run_action(event, *, sha="", config=""):
        given = {"GITHUB_TOKEN": hub.workflow_token(), "CONFIG": config, "HEAD_SHA": sha}
        assert given.keys() == poll["env"].keys()
        runner = {
            "GITHUB_EVENT_NAME": event,
            "GITHUB_REPOSITORY": repo.name,
            "GITHUB_SERVER_URL": (tmp_path / "server").as_uri(),
            "RUNNER_TEMP": str(tmp_path),
        }
        for step in [fetch, poll] if config else [poll]:
            subprocess.run(["bash", "-euc", step["run"]], cwd=tmp_path, env=os.environ | runner | given, check=True)

    return run_action


def test_the_workflows_are_clean(actionlint):
    actionlint(WORKFLOW)
    actionlint("-ignore", 'unexpected key "cache-mode"', *WORKFLOW.parent.glob("*.yml"))  # newer than actionlint 1.7


def test_the_action_s_steps_are_clean(actionlint, tmp_path):
    """actionlint reads only workflows, so the steps are put into one."""
    inputs = {name: {"type": "string"} for name in yaml.safe_load((ROOT / "action.yml").read_text())["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": STEPS}
    (tmp_path / "steps.yml").write_text(yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}}))
    actionlint("steps.yml", cwd=tmp_path)


def test_no_script_is_built_from_an_expression():
    assert [step for step in STEPS if "${{" in step.get("run", "")] == []


def test_the_action_needs_no_other_that_would_have_to_be_pinned():
    assert [step for step in STEPS if "uses" in step] == []
    assert "actions/checkout" not in WORKFLOW.read_text()


def test_the_database_is_saved_after_a_failed_poll_too():
    restore, _, save = yaml.safe_load(WORKFLOW.read_text())["jobs"]["drci"]["steps"]
    assert save["if"].startswith("always()")
    assert save["with"]["path"] == restore["with"]["path"] == "${{ runner.temp }}/drci-data"


def test_the_schedule_sweeps_with_the_default_branch_s_config(run_action, repo, tmp_path, monkeypatch):
    pull = repo.open_pull()
    repo.run(pull, "CI", {"test": PASS})
    config = tmp_path / "server" / repo.name / "ci settings.yaml"
    config.parent.mkdir(parents=True)
    monkeypatch.chdir(config.parent)
    checkout()
    for branch, note in (("main", "Ask in the forum."), ("proposal", "Merge me.")):
        git("checkout", "-B", branch)
        config.write_text(f"comment:\n  note: {note}\n")
        git("add", ".")
        git("commit", "--message", note)
    git("checkout", "main")
    run_action("schedule", config=config.name)
    [comment] = pull.comments
    assert comment.author == "github-actions[bot]" and "Ask in the forum." in comment.body
    assert list((tmp_path / "drci-data").rglob("*.db"))


def test_events_touch_only_their_own_pull(run_action, hub, repo):
    pull, other = (repo.open_pull(fork=True, ago=timedelta(hours=1)) for _ in range(2))
    repo.run(pull, "CI", {"test": failed("error: the gears jammed")})
    run_action("workflow_run", sha=pull.head.sha)
    assert "the gears jammed" in pull.comments[0].body
    pull.comment("maintainer", "/drci rerun")
    run_action("issue_comment")
    assert (hub.stats.reruns, other.comments) == (1, [])


def test_another_services_status_reaches_the_comment(run_action, repo):
    pull = repo.open_pull(ago=timedelta(hours=1))
    repo.status(pull.head, "buildkite", "failure", "The gears jammed")
    run_action("status", sha=pull.head.sha)
    assert "The gears jammed" in pull.comments[0].body
