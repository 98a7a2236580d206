import json

from drci.fake import example
from drci.fake.hub import DemoGitHub


def test_pulls_share_trunk_failures_only_where_they_tested_a_broken_trunk():
    with DemoGitHub() as hub:
        repo = example.build(hub)

    def red(sha):
        jobs = (job for run in repo.runs_at[sha] for job in run.jobs)
        return {(job.name, job.outcome) for job in jobs if job.outcome.conclusion == "failure"}

    counts = []
    for pull in repo.pulls.values():
        tested = repo.runs_at[pull.head.sha][0].checked_out.split()[-1]
        counts.append((len(red(pull.head.sha)), len(red(pull.head.sha) & red(tested))))
    assert counts == [(7, 0), (7, 3), (4, 0), (3, 1)]
    assert [name for name, _ in red(repo.tip.sha)] == [example.GYM]


def test_the_demo_shows_a_clear_pull_and_benchmarks_that_say_they_are_made_up(drci):
    _, own, _, measured, clear, *rarer = drci("demo", "--markdown").out.split("<!-- drci-comment -->")
    assert "[`rl/data/samplers.py:214`]" in own and "def update_priority" in own
    assert "a call: `CatFrames._reset` in `rl/envs/transforms.py` (edited)" in measured
    expected = (
        "This PR fixes `main`",
        "skips (or deletes) a failing test",
        "1 Unclassified",
        "Required Check Must Pass",
    )
    assert all(words in comment for words, comment in zip(expected, rarer, strict=True))
    assert "## ✅ You can merge normally! (3 Unrelated Failures)" in clear
    assert "Result of CPU Benchmark Tests" in measured
    assert "Improved: 1. Worsened: 1." in measured.partition("Result of GPU Benchmark Tests")[2]
    assert measured.count("these timings are made up") == 2


def test_the_demo_prints_the_json_that_classify_would(drci):
    reports = [json.loads(line) for line in drci("demo", "--json", "--brief").out.splitlines()]
    assert [(report["pr"], report["status"]) for report in reports[2:4]] == [(414, "blocked"), (415, "clear")]
    assert all("causes" in report and "jobs" not in report for report in reports)
