"""The shipped workflow on the fake GitHub, and a runner for it."""

import re
from importlib.resources import files

import yaml

from drci.actions import benchmarks
from tests.bench.builders import result_file
from tests.fake import PASS

FILE = files("drci") / "workflows" / "drci-bench.yml"
WORKFLOW = yaml.safe_load(FILE.read_text(encoding="utf-8"))
STEPS = WORKFLOW["jobs"]["bench"]["steps"]
ARTIFACT = STEPS[-1]["with"]["name"]


def install(repo):
    inputs = WORKFLOW[True]["workflow_dispatch"]["inputs"]  # YAML 1.1 reads the key `on` as true
    title = re.sub(r"\$\{\{ inputs\.(\w+) }}", r"{\1}", WORKFLOW["run-name"])
    return repo.workflow(WORKFLOW["name"], FILE.name, inputs=inputs, run_name=title)


def dispatched(repo):
    return [run for run in repo.runs.values() if run.event == "workflow_dispatch"]


def timings(base=1.0, head=1.2, pairs=4):
    sides = {"base": base, "head": head}
    return {
        f"{side}/{pair}.json": result_file({"test_gears.py::test_turn": seconds + pair / 1000})
        for side, seconds in sides.items()
        for pair in range(pairs)
    }


def succeed(run, content=None):
    run.attach(ARTIFACT, timings() if content is None else content)
    run.finish({"bench": PASS})


def ask(bot, pull, sha=None):
    project = bot.project(pull.repo.name)
    benchmarks.request(project, project.api.pull(pull.number), sha or pull.head.sha, "maintainer", project.now())


def told(pull):
    """The benchmarks' part of drci's comment."""
    [comment] = (each for each in pull.comments if each.author == "ci-bot")
    return comment.body.partition("## Result of")[2]
