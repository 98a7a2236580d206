from dataclasses import replace

import pytest
import yaml

from drci.model.triggers import applies, triggers_in
from tests.triage.story import pull


def starts(on, file="src/a.py", **changes):
    return any(
        applies(each, replace(pull(), **changes), [file]) for each in triggers_in(yaml.safe_load(f"on: {on}"), "ci")
    )


@pytest.mark.parametrize(
    ("patterns", "file", "expected"),
    [
        (["*.py"], "src/a.py", False),
        (["**.py"], "src/a.py", True),
        (["**/README.md"], "README.md", True),
        (["docs/*"], "docs/a/b.md", False),
        (["*.jsx?"], "page.js", True),
        (["v[0-9]+.txt"], "v12.txt", True),
        (["src/**", "!src/*.py"], "src/a.py", False),
        (["src/**", "!src/*.py", "src/a*"], "src/a.py", True),
        (["a.py"], "a-py", False),
        (["[z-a](+", "+*?", "\\"], "a", False),
    ],
)
def test_paths(patterns, file, expected):
    quoted = yaml.safe_dump(patterns, default_flow_style=True).strip()
    assert starts(f"{{pull_request: {{paths: {quoted}}}}}", file) == expected
    assert starts(f"{{pull_request: {{paths-ignore: {quoted}}}}}", file) != expected


@pytest.mark.parametrize(
    ("on", "expected"),
    [
        ("pull_request", True),
        ("[schedule, push]", True),
        ("workflow_dispatch", False),
        ("{pull_request: {branches: main}}", True),
        ("{pull_request: {branches-ignore: [ma*]}}", False),
        ("{pull_request: {types: [labeled]}}", False),
        ("{push: {branches: [main]}}", False),
        ("{push: {tags: [v*]}}", False),
    ],
)
def test_events_and_branches(on, expected):
    assert starts(on) == expected


def test_a_forks_push_starts_nothing_here():
    assert not starts("push", fork=True)
