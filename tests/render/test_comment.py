import re
from dataclasses import replace
from pathlib import Path

import pytest

from drci.model.bench import BenchState, BenchVerdict
from drci.model.errors import DrciError
from drci.model.report import Basis, Category, Depth, Span
from drci.render.comment import SIZE_LIMIT, CommentStyle, Link, check_template, comment, fingerprint, is_ours
from tests.render.builders import FIX, URL, bench, failure, finding, full_report, report, row, verdict
from tests.render.page import Page

STYLE = CommentStyle()
SNAPSHOT = Path(__file__).with_name("full_comment.md")
FULL_STYLE = CommentStyle(
    links=(Link("Docs preview", "https://docs.example/{owner}/{repo}/{pr}/"),),
    note="The preview appears once **docs** has finished.",
    rebase_branch="viable/strict",
    dashboard_url="https://drci.example/",
)


def test_a_full_comment():
    assert comment(full_report(), FULL_STYLE) == SNAPSHOT.read_text(encoding="utf-8")


def test_only_a_body_that_starts_with_the_marker_is_ours():
    body = comment(report(), STYLE)
    assert is_ours(body)
    assert fingerprint(body.replace("\n", "\r\n")) == fingerprint(body) is not None
    assert not is_ours(f"> {body}")
    assert fingerprint(f"> {body}") is None


@pytest.mark.parametrize("template", [None, "{{ report.passed }} {{ report.depth }} {{ report.verdicts }}"])
def test_drifting_history_keeps_the_fingerprint(template):
    before = report(verdict(1, finding(reason=("Seen 3 times in ", Span("a", URL)))), passed=0)
    after = report(verdict(1, finding(reason=("Seen 4 times.",))), passed=9, depth=Depth(50, 60, 2))
    old, new = (comment(each, CommentStyle(template)) for each in (before, after))
    assert old != new
    assert fingerprint(old) == fingerprint(new)


def test_any_news_changes_the_fingerprint():
    base = report(verdict(1))
    reports = [
        base,
        report(),
        report(passed=0),
        report(verdict(2)),
        report(verdict(1, finding(Category.FLAKY))),
        report(verdict(1, finding(basis=Basis.CAME_BACK))),
        report(verdict(1, finding(what=failure(message="KeyError")))),
        report(verdict(1, finding(advice=(("Rebase.",),)))),
        replace(base, pull=replace(base.pull, head_sha=FIX)),
        replace(base, merge_base=None),
        replace(base, pending=("CI / a",)),
        replace(base, pending=("CI / b",)),
        replace(base, warnings=("No annotations.",)),
        replace(base, benchmarks=(bench(state=BenchState.QUEUED),)),
        replace(base, benchmarks=(bench(state=BenchState.RUNNING),)),
    ]
    bodies = [comment(each, STYLE) for each in reports] + [comment(base, FULL_STYLE)]
    assert len(set(map(fingerprint, bodies))) == len(bodies)


def test_the_order_of_jobs_is_no_news():
    assert comment(report(verdict(1), verdict(2)), STYLE) == comment(report(verdict(2), verdict(1)), STYLE)


def failed_jobs(count, category=Category.NEW, first=0, message="AssertionError: Tensor-likes are not close!"):
    tests = {job_id: f"test/test_cost.py::TestLoss::test_case_{job_id}" for job_id in range(first, first + count)}
    return [
        verdict(10**10 + job_id, finding(category, failure(test, message, command=f"pytest {test}")))
        for job_id, test in tests.items()
    ]


def tables(rows):
    quiet = [row(f"benchmarks/test_objectives.py::test_ppo_speed[reduce-overhead-backward-{n}]") for n in range(rows)]
    return tuple(
        bench(*quiet[1:], row("test_slow", BenchVerdict.SLOWER, 0.2), device=device) for device in ("cpu", "cuda")
    )


def left_out(body, noun):
    return sum(int(count.replace(",", "")) for count in re.findall(rf"lack of room: ([\d,]+) {noun}", body))


def test_two_tables_and_fifty_jobs_fit():
    body = comment(report(*failed_jobs(50), benchmarks=tables(200)), STYLE)
    assert len(body) <= SIZE_LIMIT
    assert body.count("test_ppo_speed") == 398
    assert body.count("To run it") == 50


