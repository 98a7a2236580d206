"""The files that `drci init` writes, filled in as far as the checkout and the installation tell."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata, resources
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from drci.cli.naming import git
from drci.config.fields import repo_name
from drci.config.files import read_bytes, read_text, read_yaml
from drci.model.errors import DrciError
from drci.model.triggers import events_of, listed, passes, runs_in_queue, triggers_in

CONFIG = ".github/drci.yaml"  # a config.yaml at the top is likely to be the project's own
WORKFLOWS = ".github/workflows"
POLL, BENCH = f"{WORKFLOWS}/drci.yml", f"{WORKFLOWS}/drci-bench.yml"

_TAKES_FIXTURE = re.compile(rb"def test\w*\([^)]{0,1000}\bbenchmark\b")
_GETS_CODE = re.compile(rb"checkout|\bgit (clone|fetch)\b|uses: *\S+\.ya?ml")  # the last is a reusable workflow
_NAMES_THE_HEAD = re.compile(
    rb"pull_request\.(head\.(sha|ref)|merge_commit_sha)|refs/pull/|ref:.*head_ref|gh pr checkout"
)

_CONFIG_TEXT = """\
# drci's settings. Remove the # from those that you want; docs/configuration.md in drci's source lists them all.
repositories:
  - {repo}

# triage:
#   ignore: ["Labeler / *"] # jobs to leave out
#   never_excuse: ["Lint / *"] # jobs whose failure always blocks

# rerun:
#   enabled: true # rerun a job whose failure is in doubt

# check_run: # a check that the branch can require in place of its test jobs
#   enabled: true
#   conclusive: true

# bench: # time the PRs that are labelled `benchmark`, with workflows/drci-bench.yml
#   runners:
#     cpu: ubuntu-latest
"""


@dataclass(frozen=True)
class Source:
    """Where drci's own code is."""

    host: str
    repo: str
    commit: str


def files(
    repo: str, watched: Sequence[str], source: Source | None, suite: str | None, *, required_check: bool = False
) -> dict[str, str]:
    """The text of each file, by its path in the checkout."""
    shipped = resources.files("drci") / "workflows"
    poll, bench = ((shipped / name).read_text(encoding="utf-8") for name in ("drci.yml", "drci-bench.yml"))
    poll = _fill(poll, r"# with:\n *# +config: .*", f"with:\n          config: {CONFIG}")
    config = _CONFIG_TEXT.format(repo=repo)
    if required_check:
        config = re.sub(r"# (check_run:.*\n)# (.*\n)# (.*\n)", r"\1\2\3", config)
        poll = re.sub(
            r"# (status:|check_suite:)", r"\1", _fill(poll, r"checks: read.*", "checks: write # for the check run")
        )
    if watched:
        literal = [re.sub(r"[\\*?+\[\]!]", r"\\\g<0>", name) for name in watched]  # GitHub reads them as patterns
        poll = _fill(poll, r"workflows: \[.*", f"workflows: {json.dumps(literal, ensure_ascii=False)}")
    if source:
        poll = _fill(poll, r"uses: OWNER/drci@.*", f"uses: {source.repo}@{source.commit}")
        address = f"git+https://{source.host}/{source.repo}@{source.commit}"
        bench = _fill(bench, r"# FILL IN.*\n *DRCI_SOURCE: .*", f"DRCI_SOURCE: {address}")
    texts = {CONFIG: config, POLL: poll}
    if suite:
        texts[BENCH] = _fill(bench, r"SUITE: .*", f"SUITE: {json.dumps(suite)}")
    return texts


def benchmark_suite(root: Path) -> str | None:
    """The folder with the most files whose tests take pytest-benchmark's fixture."""
    names = git("-C", str(root), "grep", "--untracked", "-lzw", "benchmark", "--", "*.py") or ""
    folders = Counter[str]()
    for name in filter(None, names.split("\0")):
        with suppress(DrciError):
            if _TAKES_FIXTURE.search(read_bytes(root / name, "the file")):
                folders[Path(name).parent.as_posix()] += 1
    return max(folders, key=folders.__getitem__, default=None)


def pull_workflows(root: Path) -> list[str]:
    """The names of the workflows that test pull requests or the merge queue. GitHub runs none that cannot be read."""
    names = []
    for path in sorted(path for path in (root / WORKFLOWS).glob("*") if path.suffix in (".yml", ".yaml")):
        with suppress(DrciError):
            workflow = read_yaml(path)
            if runs_in_queue(workflow) or _tests_pulls(workflow, read_bytes(path, "the workflow")):
                names.append(str(workflow.get("name") or f"{WORKFLOWS}/{path.name}"))
    return list(dict.fromkeys(names))


def blanks(root: Path) -> Iterator[str]:
    """A sentence for each line that is still to be filled in, in the files as they are now."""
    for name in (CONFIG, POLL, BENCH):
        with suppress(DrciError):
            for number, line in enumerate(read_text(root / name, "the file").splitlines(), 1):
                if (what := line.partition("# FILL IN: ")[2]) and what.isprintable():
                    yield f"In {name}, line {number}, fill in {what}. Then delete that comment."


def gaps_as_required_check(root: Path) -> Iterator[str]:
    """A sentence for each way in which drci's workflow could leave a required check waiting."""
    workflow = read_yaml(root / POLL)
    events = events_of(workflow)
    patterns = events["workflow_run"].get("workflows", ()) if "workflow_run" in events else ()
    if unwatched := [name for name in pull_workflows(root) if not passes(listed(patterns), name)]:
        yield f"In {POLL}, add {', '.join(unwatched)} under `workflow_run`."
    if missing := [event for event in ("status", "check_suite", "workflow_dispatch") if event not in events]:
        yield f"In {POLL}, add the events {', '.join(missing)}."
    if not re.search(r"^\s*checks: *write", read_text(root / POLL, "the workflow"), re.MULTILINE):
        yield f"In {POLL}, set `checks: write`."


def installed_from() -> Source | None:
    """The repository and commit that pip installed drci from, if that was a git URL. Its credentials are dropped."""
    with suppress(metadata.PackageNotFoundError, KeyError, ValueError):
        origin = json.loads(metadata.distribution("drci").read_text("direct_url.json") or "{}")
        if host := urlsplit(origin["url"]).hostname:
            return Source(host, repo_name(origin["url"]), origin["vcs_info"]["commit_id"])
    return None


def _tests_pulls(workflow: dict[Any, Any], text: bytes) -> bool:
    """Whether a workflow starts on each push to a PR and gets its code, as labellers and clean-ups do not."""
    triggers = triggers_in(workflow, "")
    events = {trigger.event for trigger in triggers if trigger.event != "push" or {"*", "**"} & set(trigger.branches)}
    asks_for_head = "pull_request_target" in events and _NAMES_THE_HEAD.search(text)
    return bool((events - {"pull_request_target"} or asks_for_head) and _GETS_CODE.search(text))


def _fill(text: str, pattern: str, value: str) -> str:
    return re.sub(pattern, lambda _: value, text, count=1)
