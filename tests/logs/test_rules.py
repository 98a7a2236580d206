import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drci.logs.pattern import Pattern, PatternSet, escape
from drci.logs.rule import Rule, stopped
from drci.logs.toolchains import TOOLCHAINS

RULES = [rule for toolchain in TOOLCHAINS for rule in toolchain.rules + toolchain.last_words]
PRINTABLE = st.characters(min_codepoint=32, exclude_categories=["C"]) | st.just("\t")


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
@settings(deadline=None, max_examples=5, derandomize=True, database=None)
@given(data=st.data())
def test_the_shortcuts_pass_over_no_line_that_a_rule_matches(rule, data):
    for alternative in rule.pattern.bare:
        line = data.draw(st.from_regex(re.compile(alternative, re.ASCII), alphabet=PRINTABLE))
        if rule.pattern.matches(line):
            assert Pattern(*rule.cues).matches(line)
            assert PatternSet([rule.pattern]).matching(line.encode()) == [0]


def test_a_cue_may_begin_inside_a_group():
    rule = Rule("go", stopped, r"^\([(]?(?P<file>\S+§\.go):")
    assert rule.cues == [r"(\.go):"]
    assert rule.pattern.matches("(a.go:")


def test_a_users_pattern_has_no_cue():
    assert not Rule("law", stopped, "^see §12", unicode=True).pattern.matches("see 12")


def test_escaped_text_matches_itself():
    assert Pattern(escape(r"C:\Shop[^\s")).matches(r"C:\Shop[^\s")
