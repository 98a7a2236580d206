"""Reads the files that settings live in or point at, and says what is wrong with one."""

import difflib
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError

from drci.model.errors import DrciError

SIZE_LIMIT = 1 << 20
DEPTH_LIMIT = 20


def read_bytes(path: Path, what: str, limit: int = SIZE_LIMIT) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise DrciError(f"cannot read {what} {path}: {error.strerror}; check the path") from None
    if len(data) > limit:
        raise DrciError(f"{what} {path} is over the limit of {limit >> 20} MB; check the path")
    return data


def read_text(path: Path, what: str) -> str:
    try:
        return read_bytes(path, what).decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise DrciError(f"{what} {path} is not UTF-8; save it as UTF-8") from None


class _Loader(yaml.SafeLoader):
    """Refuses deep nesting, and a repeated key, whose first value YAML would silently drop."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > DEPTH_LIMIT:
            raise yaml.MarkedYAMLError(problem=f"nested over {DEPTH_LIMIT} deep", problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self.depth -= 1
        if isinstance(node, yaml.MappingNode):
            seen = set()
            for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value!r} is set twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return node


def read_yaml(path: Path) -> dict[Any, Any]:
    return parse_yaml(read_bytes(path, "the config file"), path)


def parse_yaml(content: bytes, path: Path) -> dict[Any, Any]:
    try:
        data = yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise DrciError(f"{path}{line}: {error.problem}; mend the YAML there") from None
    except yaml.YAMLError:
        raise DrciError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        raise DrciError(f"{path}: {error}; mend that value") from None
    if not isinstance(data, dict | None):
        raise DrciError(f"{path} should hold settings as `key: value` lines; see docs/configuration.md")
    return data or {}


def first_problem(error: ValidationError, root: type[BaseModel]) -> tuple[list[str], str]:
    """Says where the error is and what it is, without the value, which may be a secret. A typo comes first."""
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
