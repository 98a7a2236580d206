"""Fills in the lines at the top of the benchmark workflow, from how the checkout already runs its benchmarks."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from drci.config.files import read_yaml
from drci.model.errors import DrciError

WORKFLOW = ".github/workflows/drci-bench.yml"

# What these capture goes into the workflow, so none takes a variable, an expression, a quote or a URL's credentials.
_WORD = r"""["']?([\w./*-]+)(?![^\s"';])"""
_REQUIREMENTS_FILE = re.compile(rf"\s(?:-r|--requirement)[ =]{_WORD}")
_GIT_PACKAGE = re.compile(r"""\b(git\+https://[\w.-]+/[\w./@-]+)(?![^\s"';])""")
_IGNORED = re.compile(rf"\s--ignore(?:-glob)?[ =]{_WORD}")
_IMAGE = re.compile(r"\w[\w./:@-]*")
_GPU = re.compile(r"--gpus\b|nvidia|cuda", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Job:
    """Describes a job of the checkout's own workflows that runs the benchmarks."""

    commands: list[str]
    image: str
    device: str


def fill_in(workflow: str, root: Path, suite: str) -> str:
    """Returns the workflow's text with the suite's requirements, the files to leave out and the containers."""
    jobs = list(_benchmark_jobs(root))
    commands = [command for job in jobs for command in job.commands]
    values = {
        "REQUIREMENTS: ": " ".join(dict.fromkeys(_requirements(root, suite, commands))),
        "IGNORE: ": " ".join(dict.fromkeys(_ignored(root, suite, commands))),
    } | {f"{job.device}_container: {{default: ": job.image for job in reversed(jobs) if job.image}
    for start, value in values.items():
        workflow = workflow.replace(f'{start}""', start + json.dumps(value, ensure_ascii=False), 1)
    return workflow


def _benchmark_jobs(root: Path) -> Iterator[_Job]:
    for path in sorted((root / ".github/workflows").glob("*.y*ml")):
        with suppress(DrciError):
            for job in map(_mapping, _mapping(read_yaml(path).get("jobs")).values()):
                steps = job["steps"] if isinstance(job.get("steps"), list) else []
                script = "\n".join(str(_mapping(step).get("run", "")) for step in steps).replace("\\\n", " ")
                commands = [line for line in script.splitlines() if not line.lstrip().startswith("#")]
                if any(re.search(r"--benchmark-(?!skip|disable\b(?!-))|pytest\b.*\sbench", line) for line in commands):
                    container = job.get("container", "")
                    image = str(_mapping(container).get("image", container))
                    device = "cuda" if _GPU.search(str(container)) else "cpu"
                    yield _Job(commands, image if _IMAGE.fullmatch(image) else "", device)


def _requirements(root: Path, suite: str, commands: list[str]) -> Iterator[str]:
    """Takes the files that the jobs install, or else those beside the suite or named after it, and git packages."""
    installs = "\n".join(command for command in commands if re.search(r"\bpip3? install\b", command))
    named = [name for name in _REQUIREMENTS_FILE.findall(installs) if (root / name).is_file()]
    likely = (
        path.relative_to(root).as_posix()
        for folder in (root / suite, root, root / ".github", root / "requirements")
        for path in sorted(folder.glob("*.txt"))
        if "requirements" in str(path.relative_to(root)) and (folder == root / suite or "bench" in path.name)
    )
    yield from (f"-r {name}" for name in named or likely if re.fullmatch(_WORD, name))
    yield from _GIT_PACKAGE.findall(installs)


def _ignored(root: Path, suite: str, commands: list[str]) -> Iterator[str]:
    """A job names such a file from the top of the checkout or from the suite's folder; drci wants the latter."""
    for name in _IGNORED.findall("\n".join(commands)):
        inner = name.removeprefix("./").removeprefix(f"{suite}/").rstrip("/")
        if "*" in inner or (root / suite / inner).exists():
            yield inner


def _mapping(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}
