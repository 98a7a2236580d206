import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from drci.github import Forbidden, LogUnavailable, Rejected, Uncertain, Unreachable
from tests.fake import EXPIRED, LOST, FakeGitHub, Fault, Reply, Server, failed, json_reply

BREAKS = [Fault.BAD_GATEWAY, Fault.LATE_GATEWAY, Fault.LOST, Fault.CUT]
LOG = b"line\n" * 50_000


@pytest.fixture
def job(api, repo):
    def job(outcome):
        return api.jobs(api.run(repo.run(repo.tip, "CI", {"a": outcome}).id))[0]

    return job


@pytest.mark.parametrize("fault", BREAKS)
def test_safe_requests_are_retried(api, repo, hub, fault):
    pull = repo.open_pull()
    comment = pull.comment(hub.login, "One")
    for method in ("GET", "PATCH", "DELETE"):
        hub.fail(fault, times=4, method=method)
    assert api.pull(pull.number).number == pull.number
    api.edit_comment(comment.id, "Two")
    api.delete_comment(comment.id)
    assert (comment.body, pull.comments) == ("Two", [])


@pytest.mark.parametrize("fault", [*BREAKS, Reply(201, b"{")])
def test_post_is_never_sent_twice(api, repo, hub, fault):
    pull = repo.open_pull()
    hub.fail(fault)
    with pytest.raises(Uncertain):
        api.create_comment(pull.number, "Hello")
    assert sum(call.startswith("POST") for call in hub.calls) == 1


def test_retries_end(api, hub):
    hub.fail(Fault.BAD_GATEWAY, times=9)
    with pytest.raises(Unreachable, match="502"):
        api.pull(1)
    assert hub.stats.requests == 1 + 5


def test_closed_port_is_reported_after_short_waits(connect, hub, closed_url):
    start = hub.time()
    with pytest.raises(Unreachable, match=r"Cannot reach 127\.0\.0\.1.*GITHUB_API_URL"):
        connect(url=closed_url).repository("octo/widgets")
    assert hub.time() - start < 2


def test_silent_host_gets_one_try(connect, monkeypatch):
    tries = []

    def time_out(self, request):
        tries.append(request)
        raise httpx.ConnectTimeout("timed out")

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", time_out)
    with pytest.raises(Unreachable):
        connect().repository("octo/widgets")
    assert len(tries) == 1


@pytest.mark.parametrize("url", ["github.example", "ftp://github.example", "http://", "http://a:b@github.example"])
def test_bad_address(connect, url):
    with pytest.raises(Unreachable, match="not a plain URL"):
        connect(url=url)


def test_rename_is_followed_by_reads_writes_and_logs(connect, api, repo, hub, job):
    pull, red = repo.open_pull(), job(failed(LOG))
    hub.rename(repo, "octo/gadgets")
    assert connect().repository("Octo/Widgets").repo.name == "octo/gadgets"
    api.create_comment(pull.number, "Hello")
    assert [comment.body for comment in api.comments(pull.number)] == ["Hello"]
    assert api.read_log(red, b"".join) == LOG


def test_endless_redirects(api, hub):
    hub.fail(Reply(302, headers={"Location": "/user"}), times=9)
    with pytest.raises(Rejected, match="keeps redirecting"):
        api.pull(1)


@pytest.mark.parametrize(("status", "header", "form"), [(302, "Location", "{}"), (200, "Link", '<{}>; rel="next"')])
def test_token_stays_at_the_apis_origin(api, hub, status, header, form):
    seen = []
    other = Server(lambda request: seen.append(request.headers["Authorization"]) or json_reply([]))
    hub.fail(Reply(status, b"[]", {header: form.format(other.url)}))
    try:
        assert list(api.pulls("open")) == []
    finally:
        other.stop()
    assert seen == [None]


def test_loopback_is_not_sent_through_a_proxy(connect, repo, monkeypatch):
    with FakeGitHub() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert connect().repository(repo.name).repo.name == repo.name
    assert proxy.stats.requests == 0


