import pytest

from drci.history.outline import outline
from drci.history.strip import LENGTH, strip
from tests.triage.story import START, Story, X, sha


def strip_of(story, tested):
    store = story.store()
    return strip(store, outline(store, "main", START), X, [("ci.yml", "test")], tested)


def test_a_strip_tells_this_failure_from_others_and_from_no_result():
    story = Story({"test": ".XY!c-.", "shard": "-----.X", "lint": "......."})
    marks = strip_of(story, sha(2))
    assert [mark.failed for mark in marks] == [False, True, False, None, None, False, True]
    assert [mark.commit.sha for mark in marks if mark.tested] == [sha(2)]


@pytest.mark.parametrize(("tested", "first"), [(sha(99), 60), (sha(30), 20), (sha(3), 0), (None, 60)])
def test_the_tested_commit_is_in_view_and_the_tip_where_it_can_be(tested, first):
    marks = strip_of(Story("." * 100), tested)
    assert (marks[0].commit.sha, len(marks)) == (sha(first), LENGTH)
