import json
from dataclasses import asdict

from drci.render.data import as_json
from tests.render.builders import BASE, FIX, HEAD, failure, finding, full_report, report, verdict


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
    assert len(data["jobs"][0]["headline"]) == 300
    assert "\n" not in data["jobs"][0]["headline"]
    assert data["merge_base"] is None


def test_a_benchmark_comes_with_all_that_is_known_of_it():
    full = full_report()
    rows = json.dumps(
        [asdict(row) | {"fails_on_head": row.fails_on_head} for row in full.benchmarks[0].comparison.rows]
    )
    assert as_json(full)["benchmarks"][0]["benchmarks"] == json.loads(rows)
