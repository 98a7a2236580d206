"""Finds an environment variable that was meant for a setting, and would silently have no effect."""

import difflib
from collections.abc import Collection

from pydantic import BaseModel

from drci.config.settings import Settings

PREFIX = "DRCI_"
NEARLY = 0.85  # difflib's ratio
# Kubernetes sets these in every pod beside a Service that is called drci.
KUBERNETES = ("DRCI_SERVICE_HOST", "DRCI_SERVICE_PORT", "DRCI_PORT")


def misspelt(variables: Collection[str]) -> tuple[str, str] | None:
    """The first such variable, and its right name. Other DRCI_ variables are their owner's business."""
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
    """One with other underscores, a slip of the finger, or a key of several words that lacks its section."""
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
