from datetime import timedelta

import httpx
import pytest

from tests.fake import PASS, RUNNING, FakeGitHub, failed, pytest_log

DAY = timedelta(days=1)


def client(hub):
    return httpx.Client(base_url=hub.url, headers={"Authorization": f"Bearer {hub.token}"})


@pytest.fixture
def repo():
    with FakeGitHub() as hub:
        yield hub.repo()


def test_unknown_route_fails_loudly():
    with pytest.raises(AssertionError, match="GET /emojis"), FakeGitHub() as hub, client(hub) as http:
        assert http.get("/emojis").status_code == 400


def test_log_host_refuses_tokens():
    with pytest.raises(AssertionError, match="token reached"), FakeGitHub() as hub, client(hub) as http:
        repo = hub.repo()
        job = repo.run(repo.tip, "CI", {"a": PASS}).job("a")
        signed = http.get(f"/repos/{repo.name}/actions/jobs/{job.id}/logs").headers["Location"]
        assert http.get(signed).status_code == 400


def test_faults_follow_the_seed():
    def calls(seed):
        with FakeGitHub(seed=seed) as hub, client(hub) as http:
            hub.fault_rate = 0.5
            for _ in range(30):
                try:
                    yield http.get("/user").status_code
                except httpx.TransportError:
                    yield None

    assert list(calls(1)) == list(calls(1)) != list(calls(2))
    assert set(calls(1)) == {200, 502, None}


def test_pull_run_checks_out_the_trunk_of_its_time(repo):
    start, then = repo.commit(ago=4 * DAY), repo.commit(ago=3 * DAY)
    pull = repo.open_pull("Fix", at=start, ago=2 * DAY)
    repo.commit(ago=DAY)

    def log(**options):
        return repo.run(pull, "CI", {"a": failed("Oops")}, **options).job("a").log.decode()

    assert f"Merge {pull.head.sha} into {then.sha}\n" in log()
    assert f"into {start.sha}\n" in log(onto=start)
    assert f"Z HEAD is now at {pull.head.sha[:7]} Fix\n" in log(bare=True)


def test_push_after_a_trunk_commit_tests_that_commit(repo):
    pull = repo.open_pull()
    tip = [repo.commit() for _ in range(5)][-1]
    pull.push()
    assert repo.run(pull).checked_out.endswith(tip.sha)


def test_rerun_copies_the_jobs_it_does_not_repeat(repo):
    run = repo.run(repo.commit(), "CI", {"a": PASS, "b": RUNNING})
    assert run.conclusion is None
    run.finish(failed("Oops"))
    a, b = run.latest
    run.rerun({"b": PASS})
    assert run.job("a").id != a.id
    assert run.job("a").started_at == a.started_at
    assert run.job("b").started_at > b.started_at
    assert run.conclusion == "success"


def test_rebase_keeps_the_files(repo):
    pull = repo.open_pull(files=["a.py"])
    tip = repo.commit(files=["b.py"])
    assert pull.push(onto=tip).parent is tip
    assert pull.merge().files == ("a.py",)


def test_pytest_log():
    log = pytest_log({"t.py::A::test_b": "KeyError: 'c'"}, passed=["t.py::test_d"])
    for part in ("_ A.test_b _", "t.py:42: KeyError", "FAILED t.py::A::test_b - KeyError: 'c'", "1 failed, 1 passed"):
        assert part in log
