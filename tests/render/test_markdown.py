"""Strangers' text cannot ping anyone, link an issue or break the comment's layout."""

import re
from unittest.mock import patch

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from drci.model.report import Span
from drci.render.comment import TEXT_LIMIT, CommentStyle, comment
from drci.render.markdown import code, sentence
from drci.render.words import one_line
from tests.render.builders import URL, failure, finding, report, report_full_of, verdict
from tests.render.page import Page

TRICKS = [
    *"`|\\[]()!*_~$&#<>\n\r\t -:=\x00\x1b\x85\u2028\u202e\ud800",
    *("``", "```", "`" * 81, "`" * 300, "\n\n", "\\|", "]: x", "[^1]", "](//evil.example)", "&#64;", "-->", "<!--"),
    *("@octocat", "@acme/team", "#123", "GH-123", "acme/widgets#1", f"{URL}/issues/1", "www.evil.example", "a@b.co"),
    *("</details>", "<img src=x>", "$x$", "\n# ", "\n---\n", "**", "> [!NOTE]", "word"),
]
hostile = st.lists(st.sampled_from(TRICKS) | st.text(max_size=3), max_size=8).map("".join)
ACTED_ON = re.compile(r"[@#$]|gh-\d|://", re.IGNORECASE)


LAYOUT = Page(comment(report_full_of("word"), CommentStyle())).layout


@given(hostile)
@example("a]: x")
@example("a\\|b")
@example("!")
@example("`" * 300)
def test_no_text_pings_links_or_breaks_the_layout(text):
    page = Page(comment(report_full_of(text), CommentStyle()))
    with patch("drci.render.comment.READABLE", TEXT_LIMIT):  # or long text would crowd out the excerpts, by design
        whole = Page(comment(report_full_of(text), CommentStyle()))
    assert whole.layout == LAYOUT
    assert set(page.layout) <= set(LAYOUT)
    assert not ACTED_ON.search(f"{page.prose} {whole.prose}")
    for link in (*page.links, *whole.links):
        assert re.match(rf"https://ci\.example/|https://redirect\.github\.com/|{URL}($|/commit/|/actions/)", link)


@given(hostile)
def test_a_command_is_shown_exactly_or_not_at_all(command):
    page = Page(comment(report(verdict(1, finding(what=failure(command=command)))), CommentStyle()))
    shown = [text for text in page.code if text.endswith("\n")]
    assert shown == [f"{command}\n"] or (
        not shown and not (command.strip() and command.isprintable() and "`" * 80 not in command)
    )
    assert not ACTED_ON.search(page.prose)


@given(hostile.filter(lambda text: 0 < len(one_line(text)) < 300))
def test_code_reads_back_as_the_text(text):
    assert Page(code(text)).code == [one_line(text)]


@pytest.mark.parametrize(
    ("url", "links"),
    [
        (f"{URL}/pull/3#issuecomment-1", ["https://redirect.github.com/acme/widgets/pull/3#issuecomment-1"]),
        ("http://x@WWW.GitHub.com:443/a/b/issues/3", ["https://redirect.github.com/a/b/issues/3"]),
        ("https://github.com/a/b/%69ssues/3", ["https://redirect.github.com/a/b/%69ssues/3"]),
        ("https://redirect.github.com/a/b/pull/3", ["https://redirect.github.com/a/b/pull/3"]),
        (f"{URL}/actions/runs/1?a=1&copy;", [f"{URL}/actions/runs/1?a=1&copy;"]),
        ("https://coverage.example/gh/a/b/pull/3", ["https://coverage.example/gh/a/b/pull/3"]),
        ("https://ci.example/a b)[x](y", ["https://ci.example/a%20b%29%5Bx%5D%28y"]),
        ("https://enterprise.example/a/b/pull/3", []),
        ("javascript:alert(1)", []),
        ("../issues/3", []),
        ("https://ci.example/" + "a" * 5000, []),
    ],
    ids=lambda value: str(value)[:50],
)
def test_links_go_to_the_web_and_leave_no_backlink(url, links):
    page = Page(sentence((Span("#3", url, code=False),)))
    assert page.links == links
    assert "#3" not in page.prose
