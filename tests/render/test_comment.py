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
    after = report(
        verdict(1, finding(reason=("Seen 4 times.",), evidence=(("Twice.",),))), passed=9, depth=Depth(50, 60, 2)
    )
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


def failed_jobs(count, category=Category.NEW, first=0):
    tests = {job_id: f"test/test_cost.py::TestLoss::test_case_{job_id}" for job_id in range(first, first + count)}
    return [
        verdict(job_id, finding(category, failure(test, f"KeyError: 'k{job_id}'", command=f"pytest {test}")))
        for job_id, test in tests.items()
    ]


def tables(rows):
    quiet = [row(f"benchmarks/test_objectives.py::test_ppo_speed[reduce-overhead-backward-{n}]") for n in range(rows)]
    return tuple(
        bench(*quiet[1:], row("test_slow", BenchVerdict.SLOWER, 0.2), device=device) for device in ("cpu", "cuda")
    )


def causes_told(text):
    return text.count("\n- **") + sum(int(n.replace(",", "")) for n in re.findall(r"And ([\d,]+) more cause", text))


def test_one_bug_takes_few_words_until_it_is_unfolded():
    bug = finding(what=failure(command="pytest -k sum", excerpt="E  assert 1 == 2"), evidence=(("Seen 0 times.",),))
    body = comment(report(*(verdict(n, bug) for n in range(9))), STYLE)
    shown = Page(re.sub(r"(?s)<details>.*?</details>", "", body))
    assert len([*shown.prose.split(), *" ".join(shown.code).split()]) < 50
    assert "Seen 0 times." in body and "Seen" not in shown.prose


def test_many_causes_stay_readable_and_are_all_counted():
    body = comment(report(*failed_jobs(200), *failed_jobs(300, Category.FLAKY, first=200)), STYLE)
    new, flaky = body.split("<b>FLAKY</b>")
    assert len(body) <= 8000
    assert "200 New Failures, 300 Unrelated Failures" in new
    assert (causes_told(new), causes_told(flaky)) == (200, 300)
    assert new.count("\n- **") > flaky.count("\n- **")


@pytest.mark.parametrize("rows", [200, 400])
def test_benchmark_tables_have_their_own_room(rows):
    jobs = failed_jobs(50)
    body = comment(report(*jobs, benchmarks=tables(rows)), STYLE)
    left_out = sum(map(int, re.findall(r"lack of room: (\d+) quiet row", body)))
    assert len(body) <= SIZE_LIMIT
    assert body.count("\n- **") == comment(report(*jobs), STYLE).count("\n- **")
    assert body.count("|`test_slow`|") == 4
    assert (body.count("test_ppo_speed") + left_out, bool(left_out)) == (2 * rows - 2, rows == 400)


@pytest.mark.parametrize("template", [None, "{% for v in report.verdicts %}{{ v }}{% endfor %}"])
def test_a_huge_report_fits_with_true_totals(template):
    jobs = [
        verdict(job, *(finding(what=failure(f"t{job}_{n}", f"{n} {'😱' * 300}")) for n in range(20)), name="x" * 200)
        for job in range(500)
    ]
    body = comment(report(*jobs, benchmarks=tables(1000)), CommentStyle(template))
    assert len(body) <= SIZE_LIMIT
    assert "❌ 10,000 New Failures" in body
    assert causes_told(body) == 10_000
    assert body.count("<details") == body.count("</details>")
    assert ("gave more text than GitHub allows" in body) == bool(template)


def test_failures_past_the_limit_are_owned_up_to():
    findings = [finding(what=failure(f"t{n}", f"m{n}")) for n in range(1000)]
    body = comment(report(*(verdict(job, *findings) for job in range(500))), STYLE)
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
    assert "\n\n## ❌ 1 New Failure" in body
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


def test_a_copy_of_an_earlier_releases_template_still_renders():
    source = Path(__file__).with_name("template_of_0.2.0.md.j2").read_text(encoding="utf-8")
    check_template(source)
    body = comment(full_report(), replace(FULL_STYLE, template=source))
    for expected in (
        "## 🔗 Helpful Links",
        "👉 Next: Fix the 2 new failures",
        "- `tests/test_sum.py::test_sum: assert 1 == 2`",
        "It passed in 40 of 40 runs",
        "To run it: `pytest tests/test_sum.py::test_sum`",
        "Failed as a result:",
        "Rebase onto `viable/strict`",
        "every 15 minutes",
    ):
        assert expected in body


def test_every_name_that_the_docs_have_shown_is_still_there():
    names = {
        "section in sections": "category title meaning jobs blocking urgent entries",
        "entry in sections[0].entries": "finding verdicts echoes other_tests",
        "table in benchmarks": "title status totals warnings alert changed broken quiet",
        "limits in [room]": "entries excused_entries detailed names changed_rows quiet_rows",
    }
    source = "{{ headline }} {{ commits }} {{ notices }} {{ links }} {{ note }} {{ rebase_branch }} {{ interval }}"
    for loop, fields in names.items():
        values = "".join(f"{{{{ {loop.split()[0]}.{field} is defined }}}} " for field in fields.split())
        source += f"{{% for {loop} %}}{values}{{% endfor %}}"
    body = comment(full_report(), CommentStyle(source))
    assert "True" in body and "False" not in body


@pytest.mark.parametrize("block", ["links", "sevs", "summary", "failures", "entry", "benchmarks", "footer"])
def test_each_documented_block_can_be_overridden(block):
    source = f'{{% extends "comment.md.j2" %}}{{% block {block} %}}\nOur own words.\n{{% endblock %}}'
    assert "Our own words." in comment(full_report(), CommentStyle(source))


def test_a_heading_over_causes_that_name_no_test_counts_only_jobs():
    errors = [failure(test=None, message=words, headline=words, signature=words) for words in ("no disk", "bad flag")]
    body = comment(report(*(verdict(n, finding(what=error)) for n, error in enumerate(errors))), CommentStyle())
    assert "<summary><b>NEW FAILURES</b> - 2 jobs</summary>" in body
