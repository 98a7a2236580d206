"""The Python API. It returns what the commands print as JSON, and imports what is heavy only when called."""

from pathlib import Path
from typing import Any, BinaryIO

from drci.model.errors import DrciError


def classify(repo: str, number: int, *, config: str | Path | None = None, brief: bool = False) -> dict[str, Any]:
    """Say which CI failures of a pull request in OWNER/NAME are its own. Writes nothing to GitHub."""
    from drci.config import load
    from drci.connect import connect
    from drci.pipeline import judge
    from drci.render.brief import brief_json
    from drci.render.data import as_json

    with connect(load(Path(config) if config else None)) as bot:
        [result] = judge.classify(bot.project(repo), [number])
    if isinstance(result, DrciError):
        raise result
    return brief_json(result.report) if brief else as_json(result.report)


def explain(log: BinaryIO, *, config: str | Path | None = None) -> dict[str, Any]:
    """Say why a job failed, from its log or JUnit report, opened in binary mode. Works offline."""
    from drci.config import load
    from drci.logs import saved
    from drci.model.errors import DrciError
    from drci.render.reading import reading_json

    rules = load(Path(config) if config else None).logs.user_rules
    (_, reading), *others = saved.readings(log, "the log", rules)
    if others:
        raise DrciError(f"the zip holds the logs of {len(others) + 1} failed jobs; open one of them")
    return reading_json(reading)
