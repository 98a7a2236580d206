"""A PR's evidence as a file, from which its verdicts can be reproduced offline."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import TypeAdapter, ValidationError

from drci import __version__, logs
from drci.config.files import read_bytes
from drci.history.evidence_1 import WholeHistory, from_format_1
from drci.model.errors import DrciError
from drci.model.evidence import Evidence
from drci.model.report import Report
from drci.secrets import document_without_secrets
from drci.triage import assess

FORMAT = 3  # a field that is added to Evidence needs a default; any other change needs a new format
SIZE_LIMIT = 64 << 20
_CURE = "make one with `drci classify PR --save-evidence FILE`"


@dataclass(frozen=True)
class _Document:
    format: int
    drci: str  # the version that wrote it
    evidence: Evidence


_DOCUMENT = TypeAdapter(_Document)


def as_bytes(evidence: Evidence) -> bytes:
    return _DOCUMENT.dump_json(_Document(FORMAT, __version__, evidence)) + b"\n"


def save(evidence: Evidence, path: Path) -> None:
    write(as_bytes(evidence), path)


def write(data: bytes, path: Path) -> None:
    """Writes the file, which appears whole or not at all."""
    if len(data) > SIZE_LIMIT:
        raise DrciError(f"the evidence is over the limit of {SIZE_LIMIT >> 20} MB; lower history.days")
    try:
        if path.exists() and not path.is_file():  # a rename would replace a device or a pipe
            raise DrciError(f"{path} is not a regular file; name a file for the evidence")
        target = Path(os.path.realpath(path))
        with TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.write_bytes(data)
            draft.replace(target)
    except OSError as error:
        raise DrciError(f"cannot write {path}: {error.strerror}; check the path") from None


def replay(path: Path) -> Report:
    saved = _load(path)
    try:
        evidence = saved if isinstance(saved, Evidence) else from_format_1(*saved)
        for pattern in (pattern for rule in evidence.policy.flaky_rules for pattern in rule.captures):
            logs.check_pattern(pattern)
        return assess(evidence).report
    except Exception as error:  # triage trusts what a sync guarantees, such as that every job has its run
        raise DrciError(f"{path} holds evidence that cannot be judged ({error!r:.200}); {_CURE}") from None


def _with_steps(value: dict[str, Any]) -> dict[str, Any]:
    """Version 0.2 kept, of a job's steps, only the numbers of those that failed."""
    if "run_id" in value and "conclusion" in value and isinstance(numbers := value.get("failed_steps"), list):
        value["steps"] = [(number, "", "failure") for number in numbers]
    return value


def _load(path: Path) -> Evidence | tuple[Evidence, WholeHistory]:
    try:
        document = json.loads(read_bytes(path, "the evidence file", SIZE_LIMIT), object_hook=_with_steps)
    except (ValueError, RecursionError) as error:
        raise DrciError(f"{path} is not valid JSON ({error}); {_CURE}") from None
    version = document.get("format") if isinstance(document, dict) else None
    if not isinstance(version, int) or version < 1:
        raise DrciError(f"{path} is not an evidence file; {_CURE}")
    if version > FORMAT:
        raise DrciError(f"{path} has format {version}, and this drci reads up to format {FORMAT}; upgrade drci")
    try:
        document = document_without_secrets(document)  # the drci that saved it may have known fewer
        evidence = _DOCUMENT.validate_python(document).evidence
        return (
            (evidence, TypeAdapter(WholeHistory).validate_python(document["evidence"]["history"]))
            if version == 1
            else evidence
        )
    except RecursionError:
        raise DrciError(f"{path} is nested too deeply; {_CURE}") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise DrciError(f"{path} is damaged at {place:.200} ({first['msg']}); {_CURE}") from None
