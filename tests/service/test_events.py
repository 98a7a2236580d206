import pytest

from drci.config import Settings
from drci.render.comment import MARKER
from drci.service.events import Event, tasks_for
from drci.service.tasks import CiNews

PULL = {"number": 7, "pull_request": {}}
ON_MAIN = {"head_sha": "abc", "head_branch": "main"}


def comment(body, action="created", issue=PULL):
    return "issue_comment", {"action": action, "issue": issue, "comment": {"body": body}}


def hints(name, fields):
    return [task.key for task in tasks_for(name, Event.model_validate(fields), "o/n", Settings())]


@pytest.mark.parametrize(
    ("name", "fields", "expected"),
    [
        ("pull_request", {"action": "synchronize", "pull_request": {"number": 7}}, ["pull o/n 7"]),
        ("workflow_job", {"action": "completed", "workflow_job": ON_MAIN}, ["commit o/n abc"]),
        ("check_run", {"check_run": {"name": "coverage", "head_sha": "abc"}}, ["commit o/n abc"]),
        ("check_run", {"action": "rerequested", "check_run": {"name": "drci", "head_sha": "abc"}}, ["commit o/n abc"]),
        ("status", {"sha": "abc"}, ["commit o/n abc"]),
        ("push", {"ref": "refs/heads/release/2"}, ["branch o/n release/2"]),
        ("workflow_run", {"action": "completed", "workflow_run": ON_MAIN}, ["commit o/n abc", "branch o/n main"]),
        (
            "workflow_run",
            {"action": "completed", "workflow_run": ON_MAIN | {"event": "pull_request"}},
            ["commit o/n abc"],
        ),
        ("issues", {"action": "unlabeled", "issue": {"number": 7}, "label": {"name": "Unstable"}}, ["sweep o/n"]),
        (*comment("@drci refresh"), ["command o/n 7"]),
        (*comment(MARKER, "deleted"), ["comment o/n 7"]),
    ],
)
def test_an_event_says_where_to_look(name, fields, expected):
    assert hints(name, fields) == expected


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        comment(f"{MARKER}\n\n@drci refresh"),
        comment(MARKER, "edited"),
        ("check_run", {"action": "completed", "check_run": {"name": "drci", "head_sha": "abc"}}),
        comment("Thanks"),
        comment(None),
        comment(MARKER, "deleted", issue={"number": 7}),
        ("push", {"ref": "refs/tags/v1"}),
        ("issues", {"issue": {"number": 7, "labels": [{"name": "bug"}]}}),
        ("pull_request_review", {"pull_request": {"number": 7}}),
        ("workflow_run", {}),
    ],
)
def test_our_own_writes_and_other_news_start_nothing(name, fields):
    assert hints(name, fields) == []


@pytest.mark.parametrize(
    ("name", "action", "fields", "routine", "passed_run"),
    [
        ("workflow_job", "in_progress", {}, True, None),
        ("workflow_job", "completed", {"conclusion": "success"}, True, None),
        ("workflow_run", "completed", {"conclusion": "success"}, True, 5),
        ("workflow_run", "completed", {"conclusion": "success", "run_attempt": 2}, False, None),
        ("workflow_run", "completed", {"conclusion": "success", "event": "workflow_dispatch"}, False, None),
        ("workflow_job", "queued", {"run_attempt": 2}, False, None),
        ("workflow_job", "completed", {"conclusion": "cancelled"}, False, None),
        ("check_run", "completed", {}, False, None),
    ],
)
def test_only_a_first_attempt_that_goes_well_is_routine(name, action, fields, routine, passed_run):
    event = Event.model_validate({"action": action, name: {"id": 5, "head_sha": "abc"} | fields})
    [task] = tasks_for(name, event, "o/n", Settings())
    assert task.ci == CiNews(routine, passed_run)
