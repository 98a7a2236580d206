import math

import pytest

from drci.service import inbox
from drci.service.inbox import GAP, MINOR_GAP, Inbox
from drci.service.tasks import Task, TaskType

ONE, OTHER = (Task(TaskType.PULL, "o/n", number) for number in "12")


def released(box, now):
    found = []
    box.release(now, found.append)
    return found


def test_a_burst_is_released_at_its_start_and_after_its_end():
    box, times = Inbox(), []
    for tick in range(1000):
        if tick < 200:
            box.add(ONE)
        times += [tick / 200 for _ in released(box, tick / 200)]
    assert times == [0, GAP]


def test_minor_news_waits_longer_unless_more_comes():
    box = Inbox()
    for now, expected in ((0, [ONE, OTHER]), (GAP, [])):
        box.add(ONE, minor=True)
        box.add(OTHER, minor=True)
        assert released(box, now) == expected
    box.add(ONE)
    assert (released(box, GAP), released(box, MINOR_GAP)) == ([ONE], [OTHER])


def test_a_task_stays_while_the_database_is_away():
    box = Inbox()
    box.add(ONE)
    with pytest.raises(ZeroDivisionError):
        box.release(0, lambda task: 1 / 0)
    assert released(box, 0) == [ONE]


def test_two_releases_that_overlap_submit_each_task_once():
    box, found = Inbox(), []
    box.add(ONE)
    box.add(OTHER)
    box.release(0, lambda task: found.extend([task, *released(box, math.inf)]))
    assert found == [ONE, OTHER]


def test_it_is_bounded(monkeypatch):
    monkeypatch.setattr(inbox, "CAPACITY", 1)
    box = Inbox()
    assert [box.add(task) for task in (ONE, OTHER, ONE)] == [True, False, True]
