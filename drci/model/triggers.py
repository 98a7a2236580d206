"""When a workflow starts: the events under its `on`, with their filters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import re2

from drci.model.ci import Pull
from drci.model.queue import BRANCH_PREFIX, QUEUE_EVENT

PULL_EVENTS = ("pull_request", "pull_request_target")
_TOKEN = re.compile(r"\*\*/|\*\*|\\.|\[[\w-]+\]|.", re.DOTALL)
_MEANING = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "?", "+": "+"}


@dataclass(frozen=True, slots=True)
class Trigger:
    """One event that starts a workflow, with its filters.

    In a filter, the last pattern that matches decides, and one that starts with `!` rules out.
    """

    workflow: str  # the workflow's name
    event: str  # one of PULL_EVENTS, or "push"
    branches: tuple[str, ...] = ("**",)
    paths: tuple[str, ...] | None = None


def triggers_in(workflow: dict[Any, Any], name: str) -> list[Trigger]:
    """Returns a workflow file's triggers that a push to a PR can set off. `name` is for a file that gives none."""
    events, found = events_of(workflow), []
    for event in (each for each in (*PULL_EVENTS, "push") if each in events):
        filters = events[event]
        branches = _filter(filters, "branches")
        only_tags = branches is None and not filters.keys().isdisjoint({"tags", "tags-ignore"})
        if not only_tags and "synchronize" in listed(filters.get("types", "synchronize")):
            found.append(
                Trigger(str(workflow.get("name") or name), event, branches or ("**",), _filter(filters, "paths"))
            )
    return found


def events_of(workflow: dict[Any, Any]) -> dict[str, dict[Any, Any]]:
    """Returns the events under a workflow file's `on`, each with its filters."""
    events = workflow.get("on") or workflow.get(True)  # to YAML 1.1, a bare `on` is true
    if not isinstance(events, dict):
        events = dict.fromkeys(listed(events))
    return {event: filters if isinstance(filters, dict) else {} for event, filters in events.items()}


def runs_in_queue(workflow: dict[Any, Any]) -> bool:
    """Whether a workflow file names a merge queue's event, or its branches."""
    events = events_of(workflow)
    branches = listed(events.get("push", {}).get("branches", []))
    return QUEUE_EVENT in events or any(pattern.startswith(BRANCH_PREFIX) for pattern in branches)


def for_pulls(of_workflow: Sequence[Trigger]) -> Sequence[Trigger]:
    """A workflow that names `pull_request` says there which PRs it is for, whatever pushes it also runs on."""
    return [each for each in of_workflow if each.event == "pull_request"] or of_workflow


def applies(trigger: Trigger, pull: Pull, files: Sequence[str]) -> bool:
    if trigger.event == "push" and pull.fork:
        return False
    on_branch = passes(trigger.branches, pull.head_ref if trigger.event == "push" else pull.target)
    return on_branch and (trigger.paths is None or any(passes(trigger.paths, file) for file in files))


def _filter(filters: dict[Any, Any], key: str) -> tuple[str, ...] | None:
    if f"{key}-ignore" in filters:
        ignored = listed(filters[f"{key}-ignore"])
        return "**", *(each[1:] if each.startswith("!") else f"!{each}" for each in ignored)
    return tuple(listed(filters[key])) if key in filters else None


def listed(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [str(each) for each in values if not isinstance(each, list | dict)]


def passes(patterns: Sequence[str], name: str) -> bool:
    last = next((each for each in reversed(patterns) if _compiled(each.removeprefix("!")).fullmatch(name)), "!")
    return not last.startswith("!")


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Any:
    """Compiles a filter pattern of GitHub's, in which `?` and `+` apply to the character before them."""
    parts: list[str] = []
    repeatable = False
    for token in _TOKEN.findall(pattern):
        is_special = token in _MEANING and (repeatable or token not in "?+")
        is_class = (
            len(token) > 2 and token[0] == "[" and all(a <= b for a, b in re.findall(r"(?=(.)-(.))", token[1:-1]))
        )
        parts.append(
            _MEANING[token] if is_special else token if is_class else re2.escape(token.removeprefix("\\") or token)
        )
        repeatable = not is_special
    return re2.compile("".join(parts))