def test_quiet_rows_give_way_first():
    body = comment(report(*failed_jobs(100), benchmarks=tables(400)), STYLE)
    assert body.count("To run it") == 100
    assert body.count("Total: 400. Improved: 0. Worsened: 1.") == 2
    assert body.count("|`test_slow`|") == 4
    assert 0 < left_out(body, "quiet row") == 798 - body.count("test_ppo_speed")


def test_excused_entries_give_way_before_new_ones():
    body = comment(report(*failed_jobs(200), *failed_jobs(300, Category.FLAKY, first=200)), STYLE)
    new, flaky = body.split("<b>FLAKY</b>")
    assert "200 New Failures, 300 Unrelated Failures" in new
    assert new.count("\n- `") == 200
    assert 0 < left_out(flaky, "more cause") == 300 - flaky.count("\n- `")


@pytest.mark.parametrize("template", [None, "{% for v in report.verdicts %}{{ v }}{% endfor %}"])
def test_a_huge_report_fits_with_true_totals(template):
    jobs = [
        verdict(job, *(finding(what=failure(f"t{job}_{n}", f"{n} {'😱' * 300}")) for n in range(20)), name="x" * 200)
        for job in range(500)
    ]
    body = comment(report(*jobs, benchmarks=tables(1000)), CommentStyle(template))
    assert len(body) <= SIZE_LIMIT
    assert "❌ 500 New Failures" in body
    assert left_out(body, "more cause") == 10_000 - body.count("\n- `")
    assert body.count("<details") == body.count("</details>")
    assert ("gave more text than GitHub allows" in body) == bool(template)


def test_failures_past_the_limit_are_owned_up_to():
    findings = [finding(what=failure(f"t{n}", f"m{n}")) for n in range(1000)]
    body = comment(report(*(verdict(job, *findings) for job in range(500))), STYLE)
    assert "❌ 500 New Failures" in body
    assert "up to 20 failures of each job, and leaves out 490,000 more." in body


def test_an_endless_note_leaves_the_headline():
    body = comment(report(verdict(1)), CommentStyle(note="x" * SIZE_LIMIT))
    assert len(body) <= SIZE_LIMIT
    assert "1 New Failure" in body


def test_a_template_overrides_blocks():
    source = (
        '\ufeff{% extends "comment.md.j2" %}\r\n'
        "{% block entry %}\r\n* {{ entry.verdicts | length }} hit\r\n{% endblock %}\r\n"
        "{% block footer %}Ask in chat.{% endblock %}\r\n"
    )
    check_template(source)
    body = comment(report(verdict(1), verdict(2)), CommentStyle(source))
    assert is_ours(body)
    assert "\n\n## ❌ 2 New Failures" in body
    assert "* 2 hit\n" in body
    assert body.endswith("Ask in chat.\n")


def test_a_template_prints_strangers_text_as_code():
    source = "{% for v in report.verdicts %}{{ v.job.name }} {{ v.job.name | text }}{% endfor %}"
    assert Page(comment(report(verdict(1, name="@octocat")), CommentStyle(source))).code == ["@octocat"] * 2


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("{% if %}", "Expected an expression"),
        ("{{ headlin }}", "'headlin' is undefined"),
        ("{% for s in sections %}{{ s.entries[0].nope }}{% endfor %}", "nope"),
        ("{{ headline | shout }}", "shout"),
        ("{{ report.__class__ }}", "unsafe"),
        ('{% include "../comment.py" %}', "TemplateNotFound"),
        ("{{ 1 // 0 }}", "ZeroDivisionError"),
    ],
)
def test_a_bad_template_is_refused_with_its_line(line, problem):
    with pytest.raises(DrciError, match=f"line 2: .*{problem}"):
        check_template(f"Hello\n{line}\n")


def test_an_empty_template_is_refused():
    with pytest.raises(DrciError, match="gives no text"):
        check_template("{# to do #}\n")


def test_the_documented_template_works():
    docs = (Path(__file__).parents[2] / "docs" / "configuration.md").read_text(encoding="utf-8")
    source = re.search(r"```jinja\n(.*?)```", docs, re.DOTALL)[1]
    assert "Questions about `main`?" in comment(full_report(), CommentStyle(source))
