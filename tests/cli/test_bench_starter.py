from pathlib import Path

import pytest
import yaml

from tests.bench.project import write
from tests.cli.checkout import checkout

OWN_WORKFLOW = """
    on: pull_request
    jobs:
      tests:
        container: python:3.12
        steps: [{run: "pip install -r tests.txt; pytest --benchmark-skip"}]
      cpu:
        container: ubuntu:24.04
        steps: [{run: "pytest benchmarks --ignore=benchmarks/test_llm.py"}]
      gpu:
        container: {image: "nvidia/cuda:12.8.1-devel-ubuntu22.04", options: --gpus all}
        steps:
          - run: |
              # pip install -r tests.txt
              python -m pip install \\
                -r .github/needs.txt -r $EXTRA -r gone.txt
              pip install "git+https://git.example/octo/cogs" git+https://me:secret@git.example/octo/private
              pip install git+https://git.example/octo/cogs@${{ inputs.ref }}
              cd benchmarks && pytest --benchmark-json out.json --ignore test_llm.py --ignore test_gone.py
"""


def lines_written(drci, files):
    checkout()
    write(Path(), {"benchmarks/test_llm.py": "def test_it(benchmark): pass"} | files)
    assert drci("init").status == 0
    workflow = yaml.safe_load(Path(".github/workflows/drci-bench.yml").read_bytes())
    inputs = workflow[True]["workflow_dispatch"]["inputs"]
    containers = (inputs[f"{device}_container"]["default"] for device in ("cpu", "cuda"))
    return workflow["env"]["REQUIREMENTS"], workflow["env"]["IGNORE"], *containers


def test_the_lines_come_from_the_jobs_that_run_the_benchmarks(drci):
    files = {".github/workflows/ci.yml": OWN_WORKFLOW, ".github/needs.txt": "", "tests.txt": ""}
    assert lines_written(drci, files) == (
        "-r .github/needs.txt git+https://git.example/octo/cogs",
        "test_llm.py",
        "ubuntu:24.04",
        "nvidia/cuda:12.8.1-devel-ubuntu22.04",
    )


@pytest.mark.parametrize(
    "workflow",
    [
        "jobs: [",
        "jobs: {a: 1, b: {steps: 2}}",
        "jobs: {a: {container: '${{ matrix.image }}', steps: [run: pytest bench]}}",
    ],
)
def test_without_such_a_job_the_requirements_are_found_by_their_names(drci, workflow):
    files = dict.fromkeys(["benchmarks/requirements.txt", "requirements-bench.txt", "requirements-docs.txt"], "")
    requirements = "-r benchmarks/requirements.txt -r requirements-bench.txt"
    assert lines_written(drci, files | {".github/workflows/ci.yml": workflow}) == (requirements, "", "", "")
