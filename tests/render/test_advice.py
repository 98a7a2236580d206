import pytest

from drci.model.failure import Kind
from drci.model.report import Category
from drci.render.advice import details, rebase_advice
from drci.render.causes import sections
from drci.render.words import plain
from tests.render.builders import FIX, failure, finding, report, verdict


def said(*verdicts):
    return " ".join(plain(line, links=False) for line in details(sections(report(*verdicts))[0].entries[0], 10))


@pytest.mark.parametrize(
    ("fixes", "expected"),
    [
        ((FIX, FIX), "Rebase onto stable to avoid these failures."),
        ((FIX, None), "Rebase onto stable to avoid those that are fixed. The others will remain."),
        ((None, None), "No fix is known on main yet. Once there is one, rebase onto stable."),
    ],
)
def test_a_rebase_is_promised_only_for_what_is_fixed(fixes, expected):
    jobs = [verdict(n, finding(Category.BROKEN_TRUNK, failure(f"t{n}"), fixed_in=fix)) for n, fix in enumerate(fixes)]
    assert plain(rebase_advice(sections(report(*jobs))[0], "main", "stable")) == expected


@pytest.mark.parametrize(
    ("file", "test", "shown"),
    [
        ("a.py", "test_b", "a.py"),
        ("/src/test/a.py", "test/a.py::test_b", "test/a.py"),
        ("D:/work/test/a.py", "test/a.py::test_b", "test/a.py"),
        ("/src/lib/gears.c", None, "the file that the log calls /src/lib/gears.c"),
    ],
)
def test_a_new_failure_says_where_to_look(file, test, shown):
    text = said(verdict(1, finding(what=failure(test, file=file), touches_file=False)))
    assert text.endswith(f"This PR does not change {shown}.")


@pytest.mark.parametrize(("kind", "verb"), [(Kind.BUILD, "ran"), (Kind.CRASH, "finished")])
def test_an_excused_job_says_what_it_hid(kind, verb):
    excused = finding(Category.FLAKY, failure(kind=kind))
    assert f"The job stopped before its tests {verb}" in said(verdict(1, excused, cut_short=True))
    assert said(verdict(1, excused), verdict(2, excused, cut_short=True)).endswith(f"tests {verb}: CI / test (2)")
    assert "stopped" not in said(verdict(1, excused))
