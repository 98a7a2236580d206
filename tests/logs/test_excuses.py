"""Seeded changes to the real tools' output: another failure is never excused, and a rerun's noise changes nothing."""

import re
from random import Random

import pytest

from tests.logs.builders import read_steps, step
from tests.logs.test_real_output import CUT_SHORT, FINISHED, FIXTURES

NAMES = [name for name in FINISHED | CUT_SHORT if not name.endswith("-outage")]
SEEDS = range(12)
WORD = re.compile(r"(?<![\w./:-])[a-z]{5,}(?![\w./:-])")
# The words that the fixtures' projects chose, as opposed to the tools' own.
OWN_WORDS = {"price", "catalogue", "schema", "totals", "absent", "store", "settings", "licence"}
NOISE = {
    r"(?<=0x)[\da-f]{6,}": lambda rng: f"{rng.getrandbits(44):012x}",
    r"(?<![\w.])\d+\.\d{2,}(?= ?(?:m?s|sec|seconds)\b)": lambda rng: f"{rng.uniform(0, 9):.3f}",
    r"(?<=\()\d+(?= ?ms\))": lambda rng: str(rng.randint(1, 900)),
    r"(?<=' \()\d+(?=\) panicked)|(?<===)\d+(?===)|(?<=goroutine )\d+": lambda rng: str(rng.randint(100, 99999)),
}


def output_of(name):
    return (FIXTURES / f"{name}.log").read_text(encoding="utf-8")


def read(output):
    return read_steps(step(f"Starting\n{output}", script="./ci.sh"))


def excuses(old, new):
    """By the most that triage could ask of one run."""
    known = {failure.signature for failure in old.failures} - {None}
    strays = {stray.mark for stray in new.stray_errors} - {stray.mark for stray in old.stray_errors}
    return not new.gap and not strays and all(failure.signature in known for failure in new.failures)


@pytest.mark.parametrize("name", NAMES)
def test_an_added_failure_is_not_excused(name):
    output = output_of(name)
    old = read(output)
    for seed in SEEDS:
        rng = Random(f"{name} {seed}")
        other = output_of(rng.choice(NAMES))
        added = rng.choice([other, other, "ERROR: the orders have no owner\n", "##[error]The badge is too old\n"])
        if not excuses(old, read(added)):
            assert not excuses(old, read(f"{output}\n{added}")), f"then {added}"
            assert not excuses(old, read(f"{added}\n{output}")), added


@pytest.mark.parametrize("name", NAMES)
def test_a_changed_failure_is_not_excused(name):
    output = output_of(name)
    old = read(output)
    for seed in SEEDS:
        rng = Random(f"{name} {seed}")
        failure = rng.choice(old.failures)
        words = sorted(OWN_WORDS.intersection(WORD.findall(failure.message))) or re.findall(r"\w+", failure.test or "")
        if words := [word for word in words if len(word) > 3][-1:]:
            assert not excuses(old, read(output.replace(words[0], f"{words[0]}er"))), words


@pytest.mark.parametrize("name", NAMES)
def test_a_reruns_noise_changes_no_signature(name):
    old = read(output_of(name))
    for seed in SEEDS:
        rng, output = Random(seed), output_of(name)
        for pattern, draw in NOISE.items():
            values = {value: draw(rng) for value in re.findall(pattern, output)}
            output = re.sub(pattern, lambda match, values=values: values[match[0]], output)
        new = read(output)
        assert [failure.signature for failure in new.failures] == [failure.signature for failure in old.failures]
        assert new.stray_errors == ()
