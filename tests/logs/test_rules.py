import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drci.logs.pattern import Openings, Pattern, bare, cue, escape
from drci.logs.rule import GaveUp, Rule, gave_up
from drci.logs.scan import Scanner
from drci.logs.text import Buffer, Region
from drci.logs.toolchains import TOOLCHAINS

RULES = [rule for toolchain in TOOLCHAINS for rule in toolchain.rules + toolchain.last_words + toolchain.roster]
PRINTABLE = st.characters(min_codepoint=32, exclude_categories=["C"]) | st.just("\t")


def lines_read(patterns, text):
    seen = []
    scanner = Scanner([Rule("any", lambda hit: seen.append(hit.text) or [GaveUp()], *patterns)])
    buffer = Buffer(f"\n{text}".encode(), 0)
    list(scanner.scan(Region(buffer, 0, len(buffer.text))))
    return seen


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
@settings(deadline=None, max_examples=5, derandomize=True, database=None)
@given(data=st.data())
def test_the_shortcuts_pass_over_no_line_that_a_rule_matches(rule, data):
    for alternative in rule.pattern.alternatives:
        line = data.draw(st.from_regex(re.compile(bare(alternative), re.ASCII), alphabet=PRINTABLE))
        if rule.pattern.matches(line):
            assert lines_read(rule.pattern.marked, f"\n{line}\n") == [line.strip()]


def test_every_cue_starts_with_a_newline_or_a_rare_character():
    assert {cue(each).lstrip("(\\")[0] for rule in RULES for each in rule.pattern.marked} <= set("\n:<>+EFSfg")


def test_no_cue_runs_over_the_end_of_a_line():
    for each in (cue(each) for rule in RULES for each in rule.pattern.marked):
        assert not any(re.match(atom, "\n") for atom in re.findall(r"\\.|\[(?:\\.|[^]])*\]", each)), each


def test_a_cue_may_begin_inside_a_group():
    assert cue(r"^\([(]?(?P<file>\S+\.§go):") == "(go):"


@pytest.mark.parametrize("gap", [r"\s*", r"\W*", r"\D*", r"[^x]*", r"[^\s]*", r"[^-z]*", r".*"])
def test_a_cue_stays_within_its_line(gap):
    openings = Openings(cue(f"^a{gap}b"))
    assert openings.find(b"\na\nb\nab", 0, 7) == (4, 7)


def test_lines_are_read_once_and_in_order_whatever_leads_to_them():
    lines = ["x: bad", "FAIL y: bad", "E z", "w FAIL"]
    assert lines_read([r"^E ", r"^\w§: bad", r"FAIL", r": bad$"], "\nfine\n".join(lines)) == lines


@pytest.mark.parametrize(
    "sources",
    [["^b+ c$"], ["^x|^b+ c"], ["^x|b c"], [r"^b+§\sc"], ["§b c", "^x"], ["b c"], [rf"^b+ (c|{escape('§')})"]],
)
@pytest.mark.parametrize("lines_before", [0, 1023, 1024, 1025, 5000])
def test_a_long_search_finds_the_first_matching_line(sources, lines_before):
    before = b"\nb\nc" * lines_before
    text = before + b"\nbb c" + b"\nb\nc" * 5000
    buffer, pattern = Buffer(text, 0), Pattern(*sources)
    assert [hit.start for hit in Region(buffer, 0, len(text)).find_all(pattern)] == [len(before) + 1]


def test_a_users_pattern_has_no_cue():
    assert not Rule("law", gave_up, "^see §12", unicode=True).pattern.matches("see 12")


def test_escaped_text_matches_itself():
    assert Pattern(escape(r"C:\Shop[^\s")).matches(r"C:\Shop[^\s")
