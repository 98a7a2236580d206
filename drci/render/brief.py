"""A report as JSON that is small enough for a coding agent to read whole."""

import json
from collections.abc import Iterator
from typing import Any

from drci.model.report import Report
from drci.render.data import Json, cause_json, summary_json
from drci.render.summary import summarise
from drci.render.words import one_line

SIZE_LIMIT = 7_999  # bytes as `json.dumps` writes them, so that the line with its newline is within 8 kB
STEP_LIMIT = 1_500
# Ever smaller: the number of causes, of items in any other list, and the bytes of an excerpt and of any other text.
SIZES = (
    (20, 20, 2000, 1000),
    (10, 10, 1000, 1000),
    (10, 10, 400, 600),
    (6, 5, 400, 600),
    (4, 3, 400, 400),
    (2, 3, 400, 400),
    (1, 1, 300, 300),
    (1, 0, 100, 100),
)
WHOLE_OR_NULL = ("command", "url")  # a shortened one would run, or lead to, something else


def brief_json(report: Report) -> Json:
    """Leaves out `jobs` and the benchmarks that did not get worse. `left_out` counts what else did not fit."""
    for brief in _ever_smaller(report):
        if len(json.dumps(brief)) <= SIZE_LIMIT:
            break
    return brief


def _ever_smaller(report: Report) -> Iterator[Json]:
    summary = summarise(report)
    whole = summary_json(summary)
    for device in whole["benchmarks"]:
        device["benchmarks"] = [
            row for row in device["benchmarks"] if row["verdict"] == "slower" or row["fails_on_head"]
        ]
    entries = [entry for section in summary.sections for entry in section.entries]
    for causes, items, excerpt, text in SIZES:
        left_out = {key: len(value) - items for key, value in whole.items() if isinstance(value, list)}
        left_out["causes"] = len(entries) - causes
        shown = [cause_json(entry, report, excerpt) for entry in entries[:causes]]
        yield _cut(whole, items, text) | {
            "next_step": _within(whole["next_step"], STEP_LIMIT),
            "causes": [
                _cut(cause, items, text) | {"excerpt": _cut_excerpt(cause["excerpt"], excerpt)} for cause in shown
            ],
            "left_out": {key: count for key, count in left_out.items() if count > 0},
        }


def _cut(value: Any, items: int, text: int, key: str = "") -> Any:
    match value:
        case dict():
            return {name: _cut(part, items, text, name) for name, part in value.items()}
        case list() | tuple() if key != "interval":
            return [_cut(part, items, text) for part in value[:items]]
        case str() if len(json.dumps(value)) > text:
            return None if key in WHOLE_OR_NULL else _within(value, text)
        case _:
            return value


def _cut_excerpt(excerpt: str, size: int) -> str:
    """It is within that many characters already, but one outside ASCII takes up to twelve bytes."""
    return excerpt if len(json.dumps(excerpt)) <= 2 * size else _within(excerpt, size)


def _within(text: str, size: int) -> str:
    limit = size
    while len(json.dumps(shortened := one_line(text, limit))) > size:
        limit = limit * 3 // 4
    return shortened
