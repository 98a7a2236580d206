"""What every section of the settings is built from."""

import re
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from drci import logs

PLACEHOLDER = re.compile(r"\$\{\w+(:?[-?][^}]*)?\}")
# Other tools' ways to write one. Some job names look so, but no secret does.
SECRET_PLACEHOLDER = re.compile(r"\$?\{\{.*\}\}|\$\{.*\}|\$\(.*\)|\$[A-Z_][A-Z0-9_]*|%\w+%|\$env:\w+")
FREE_TEXT = ("note", "pattern", "captures")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty(cls, data: Any) -> Any:
        """A key whose lines are all commented out reads as null, and means the same as no key."""
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}

    @field_validator("*", mode="before")
    @classmethod
    def _as_meant(cls, value: Any, info: ValidationInfo) -> Any:
        """A choice reads in any letter case. A placeholder is refused, or its very text would become the password."""
        kind = cls.model_fields[str(info.field_name)].annotation
        is_secret = SecretStr in get_args(kind) and isinstance(value, str)
        if (is_secret and SECRET_PLACEHOLDER.fullmatch(value.strip())) or (
            info.field_name not in FREE_TEXT and _has_placeholder(value)
        ):
            raise ValueError(
                "holds a placeholder, and drci expands none; "
                "write the value itself, or give it in a variable named DRCI_SECTION__KEY"
            )
        is_choice = get_origin(kind) is Literal or (isinstance(kind, type) and issubclass(kind, StrEnum))
        return _lower(value) if is_choice else value


def _has_placeholder(value: Any) -> bool:
    texts = value if isinstance(value, list) else [value]
    return any(isinstance(text, str) and PLACEHOLDER.search(text) for text in texts)


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def repo_name(text: str) -> str:
    """OWNER/NAME, given that or a repository's web or git address."""
    host = r"(?:[a-z+]+://[^/]+/|[^/@]+@[^/:]+:)?"
    found = re.fullmatch(host + r"(\w[\w.-]*/(?!\.+(?:/|$))[\w.-]+?)(?:\.git)?/?", text.strip(), re.ASCII)
    if not found:
        raise ValueError("a repository is written OWNER/NAME")
    return found[1]


def _pattern(text: str) -> str:
    try:
        logs.check_pattern(text)
    except ValueError as error:
        raise ValueError(f"{error}; mend the pattern (RE2: no look-around or back-references)") from None
    return text


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    with suppress(RuntimeError):  # no such user: reading the file will say that it is not there
        path = path.expanduser()
    return Path((info.context or {}).get("folder", ""), path).absolute()


def _web_url(url: str) -> str:
    if not re.fullmatch(r"https?://[\w.\[\]:-]+(/[^\s?#]*)?", url):
        raise ValueError("should be an address that starts with https://, with no credentials or query in it")
    return url.rstrip("/")


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Pattern = Annotated[str, AfterValidator(_pattern)]
File = Annotated[Path, AfterValidator(_beside_config)]
WebUrl = Annotated[str, AfterValidator(_web_url)]
AnyCase = BeforeValidator(_lower)
OneOrMany = BeforeValidator(_one_or_many)
Names = Annotated[tuple[str, ...], OneOrMany]
