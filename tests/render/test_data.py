import json
from dataclasses import asdict, replace

import pytest

from drci.render.brief import brief_json
from drci.render.data import as_json
from tests.render.builders import BASE, FIX, HEAD, failure, finding, full_report, report, report_full_of, verdict


def test_the_keys_that_scripts_rely_on():
    data = as_json(full_report())
    assert json.loads(json.dumps(data)) == data
    assert data.items() >= {"pr": 12, "head_sha": HEAD, "merge_base": BASE, "status": "blocked"}.items()
    assert [job["id"] for job in data["jobs"]] == list(range(1, 9))
    expected = {
        "name": "nightly",
        "category": "broken_trunk",
        "headline": "ImportError: cannot import name 'trapz' from 'numpy'",
        "reason": f"Fails on trunk at e4f5a6b (https://github.com/acme/widgets/commit/{BASE}) too.",
        "fixed_in": FIX,
        "cut_short": True,
    }
    assert data["jobs"][5].items() >= expected.items()


def test_every_failure_comes_with_its_advice():
    jobs = as_json(full_report())["jobs"]
    assert [each["category"] for each in jobs[0]["failures"]] == ["new", "new", "new", "flaky"]
    assert jobs[0]["failures"][0]["command"] == "pytest tests/test_sum.py::test_sum"
    assert jobs[5]["failures"][0]["package_changes"] == [{"name": "numpy", "old": "2.3.5", "new": "2.4.0"}]


def test_a_headline_is_one_short_line_and_an_unknown_base_is_null():
    data = as_json(report(verdict(1, finding(what=failure(message="a\n" * 500))), merge_base=None))
    assert 290 < len(data["jobs"][0]["headline"]) <= 300
    assert "\n" not in data["jobs"][0]["headline"]
    assert data["merge_base"] is None


def test_a_benchmark_comes_with_all_that_is_known_of_it():
    full = full_report()
    rows = json.dumps(
        [asdict(row) | {"fails_on_head": row.fails_on_head} for row in full.benchmarks[0].comparison.rows]
    )
    assert as_json(full)["benchmarks"][0]["benchmarks"] == json.loads(rows)


def test_a_cause_has_its_jobs_excerpt_command_and_changed_line():
    [cause] = [cause for cause in as_json(full_report())["causes"] if cause["changed_line"]]
    assert cause["headline"] == "tests/test_sum.py::test_sum: assert 1 == 2"
    assert cause["reason"] == "Not seen on trunk. It passed in 40 of 40 runs on main."
    assert (cause["jobs"], cause["command"]) == (["test (1)", "test (2)"], "pytest tests/test_sum.py::test_sum")
    assert cause["excerpt"].endswith("E   assert 1 == 2")
    assert (cause["changed_line"]["path"], cause["changed_line"]["line"]) == ("sums.py", 7)


def test_a_brief_that_fits_lacks_only_the_jobs_and_the_quiet_benchmarks():
    whole, brief = as_json(full_report()), brief_json(full_report())
    assert {key for key in whole if whole[key] != brief.get(key)} == {"jobs", "benchmarks"}
    assert (brief["left_out"], len(brief["benchmarks"][0]["benchmarks"])) == ({}, 2)


@pytest.mark.parametrize(
    "text", ["word " * 20, "word " * 2000, "😱" * 2000, '"\\' * 2000], ids=["short", "long", "wide", "escaped"]
)
def test_a_brief_is_within_8_kb_whatever_the_input(text):
    what = [failure(f"t{n}{text}", f"{n}{text}", command=text, excerpt=f"{text}\n" * 9) for n in range(30)]
    jobs = [verdict(n, *(finding(what=one, reason=(text,)) for one in what), name=text) for n in range(30)]
    lists = dict.fromkeys(("pending", "awaited", "untested", "warnings", "new_flakes"), (text,) * 100)
    brief = brief_json(replace(report_full_of(text), verdicts=tuple(jobs), **lists))
    assert len(json.dumps(brief)) < 8000
    assert brief["causes"][0]["command"] in (text, None)
    assert brief["causes"][0]["job_count"] == 30
    assert brief["left_out"]["pending"] + len(brief["pending"]) == 100
