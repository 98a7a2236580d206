import pytest

from drci.actions.command_syntax import LONGEST_COMMENT, Command, Verb, parse
from drci.render.comment import MARKER

SHA = "0123456789abcdef" * 2 + "01234567"


@pytest.mark.parametrize(
    "body",
    [
        "/drci rerun",
        "@drci rerun",
        "@DrCI  ReRun.",
        "  /drci\N{NO-BREAK SPACE}rerun \t",
        "That looks flaky.\r\n/drci rerun\r\nThanks!",
        "> Why is it red?\n\n/drci rerun",
        "```\nlog\n```\n/drci rerun",
        "/drci rerun\n/drci rerun",
    ],
)
def test_a_command_is_a_line_of_its_own(body):
    assert parse(body) == [Command(Verb.RERUN)]


@pytest.mark.parametrize(
    "body",
    [
        "",
        "Try /drci rerun",
        "@drci rerun is broken",
        "/drci reruns",
        "@drcibot rerun",
        "/drci\nrerun",
        "> /drci rerun",
        "> They said:\n/drci rerun",
        "`/drci rerun`",
        "Type `\n/drci rerun\n` here",
        "```\n/drci rerun\n```",
        "~~~~\n~~~\n/drci rerun",
        "    /drci rerun",
        "- Type:\n\n  /drci rerun",
        "<!--\n\n/drci rerun\n\n-->",
        "Hidden <!--\n/drci rerun\n-->",
        "<pre>\n\n/drci rerun\n\n</pre>",
        f"{MARKER}\n\n/drci rerun",
        "/drci rerun\n\n" + "x" * LONGEST_COMMENT,
    ],
    ids=lambda body: body[:40],
)
def test_talk_about_a_command_is_none(body):
    assert parse(body) == []


def test_one_comment_may_hold_several():
    assert parse(f"/drci refresh\n/drci benchmark `{SHA.upper()}`") == [
        Command(Verb.REFRESH),
        Command(Verb.BENCHMARK, SHA),
    ]


@pytest.mark.parametrize(
    ("typed", "own_branch", "fork"),
    [("", True, False), (SHA[:11], True, False), (SHA[:12], True, True), (SHA, True, True), ("f" * 40, False, False)],
)
def test_a_fork_s_commit_must_be_named(typed, own_branch, fork):
    [command] = parse(f"/drci benchmark {typed}")
    assert (command.names(SHA, fork=False), command.names(SHA, fork=True)) == (own_branch, fork)
