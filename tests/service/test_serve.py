"""`drci serve` from outside."""

import json
import socket
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests import postgres
from tests.fake import PASS, RUNNING, Fault, Refusal
from tests.scenes import OWN, pull_with, trunk
from tests.service.process import SECRET, Service, locked, wait_for

BOTH_DATABASES = pytest.mark.parametrize("database_url", postgres.KINDS, indirect=True)

pytestmark = pytest.mark.real_clock


@pytest.fixture
def database_url(request, tmp_path):
    return postgres.fresh_database(getattr(request, "param", "sqlite"), tmp_path)


@pytest.fixture
def serve(repo, tmp_path):
    trunk(repo, PASS)
    started = []

    def serve(*arguments, **options):
        started.append(Service(tmp_path / f"{len(started)}.log", "--repo", repo.name, *arguments, **options))
        return started[-1]

    yield serve
    for service in started:
        service.kill()


def every(seconds):
    return {"DRCI_SWEEP__INTERVAL_MINUTES": str(seconds / 60)}


def test_it_sweeps_at_once_follows_events_and_stops_cleanly(hub, repo, serve, tmp_path):
    pull, run = pull_with(repo, RUNNING, fork=True)
    service = serve(DRCI_SERVICE__LOG_LEVEL="debug")
    wait_for(lambda: service.logged(task="stale"))
    run.finish(OWN)
    for _ in range(20):
        reply = service.send("workflow_job", repo, action="completed", workflow_job={"head_sha": pull.head.sha})
    assert reply.status_code == 202
    wait_for(lambda: service.logged(task="pull", wrote=True))
    assert ["1 Unclassified Failure" in comment.body for comment in pull.comments] == [True]
    assert service.get("/healthz").json() == {"ok": True, "problems": []}
    assert service.metric("drci_verdicts", repository=repo.name, category="unclassified") == 1
    assert 0 < service.metric("drci_quota_remaining") < 5000
    assert service.get(f"/{repo.name}/pull/{pull.number}").status_code == 200

    stored = b"".join(path.read_bytes() for path in tmp_path.glob("drci.db*") if path.is_file())
    seen = service.get("/metrics").content + stored
    assert service.stop() == 0
    assert all(json.loads(line)["level"] in ("debug", "info") for line in service.text.splitlines())
    assert [word for word in (hub.token, SECRET, "/storage") if word.encode() in seen + service.text.encode()] == []


def test_health_follows_the_sweeps_and_tells_strangers_nothing(hub, repo, serve):
    repo.private = True
    service = serve(DRCI_SERVICE__PASSWORD="open sesame", **every(0.5))
    wait_for(lambda: service.logged(task="sweep"))
    hub.withdraw("pull_requests")
    wait_for(lambda: service.get("/healthz").status_code == 503)
    public = service.get("/healthz").text + service.get("/metrics").text
    assert [word for word in ("widgets", "pull_requests") if word in public] == []
    assert "octo/widgets: sweeps are failing: GitHub refused" in service.get("/healthz", auth=("", "open sesame")).text
    hub.withdraw("pull_requests", leaving="write")
    wait_for(lambda: service.get("/healthz").status_code == 200)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process's files")
def test_a_full_disk_during_a_sweep_shows_in_health_and_holds_no_queue(hub, repo, serve):
    service = serve(patience=4, **every(1))
    wait_for(lambda: service.logged(task="sweep"))
    with ExitStack() as full:
        with hub.lock:  # so that a sweep is waiting for GitHub when the disk fills
            time.sleep(2)
            full.enter_context(service.disk_full())
        wait_for(lambda: "disk is full" in service.problems())
        wait_for(lambda: service.metric("drci_tasks_total", kind="sweep", outcome="failed"))
        time.sleep(1)  # in which the engine fails to record that sweep's end
    pull, _ = pull_with(repo, OWN)
    wait_for(lambda: pull.comments and not service.problems())


@pytest.mark.parametrize("files", ["drci.db", "drci.db*"])
def test_it_starts_again_when_its_sqlite_file_is_deleted(repo, serve, tmp_path, files):
    first, _ = pull_with(repo, OWN)
    service = serve(patience=2, port=postgres.free_port(), **every(1))
    wait_for(lambda: first.comments)
    for path in filter(Path.is_file, tmp_path.glob(files)):
        path.unlink()
    wait_for(lambda: len(service.logged(message="serving")) == 2)
    second, _ = pull_with(repo, OWN)
    wait_for(lambda: second.comments and not service.problems())
    assert len(first.comments) == 1


