from datetime import date

import pytest

from drci.config import load
from drci.config.policy import policy
from drci.model.errors import DrciError
from drci.model.evidence import FlakyRule


def test_dr_cis_flaky_rules_are_read_from_beside_the_config(configure):
    path = configure("triage:\n  flaky_rules_file: rules.json\n  flaky_rules: [{captures: a, expires: 2027-01-31}]")
    path.with_name("rules.json").write_text('[{"name": "linux", "captures": ["No space"]}]', encoding="utf-8-sig")
    assert policy(load().triage).flaky_rules == (
        FlakyRule("", ("a",), date(2027, 1, 31)),
        FlakyRule("linux", ("No space",)),
    )


@pytest.mark.parametrize(
    "text", ["[{", '[{"name": "linux", "captures": []}]', '[{"nam": "linux", "captures": ["a"]}]', "{}"]
)
def test_bad_flaky_rules_name_their_file(configure, text):
    configure("triage: {flaky_rules_file: rules.json}").with_name("rules.json").write_text(text)
    with pytest.raises(DrciError, match=r"rules\.json"):
        policy(load().triage)


def test_an_unknown_key_is_a_typo_only_in_the_config(configure):
    rules = '[{"name": "linux", "captures": ["a"], "comment": "See the issue"}]'
    configure("triage: {flaky_rules_file: rules.json}").with_name("rules.json").write_text(rules)
    assert policy(load().triage).flaky_rules == (FlakyRule("linux", ("a",)),)
    with pytest.raises(DrciError, match=r"flaky_rules\.1\.comment: no such setting"):
        load(configure(f"triage: {{flaky_rules: {rules}}}"))
