from datetime import timedelta

import pytest

from drci.github import RateLimited
from drci.github.limits import LocalPauses, Pacing, Throttle
from drci.github.wire import Wire
from tests.fake import Fault, Reply


def test_spent_quota_raises_without_a_request_until_the_reset(api, hub):
    hub.leave_quota(0)
    for _ in range(3):
        with pytest.raises(RateLimited, match="rate limit") as caught:
            api.runs_at("a")
    assert (hub.stats.refused, caught.value.reset_at) == (1, hub.now() + timedelta(hours=1))
    hub.advance(timedelta(hours=1))
    assert api.runs_at("a") == []


def test_last_request_of_the_quota_is_answered(api, hub):
    hub.leave_quota(1)
    assert api.runs_at("a") == []
    with pytest.raises(RateLimited):
        api.runs_at("b")
    assert hub.stats.refused == 0


@pytest.mark.parametrize(("fault", "waited"), [(Fault.SLOW_DOWN, 2), (Fault.SLOW_DOWN_VAGUELY, 60 + 120)])
def test_secondary_limit_is_waited_out_even_by_a_post(connect, repo, hub, fault, waited):
    api, pull, start = connect(write_interval=0).repository(repo.name), repo.open_pull(), hub.time()
    hub.fail(fault, times=2)
    api.create_comment(pull.number, "Hello")
    assert (len(pull.comments), hub.time() - start) == (1, pytest.approx(waited))


@pytest.mark.parametrize("fault", [Fault.SLOW_DOWN, Fault.SLOW_DOWN_VAGUELY, Reply(403, b"", {"Retry-After": "900"})])
def test_waits_are_bounded(api, hub, fault):
    start = hub.time()
    hub.fail(fault, times=99)
    with pytest.raises(RateLimited):
        api.runs_at("a")
    assert hub.time() - start < 200


def test_a_pause_stops_another_client(connect, repo, hub):
    pauses = LocalPauses()
    first, second = (connect(pauses=pauses).repository(repo.name) for _ in range(2))
    hub.leave_quota(0)
    for api in (first, second):
        hub.sleep(1)
        with pytest.raises(RateLimited):
            api.runs_at("a")
    assert hub.stats.refused == 1


def test_pauses_are_read_once_a_second_and_see_no_token(connect, repo, hub):
    pauses, asked = LocalPauses(), []
    pauses.until = lambda account: asked.append(account) or 0
    api = connect(pauses=pauses).repository(repo.name)
    for _ in range(8):
        hub.sleep(0.25)
        api.runs_at("a")
    assert len(asked) == 3
    assert hub.token not in asked[0]


def test_writes_are_spaced(api, repo, hub):
    pull = repo.open_pull()
    times = [api.create_comment(pull.number, "Hello").created_at for _ in range(3)]
    assert times[2] - times[0] == timedelta(seconds=2)


@pytest.mark.parametrize(
    ("hosted", "method", "allowed", "wait"),
    [(True, "GET", 900, 60), (True, "PATCH", 180, 60), (True, "POST", 80, 60), (False, "POST", 900, 0)],
)
def test_pacing(hub, hosted, method, allowed, wait):
    throttle, start = Throttle("a", Pacing(hosted, 0, hub.time, hub.sleep, LocalPauses())), hub.time()
    for number in range(allowed):
        throttle.admit(method, f"/repos/o/n/issues/{number}/comments")
    throttle.admit("GET", "/repos/o/n/pulls")
    assert hub.time() == start
    throttle.admit(method, "/repos/o/other/issues/1/comments")
    assert hub.time() == start + wait


def test_hourly_creation_limit_stops_only_creations(hub):
    throttle = Throttle("a", Pacing(True, 1, hub.time, hub.sleep, LocalPauses()))
    for _ in range(500):
        throttle.admit("POST", "/repos/o/n/issues/1/comments")
    throttle.admit("PATCH", "/repos/o/n/issues/comments/1")
    with pytest.raises(RateLimited):
        throttle.admit("POST", "/repos/o/n/issues/1/comments")


@pytest.mark.parametrize(
    ("host", "hosted"), [("api.github.com", True), ("api.octo.ghe.com", True), ("github.example/api/v3", False)]
)
def test_only_githubs_own_hosts_are_paced(host, hosted):
    assert Wire(f"https://{host}", 1, print).hosted == hosted