@BOTH_DATABASES
def test_a_locked_database_shows_in_health_until_it_is_free(repo, serve, database_url):
    service = serve(patience=2, **every(1))
    wait_for(lambda: service.logged(task="sweep"))
    with locked(database_url):
        wait_for(lambda: "locked" in service.problems())
        pull, _ = pull_with(repo, OWN)
    wait_for(lambda: pull.comments and not service.problems())


@pytest.mark.parametrize(
    ("method", "path", "status", "summary", "detail"),
    [
        ("POST", "comments", 502, "comments cannot be updated", "did not confirm the comment"),
        ("POST", "comments", 422, "comments cannot be updated", "GitHub rejected POST"),
        ("POST", "comments", 403, "comments cannot be updated", "GitHub refused POST"),
        ("GET", "compare", 502, "every read of one kind fails (GitHub answers 502)", "/compare/"),
    ],
)
def test_health_fails_for_as_long_as_comments_suffer(hub, repo, serve, method, path, status, summary, detail):
    service = serve(DRCI_SERVICE__PASSWORD="open sesame", **every(1))
    wait_for(lambda: service.logged(task="sweep"))
    hub.fail(Refusal(status, "No").reply, times=9999, method=method, path=path)
    pull, _ = pull_with(repo, OWN)
    wait_for(lambda: summary in service.problems())
    assert detail in service.problems(auth=("", "open sesame"))
    assert detail not in service.problems()
    hub.mend()
    wait_for(lambda: pull.comments and not service.problems())


def test_no_pull_waits_for_another_s_trickling_log(hub, repo, serve):
    slow, _ = pull_with(repo, OWN)
    hub.fail(Fault.TRICKLE, times=99, path="/storage")
    service = serve(**every(1))
    wait_for(lambda: hub.stats.downloads)
    other, _ = pull_with(repo, PASS)
    wait_for(lambda: other.comments and slow.comments)
    assert "Unclassified" in slow.comments[0].body
    assert "stalled" in service.text


def test_work_resumes_after_the_quotas_reset(hub, repo, serve):
    service = serve()
    wait_for(lambda: service.logged(task="sweep"))
    pull, _ = pull_with(repo, OWN)
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 2)}
    hub.fail(Refusal(403, "API rate limit exceeded", spent).reply, path=f"pulls/{pull.number}")
    service.send("pull_request", repo, pull_request={"number": pull.number})
    wait_for(lambda: pull.comments)
    assert service.metric("drci_tasks_total", kind="pull", outcome="postponed") == 1


@BOTH_DATABASES
def test_a_killed_workers_task_is_taken_over(repo, serve):
    pull, _ = pull_with(repo, OWN)
    first, killed, post = Future(), threading.Event(), pull.comment

    def kill_the_poster(*arguments):
        if not killed.is_set():
            first.result().kill()
            killed.set()
        return post(*arguments)

    pull.comment = kill_the_poster
    first.set_result(serve(patience=2))
    wait_for(killed.is_set)
    second = serve(patience=2)
    wait_for(lambda: "took over" in second.text and second.logged(task="stale", message="done"))
    assert len(pull.comments) == 1


@pytest.mark.parametrize(
    ("setting", "value", "said"),
    [
        ("GITHUB_TOKEN", "wrong", "refused the credentials"),
        ("DRCI_COMMENT__TEMPLATE", "nowhere.j2", "the comment template"),
        ("DRCI_DATABASE_URL", "nonsense", "database_url"),
    ],
)
def test_a_wrong_setting_is_one_line(serve, setting, value, said):
    assert said in refusal(serve(**{setting: value}))


def test_an_unknown_repository_and_a_taken_port_are_one_line(serve):
    assert "octo/nothing was not found" in refusal(serve("--repo", "octo/nothing"))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use; choose another" in refusal(serve(port=taken.getsockname()[1]))


def refusal(service):
    assert service.wait() == 2
    [line] = service.text.splitlines()
    return line
