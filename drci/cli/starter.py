"""The files that `drci init` writes, filled in as far as the checkout and the installation tell."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata, resources
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from drci.config.fields import repo_name
from drci.config.files import read_yaml
from drci.model.errors import DrciError

CONFIG = ".github/drci.yaml"  # a config.yaml at the top is likely to be the project's own
WORKFLOWS = ".github/workflows"

_CONFIG_TEXT = """\
# drci's settings. Remove the # from those that you want; docs/configuration.md in drci's source lists them all.
repositories:
  - {repo}

# triage:
#   ignore: ["Labeler / *"] # jobs to leave out
#   never_excuse: ["Lint / *"] # jobs whose failure always blocks

# rerun:
#   enabled: true # rerun a job whose failure is in doubt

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


def files(repo: str, watched: Sequence[str], source: Source | None) -> dict[str, str]:
    """Their text, by their path in the checkout."""
    shipped = resources.files("drci") / "workflows"
    poll, bench = ((shipped / name).read_text(encoding="utf-8") for name in ("drci.yml", "drci-bench.yml"))
    poll = _fill(poll, r"# with:\n *# +config: .*", f"with:\n          config: {CONFIG}")
    if watched:
        literal = [re.sub(r"[\\*?+\[\]!]", r"\\\g<0>", name) for name in watched]  # GitHub reads them as patterns
        poll = _fill(poll, r"workflows: \[.*", f"workflows: {json.dumps(literal, ensure_ascii=False)}")
    if source:
        poll = _fill(poll, r"uses: OWNER/drci@.*", f"uses: {source.repo}@{source.commit}")
        address = f"git+https://{source.host}/{source.repo}@{source.commit}"
        bench = _fill(bench, r"# FILL IN.*\n *DRCI_SOURCE: .*", f"DRCI_SOURCE: {address}")
    return {
        CONFIG: _CONFIG_TEXT.format(repo=repo),
        f"{WORKFLOWS}/drci.yml": poll,
        f"{WORKFLOWS}/drci-bench.yml": bench,
    }


def pull_workflows(root: Path) -> list[str]:
    """The names of the workflows that run on pull requests. GitHub runs none that cannot be read."""
    names = []
    for path in sorted(path for path in (root / WORKFLOWS).glob("*") if path.suffix in (".yml", ".yaml")):
        with suppress(DrciError):
            workflow = read_yaml(path)
            if _runs_on_pulls(workflow.get("on") or workflow.get(True)):  # to YAML 1.1, a bare `on` is true
                names.append(str(workflow.get("name") or f"{WORKFLOWS}/{path.name}"))
    return list(dict.fromkeys(names))


def installed_from() -> Source | None:
    """What the installer noted, if it was given a git URL. That URL's credentials are left behind."""
    with suppress(metadata.PackageNotFoundError, KeyError, ValueError):
        origin = json.loads(metadata.distribution("drci").read_text("direct_url.json") or "{}")
        if host := urlsplit(origin["url"]).hostname:
            return Source(host, repo_name(origin["url"]), origin["vcs_info"]["commit_id"])
    return None


def _runs_on_pulls(triggers: Any) -> bool:
    if not isinstance(triggers, dict):
        triggers = dict.fromkeys(map(str, triggers if isinstance(triggers, list) else [triggers]))
    filters = triggers.get("push")
    any_branch = "push" in triggers and not (isinstance(filters, dict) and filters.keys() & {"branches", "tags"})
    return any_branch or "pull_request" in triggers or "pull_request_target" in triggers


def _fill(text: str, pattern: str, value: str) -> str:
    return re.sub(pattern, lambda _: value, text, count=1)
