"""Joins the config file and the environment into Settings, or says in one line what is wrong."""

import difflib
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from drci.config.fields import repo_name
from drci.config.files import first_problem, read_yaml
from drci.config.settings import Settings
from drci.model.errors import DrciError

DEFAULT_FILE = Path("config.yaml")
PREFIX = "DRCI_"
NEARLY = 0.85  # difflib's ratio
# Kubernetes sets these in every pod beside a Service that is called drci.
KUBERNETES = ("DRCI_SERVICE_HOST", "DRCI_SERVICE_PORT", "DRCI_PORT")


class _Environment(BaseSettings, Settings):
    """Only describes the variables' names to pydantic-settings."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_nested_delimiter="__", env_ignore_empty=True)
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
        place, problem = first_problem(error, Settings)
        if path is None or _holds(in_environment, place[:2]):
            raise DrciError(f"DRCI_{'__'.join(place[:2]).upper()}: {problem}") from None
        raise DrciError(f"{path}: {'.'.join(place)}: {problem}") from None


def _environment() -> dict[str, Any]:
    if slip := _misspelt([name for name, value in os.environ.items() if value]):
        raise DrciError(f"{slip[0]}: no such setting; did you mean {slip[1]}?")
    source, own = EnvSettingsSource(_Environment), dict[str, Any]()
    for name, value in sorted(item for item in source.env_vars.items() if item[0].startswith("drci_")):
        source.env_vars = {name: value}  # one at a time, since its errors name no variable
        try:
            own = _overlay(own, source())
        except SettingsError:
            raise DrciError(f"""{name.upper()}: write a list or a section as JSON, such as '["a", "b"]'""") from None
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


def _misspelt(variables: Collection[str]) -> tuple[str, str] | None:
    """Returns the first variable that was meant for a setting and would have no effect, and its right name."""
    given, known = {name.upper() for name in variables}, _known()
    foreign = KUBERNETES if "KUBERNETES_SERVICE_HOST" in given else ()
    sections = tuple(f"{PREFIX}{name.upper()}__" for name in Settings.model_fields)  # whose keys are checked later
    for name in sorted(given - known):
        if name.startswith(PREFIX) and not name.startswith(sections + foreign):
            meant = _meant(name, known)
            if meant and meant not in given:  # otherwise it was only passed on under the right name
                return name, meant
    return None


def _meant(name: str, known: Collection[str]) -> str | None:
    """Returns the known name that differs only by underscores, by a typo, or by a section that was left out."""
    by_letters = {_letters(each): each for each in known}
    if close := difflib.get_close_matches(_letters(name), by_letters, n=1, cutoff=NEARLY):
        return by_letters[close[0]]
    key = name.removeprefix(PREFIX)
    return next((each for each in sorted(known) if "_" in key and each.endswith(f"__{key}")), None)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.removeprefix(PREFIX)))


def _known() -> set[str]:
    names = {"config", *Settings.model_fields}
    for section, field in Settings.model_fields.items():
        if isinstance(field.default, BaseModel):
            names.update(f"{section}__{key}" for key in type(field.default).model_fields)
    return {PREFIX + name.upper() for name in names}
