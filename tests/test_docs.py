import re
from pathlib import Path

import pytest

from drci.config import Settings
from drci.config.fields import Section

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_every_setting_is_documented():
    names = []
    for name, field in Settings.model_fields.items():
        is_section = isinstance(field.default, Section)
        names += [f"{name}.{key}" for key in type(field.default).model_fields] if is_section else [name]
    text = prose(ROOT / "docs" / "configuration.md")
    assert "rerun.per_job" in names
    assert [name for name in names if f"`{name}`" not in text] == []
