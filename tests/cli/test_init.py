import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from drci import config
from drci.cli import starter
from tests.cli.checkout import checkout

CONFIG, POLL, BENCH = map(Path, (starter.CONFIG, ".github/workflows/drci.yml", ".github/workflows/drci-bench.yml"))
SUITE = Path("perf/suite/test_gears.py")
JOBS = "\njobs: {test: {steps: [{uses: actions/checkout@v5}]}}"


@pytest.fixture(autouse=True)
def _checkout(drci):
    checkout()
    SUITE.parent.mkdir(parents=True)
    SUITE.write_text("def test_turn(\n    gear,\n    benchmark,\n):\n    benchmark(gear.turn)\n")


def write(name, text, jobs=JOBS):
    POLL.parent.mkdir(parents=True, exist_ok=True)
    (POLL.parent / name).write_text(text + jobs, encoding="utf-8")


def installed(monkeypatch, **origin):
    found = SimpleNamespace(read_text=lambda _: json.dumps(origin))
    monkeypatch.setattr(starter.metadata, "distribution", lambda _: found)


def action_step():
    return yaml.safe_load(POLL.read_bytes())["jobs"]["drci"]["steps"][1]


def test_writes_a_config_that_the_workflow_names(drci, monkeypatch, tmp_path):
    Path("config.yaml").write_text("learning_rate: 0.1")
    Path("src").mkdir()
    monkeypatch.chdir("src")
    ran = drci("init")
    monkeypatch.chdir(tmp_path)
    assert (ran.status, ran.out.count("Wrote ")) == (0, 3)
    assert list(config.load(CONFIG).repositories) == ["octo/widgets"]
    assert action_step()["with"] == {"config": starter.CONFIG}
    assert Path("config.yaml").read_text() == "learning_rate: 0.1"


def test_the_commented_settings_load(drci):
    drci("init")
    CONFIG.write_text(CONFIG.read_text().replace("\n# ", "\n"))
    settings = config.load(CONFIG)
    assert settings.rerun.enabled and settings.bench.enabled and settings.triage.ignore


def test_watches_the_workflows_that_run_on_pull_requests(drci):
    write("a.yml", "name: C++ tests\non: [push, pull_request]")
    write("b.yaml", "\ufeff'on':\r\n  pull_request:\r\n")
    write("c.yml", "name: 'Lint: \"all\" 🧹'\non: push")
    write("d.yml", "name: Release\non: {push: {tags: ['v*']}}")
    write("e.yml", "name: [")
    drci("init")
    watched = yaml.safe_load(POLL.read_bytes())[True]["workflow_run"]["workflows"]
    assert watched == [r"C\+\+ tests", ".github/workflows/b.yaml", 'Lint: "all" 🧹']


@pytest.mark.parametrize(
    ("triggers", "jobs", "tests"),
    [
        ("pull_request_target", JOBS, False),
        ("pull_request_target", JOBS + "\nenv: {REF: '${{ github.event.pull_request.head.sha }}'}", True),
        ("{pull_request: {types: [closed]}}", JOBS, False),
        ("{pull_request: {types: [opened, synchronize]}}", JOBS, True),
        ("pull_request", "\njobs: {label: {steps: [{uses: actions/labeler@v5}]}}", False),
        ("pull_request", "\njobs: {test: {uses: octo/shared/.github/workflows/test.yml@v1}}", True),
        ("{push: {branches: [main, 'release/*']}}", JOBS, False),
        ("{push: {branches: ['**']}}", JOBS, True),
        ("merge_group", JOBS, True),
        ("{push: {branches: [main, 'gh-readonly-queue/**']}}", JOBS, True),
    ],
)
def test_watches_only_those_that_test_the_pull_s_code(triggers, jobs, tests):
    write("a.yml", f"name: A\non: {triggers}", jobs)
    assert starter.pull_workflows(Path()) == ["A"] * tests


def test_the_benchmark_workflow_is_written_only_for_a_suite(drci):
    source = SUITE.read_text()
    SUITE.write_text("def test_turn():\n    pass  # no benchmark yet\n")
    assert "no pytest-benchmark suite" in drci("init").out
    assert not BENCH.exists()
    SUITE.write_text(source)
    drci("init")
    assert yaml.safe_load(BENCH.read_bytes())["env"]["SUITE"] == "perf/suite"


def test_says_what_is_left_to_fill_in(drci, monkeypatch):
    installed(monkeypatch, url="file:///src/drci", dir_info={})
    assert drci("init").out.count("fill in") == 3


def test_fills_in_the_git_url_without_its_credentials(drci, monkeypatch):
    installed(monkeypatch, url="https://me:secret@github.com/octo/drci.git", vcs_info={"commit_id": "abc123"})
    write("ci.yml", "on: pull_request")
    assert "fill in" not in drci("init").out
    assert action_step()["uses"] == "octo/drci@abc123"
    assert yaml.safe_load(BENCH.read_bytes())["env"]["DRCI_SOURCE"] == "git+https://github.com/octo/drci@abc123"


def test_overwrites_no_file_and_follows_no_link(drci):
    write("drci.yml", "mine", jobs="")
    CONFIG.symlink_to("nowhere")
    ran = drci("init")
    assert (ran.status, ran.out.count("Skipped "), ran.out.count("Wrote ")) == (0, 2, 1)
    assert POLL.read_text() == "mine" and not CONFIG.exists()


def test_writes_nothing_outside_the_checkout(drci, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    Path(".github").symlink_to(outside)
    assert drci("init").status == 2
    assert not list(outside.iterdir())


def test_needs_a_checkout(drci, monkeypatch, tmp_path_factory):
    monkeypatch.chdir(tmp_path_factory.mktemp("plain"))
    ran = drci("init")
    assert ran.status == 2 and "not a git checkout" in ran.err


def test_a_second_run_still_lists_what_is_left_to_fill_in(drci):
    first, second = (drci("init").out.partition("Next")[2] for _ in range(2))
    assert "fill in" in second
    assert second == first


def test_as_the_required_check_it_leaves_no_gap(drci):
    write("ci.yml", "name: C++\non: pull_request")
    assert "require the check `drci`" in drci("init", "--required-check").out
    assert config.load(CONFIG).check_run.conclusive and not list(starter.gaps_as_required_check(Path()))


@pytest.mark.parametrize("flags", [(), ("--required-check",)])
def test_the_workflows_pass_zizmor(drci, monkeypatch, flags):
    installed(monkeypatch, url="https://github.com/octo/drci.git", vcs_info={"commit_id": "ab12" * 10})
    write("ci.yml", "on: pull_request")
    drci("init", *flags)
    if not (zizmor := shutil.which("zizmor", path=Path(sys.executable).parent)):
        pytest.skip("zizmor is not installed")
    done = subprocess.run([zizmor, "--offline", "--strict-collection", POLL, BENCH], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
