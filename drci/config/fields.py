"""What every section of the settings is built from."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo, model_validator

from drci import logs


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty(cls, data: Any) -> Any:
        """A key whose lines are all commented out reads as null, and means the same as no key."""
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}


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
OneOrMany = BeforeValidator(_one_or_many)
Names = Annotated[tuple[str, ...], OneOrMany]
