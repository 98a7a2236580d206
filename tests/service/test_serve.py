"""`drci serve` from outside."""

import json
import socket
import threading
import time
from concurrent.futures import Future

import pytest

from tests import postgres
from tests.fake import PASS, RUNNING, Refusal
from tests.scenes import OWN, pull_with, trunk
from tests.service.process import SECRET, Service, settle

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
    settle(lambda: service.logged(task="stale"))
    run.finish(OWN)
    for _ in range(20):
        reply = service.send("workflow_job", repo, action="completed", workflow_job={"head_sha": pull.head.sha})
    assert reply.status_code == 202
    settle(lambda: service.logged(task="pull", wrote=True))
    assert ["1 New Failure" in comment.body for comment in pull.comments] == [True]
    assert service.get("/healthz").json() == {"ok": True, "problems": []}
    assert service.metric("drci_verdicts", repository=repo.name, category="new") == 1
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
    settle(lambda: service.logged(task="sweep"))
    hub.withdraw("pull_requests")
    settle(lambda: service.get("/healthz").status_code == 503)
    public = service.get("/healthz").text + service.get("/metrics").text
    assert [word for word in ("widgets", "pull_requests") if word in public] == []
    assert "octo/widgets: GitHub refused" in service.get("/healthz", auth=("", "open sesame")).text
    hub.withdraw("pull_requests", leaving="write")
    settle(lambda: service.get("/healthz").status_code == 200)


def test_work_resumes_after_the_quotas_reset(hub, repo, serve):
    service = serve()
    settle(lambda: service.logged(task="sweep"))
    pull, _ = pull_with(repo, OWN)
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 2)}
    hub.fail(Refusal(403, "API rate limit exceeded", spent).reply, path=f"pulls/{pull.number}")
    service.send("pull_request", repo, pull_request={"number": pull.number})
    settle(lambda: pull.comments)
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
    settle(killed.is_set)
    second = serve(patience=2)
    settle(lambda: "took over" in second.text and second.logged(task="stale", message="done"))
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
