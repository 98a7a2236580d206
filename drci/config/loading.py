"""Joins the config file and the environment into Settings, or says in one line what is wrong."""

import difflib
import json
import os
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from drci.config.fields import repo_name
from drci.config.files import read_bytes, read_yaml
from drci.config.settings import FlakyRuleSettings, Settings, TriageSettings
from drci.model.errors import DrciError
from drci.model.evidence import FlakyRule, Policy

DEFAULT_FILE = Path("config.yaml")


class _Environment(BaseSettings, Settings):
    """Only describes the variables' names to pydantic-settings."""

    model_config = SettingsConfigDict(env_prefix="DRCI_", env_nested_delimiter="__", env_ignore_empty=True)
    repositories: Any = None


def load(path: Path | None = None, *, here: bool = False) -> Settings:
    """The environment over the file: `path`, or else DRCI_CONFIG, or else, with `here`, any ./config.yaml."""
    if path is None and (named := os.environ.get("DRCI_CONFIG")):
        path = Path(named)
    if path is None and here and DEFAULT_FILE.exists():
        path = DEFAULT_FILE
    in_environment = _environment()
    data = _overlay(read_yaml(path) if path else {}, in_environment)
    data["repositories"] = _by_name(data.get("repositories") or [], path or "DRCI_REPOSITORIES")
    try:
        return Settings.model_validate(data, context={"folder": path.parent if path else ""})
    except ValidationError as error:
        place, problem = _first_problem(error, Settings)
        if path is None or _holds(in_environment, place[:2]):
            raise DrciError(f"DRCI_{'__'.join(place[:2]).upper()}: {problem}") from None
        raise DrciError(f"{path}: {'.'.join(place)}: {problem}") from None


def policy(triage: TriageSettings) -> Policy:
    rules = triage.flaky_rules + (_flaky_rules(triage.flaky_rules_file) if triage.flaky_rules_file else ())
    return Policy(
        ignore=triage.ignore,
        never_excuse=triage.never_excuse,
        unstable=triage.unstable,
        suppress=tuple((label, job) for label, jobs in triage.suppress.items() for job in jobs),
        flaky_rules=tuple(FlakyRule(rule.name, rule.captures, rule.expires) for rule in rules),
        block_untested=triage.block_untested,
    )


def _flaky_rules(path: Path) -> tuple[FlakyRuleSettings, ...]:
    try:
        rules = json.loads(read_bytes(path, "the flaky rules file"))
        return TypeAdapter(tuple[FlakyRuleSettings, ...]).validate_python(rules)
    except ValidationError as error:
        place, problem = _first_problem(error, FlakyRuleSettings)
        raise DrciError(f"{path}: {'.'.join(place) or 'the rules'}: {problem}") from None
    except (ValueError, RecursionError) as error:
        raise DrciError(f"{path} is not valid JSON ({error}); it should be a list of {{name, captures}}") from None


def _environment() -> dict[str, Any]:
    try:
        own = EnvSettingsSource(_Environment)()
    except SettingsError as error:
        raise DrciError(f"a DRCI_ variable is malformed: {error}; write a list or a section as JSON") from None
    api_url = os.environ.get("GITHUB_API_URL")
    return _overlay({"github": {"api_url": api_url}} if api_url else {}, own)


def _overlay(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    for key, value in over.items():
        both_sections = isinstance(value, dict) and isinstance(under.get(key), dict)
        merged[key] = _overlay(under[key], value) if both_sections else value
    return merged


def _by_name(entries: Any, source: object) -> dict[str, Any]:
    """`repositories` is written as a list of names, or of sections that have a `name`, or as names with commas."""
    if isinstance(entries, str):
        entries = [name.strip('[]" ') for name in entries.split(",")]
    if not isinstance(entries, list):
        raise DrciError(f"{source}: repositories: should be a list, with `- OWNER/NAME` on each line")
    found: dict[str, Any] = {}
    for number, entry in enumerate(entries, 1):
        own = dict(entry) if isinstance(entry, dict) else {"name": entry}
        written = own.pop("name", None)
        try:
            name = repo_name(written if isinstance(written, str) else "")
        except ValueError as error:
            raise DrciError(f"{source}: repositories: entry {number} needs a name; {error}") from None
        if name.lower() in map(str.lower, found):
            raise DrciError(f"{source}: repositories: {name} is listed twice; keep one")
        found[name] = own
    return found


def _holds(data: Any, place: list[str]) -> bool:
    return not place or (isinstance(data, dict) and place[0] in data and _holds(data[place[0]], place[1:]))


def _first_problem(error: ValidationError, root: type[BaseModel]) -> tuple[list[str], str]:
    """Where it is and what it is, without the value, which may be a secret. A typo comes before what it causes."""
    first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    place = [str(part + 1 if isinstance(part, int) else part) for part in first["loc"]]
    if first["type"] == "extra_forbidden":
        known = _keys_at(root, place[:-1])
        close = difflib.get_close_matches(place[-1].lower(), known, n=1)
        cure = f"did you mean {close[0]}?" if close else f"the ones here are {', '.join(known)}"
        return place, f"no such setting; {cure}"
    if first["type"] in ("model_type", "tuple_type"):
        return place, "should be a list" if first["type"] == "tuple_type" else "should be `key: value` lines"
    return place, first["msg"].removeprefix("Value error, ").removeprefix("Input ")


def _keys_at(model: type[BaseModel], place: list[str]) -> list[str]:
    for part in place:
        if field := model.model_fields.get(part):
            kinds = (field.annotation, *get_args(field.annotation))
            model = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), model)
    return list(model.model_fields)
