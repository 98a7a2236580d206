import pytest

from drci.github.payloads import File
from drci.model.ci import Changes, Commit
from drci.model.failure import Place
from drci.model.report import Category
from drci.triage.edits import with_changed_lines
from tests.render.builders import BASE, TIME, failure, finding, verdict

FILES = ("src/app/cart.py", "src/app/util.py", "tests/util.py")
CHANGES = Changes(Commit(BASE, None, TIME), files=FILES, lines=dict.fromkeys(FILES, ((10, 12),)))


def changed_line(*places, category=Category.NEW):
    what = failure(places=tuple(Place(*place) for place in places))
    return with_changed_lines([verdict(1, finding(category, what))], CHANGES)[0].decisive.changed_line


def test_a_patch_gives_the_lines_that_it_adds():
    patch = "@@ -1,3 +1,4 @@\n a\n-b\n+c\n+d\n e\n@@ -9 +10 @@ f\n-g\n\\ No newline at end of file\n+h"
    file = File(filename="a", patch=patch)
    assert file.added_lines == ((2, 3), (10, 10))
    assert File.model_validate_json(stored := file.model_dump_json()) == file and "newline" not in stored


def test_the_innermost_changed_line_is_taken_under_the_repositorys_path():
    places = ("/work/src/app/cart.py", 9), ("/work/src/app/cart.py", 12), ("tests/util.py", 10)
    assert changed_line(*places) == Place("src/app/cart.py", 12)


@pytest.mark.parametrize("place", [("src/app/cart.py", 13), ("lib/cart.py", 10), ("util.py", 10)])
def test_another_line_or_file_or_an_ambiguous_name_gives_none(place):
    assert changed_line(place) is None


def test_an_excused_failure_is_not_pinned_on_the_diff():
    assert changed_line(("src/app/cart.py", 10), category=Category.FLAKY) is None
