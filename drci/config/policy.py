"""The triage settings as a Policy, with the flaky rules of the file that they name."""

import json
from pathlib import Path

from pydantic import ConfigDict, TypeAdapter, ValidationError

from drci.config.files import first_problem, read_bytes
from drci.config.settings import FlakyRuleSettings, TriageSettings
from drci.model.errors import DrciError
from drci.model.evidence import FlakyRule, Policy


class _FileRule(FlakyRuleSettings):
    """The file is Dr. CI's, and may hold keys that mean nothing to drci."""

    model_config = ConfigDict(extra="ignore")
    name: str  # required, or a typo in this key would excuse every job


def policy(triage: TriageSettings) -> Policy:
    rules = triage.flaky_rules + (_flaky_rules(triage.flaky_rules_file) if triage.flaky_rules_file else ())
    return Policy(
        ignore=triage.ignore,
        never_excuse=triage.never_excuse,
        unstable=triage.unstable,
        suppress=tuple((label, job) for label, jobs in triage.suppress.items() for job in jobs),
        flaky_rules=tuple(FlakyRule(rule.name, rule.captures, rule.expires) for rule in rules),
        block_untested=triage.block_untested,
    )


def _flaky_rules(path: Path) -> tuple[FlakyRuleSettings, ...]:
    try:
        rules = json.loads(read_bytes(path, "the flaky rules file"))
        return TypeAdapter(tuple[_FileRule, ...]).validate_python(rules)
    except ValidationError as error:
        place, problem = first_problem(error, _FileRule)
        raise DrciError(f"{path}: {'.'.join(place) or 'the rules'}: {problem}") from None
    except (ValueError, RecursionError) as error:
        raise DrciError(f"{path} is not valid JSON ({error}); it should be a list of {{name, captures}}") from None
