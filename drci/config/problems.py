"""Words a validation error for whoever wrote the file."""

import difflib
from typing import get_args

from pydantic import BaseModel, ValidationError


def first_problem(error: ValidationError, root: type[BaseModel]) -> tuple[list[str], str]:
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
    if first["type"].startswith("date_"):
        return place, "should be a date, written as 2027-06-30"
    return place, first["msg"].removeprefix("Value error, ").removeprefix("Input ")


def _keys_at(model: type[BaseModel], place: list[str]) -> list[str]:
    for part in place:
        if field := model.model_fields.get(part):
            kinds = (field.annotation, *get_args(field.annotation))
            model = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), model)
    return list(model.model_fields)