def test_requests_in_flight_are_bounded(connect, repo, monkeypatch):
    api, send = connect(concurrency=2).repository(repo.name), httpx.HTTPTransport.handle_request
    pair, flying, peaks = threading.Barrier(2, timeout=90), [], []

    def watched(self, request):
        flying.append(request)
        pair.wait()
        peaks.append(len(flying))
        reply = send(self, request)
        flying.pop()
        return reply

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", watched)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(api.runs_at, map(str, range(16))))
    assert (max(peaks), api.counted) == (2, 17)


@pytest.mark.parametrize("fault", BREAKS)
def test_broken_download_starts_over(api, hub, job, fault):
    red = job(failed(LOG))
    hub.fail(fault, times=2, path="/storage")
    assert api.read_log(red, b"".join) == LOG


def test_reader_cannot_hide_a_broken_download(api, hub, job):
    def forgiving(chunks):
        with suppress(Exception):
            return b"".join(chunks)

    hub.fail(Fault.CUT, path="/storage")
    assert api.read_log(job(failed(LOG)), forgiving) == LOG


@pytest.mark.parametrize(("outcome", "expired"), [(EXPIRED, True), (LOST, False)])
def test_missing_log(api, job, outcome, expired):
    with pytest.raises(LogUnavailable) as caught:
        api.read_log(job(outcome), list)
    assert caught.value.expired == expired


@pytest.mark.parametrize("fault", [Reply(403), Reply(404), Fault.CUT, Fault.BAD_GATEWAY])
def test_log_hosts_refusal_shows_no_signature(api, hub, job, fault):
    hub.fail(fault, times=5, path="/storage")
    with pytest.raises(LogUnavailable) as caught:
        api.read_log(job(failed(LOG)), list)
    assert "sig" not in str(caught.value)


def test_missing_permission_is_not_a_missing_log(api, hub, job):
    red = job(failed(LOG))
    hub.withdraw("actions")
    with pytest.raises(Forbidden, match="actions: read"):
        api.read_log(red, list)


def test_no_secret_is_logged_or_cached(api, hub, job, cache, caplog):
    caplog.set_level(logging.DEBUG)
    api.read_log(job(failed(LOG)), list)
    for secret in (hub.token, "sig="):
        assert secret not in caplog.text + repr(cache)


def test_a_trickling_download_meets_its_deadline_and_is_then_left_for_a_while(api, hub, job, monkeypatch, caplog):
    monkeypatch.setattr("drci.github.wire.BASE_SECONDS", 1)
    red = job(failed(LOG))
    hub.fail(Fault.TRICKLE, path="/storage")
    for _ in range(2):
        with pytest.raises(LogUnavailable, match="stalled"):
            api.read_log(red, list)
    assert hub.stats.downloads == 1
    assert f"/jobs/{red.id}/logs stalled" in caplog.text
    assert api.read_log(job(failed(LOG)), b"".join) == LOG


def test_a_trickling_reply_is_asked_for_again(api, hub, repo, monkeypatch):
    monkeypatch.setattr("drci.github.wire.BASE_SECONDS", 1)
    pull = repo.open_pull()
    hub.fail(Fault.TRICKLE, path="/pulls")
    assert api.pull(pull.number).title == pull.title
    assert len([call for call in hub.calls if "/pulls" in call]) == 2


@pytest.mark.parametrize(("spoilt", "outages"), [("/pulls/2", 0), ("/pulls/", 1)])
def test_an_outage_is_a_kind_of_read_that_always_fails(api, hub, repo, spoilt, outages):
    api.pull(repo.open_pull().number)
    hub.fail(Fault.BAD_GATEWAY, times=10, path=spoilt)
    with pytest.raises(Unreachable):
        api.pull(repo.open_pull().number)
    api.runs_at(repo.tip.sha)
    api.outages.recheck()
    assert len(api.outages.current()) == outages
    api.outages.recheck()
    assert api.outages.current() == []
