"""The Action and the workflows that drci ships. No runner is at hand, so the Action's scripts run under plain bash."""

import os
import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
import yaml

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
    """Runs the step that polls, with a new token each time."""
    monkeypatch.delenv("DRCI_DATABASE_URL")
    [step] = [step for step in STEPS if step.get("name") == "Poll"]
    (tmp_path / "drci-venv").mkdir()
    (tmp_path / "drci-venv/bin").symlink_to(Path(sys.executable).parent)

    def run_action(event, *, sha="", config=""):
        given = {"GITHUB_TOKEN": hub.workflow_token(), "CONFIG": config, "HEAD_SHA": sha}
        assert given.keys() == step["env"].keys()
        runner = {
            "GITHUB_EVENT_NAME": event,
            "GITHUB_REPOSITORY": repo.name,
            "GITHUB_WORKSPACE": str(tmp_path / "workspace"),
            "RUNNER_TEMP": str(tmp_path),
        }
        subprocess.run(["bash", "-eu", "-c", step["run"]], cwd=tmp_path, env=os.environ | runner | given, check=True)

    return run_action


def using(action):
    return [step for step in STEPS if step.get("uses", "").startswith(f"actions/{action}@")]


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


def test_only_the_default_branch_is_checked_out():
    [checkout] = using("checkout")
    assert checkout["with"]["ref"] == "refs/heads/${{ github.event.repository.default_branch }}"
    assert "actions/checkout" not in WORKFLOW.read_text()


def test_the_database_is_saved_after_a_failed_poll_too():
    [restore], [save] = using("cache/restore"), using("cache/save")
    assert save["if"].startswith("always()")
    assert save["with"]["path"] == restore["with"]["path"] == "${{ runner.temp }}/drci-data"


def test_the_schedule_sweeps_with_the_config_and_keeps_a_database(run_action, repo, tmp_path):
    pull = repo.open_pull()
    repo.run(pull, "CI", {"test": PASS})
    config = tmp_path / "workspace" / using("checkout")[0]["with"]["path"] / "ci settings.yaml"
    config.parent.mkdir(parents=True)
    config.write_text("comment:\n  note: Ask in the forum.\n")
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
