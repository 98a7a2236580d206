import pytest

from drci.actions.benchmarks import watch
from drci.bench.plan import LAG
from tests.actions.benchmarks.runner import dispatched, succeed, timings, told
from tests.bench.builders import result_file
from tests.fake import PASS
from tests.scenes import poll


def both_sides(file):
    return {"base/1.json": file, "head/1.json": file}


UNUSABLE = {
    "not a readable zip": b"gears",
    "lacks": {"readme.txt": "gears"},
    "not a pytest-benchmark file": both_sides("[]"),
    "fullname": both_sides(result_file({"\ud800": 1.0})),
    "unzips to over": both_sides(" " * 9 * 2**20),
    "more than 2000": both_sides(result_file({f"test_{index}": 1.0 for index in range(2001)})),
}


@pytest.mark.parametrize("words", UNUSABLE)
def test_an_unusable_artifact_is_a_failure(bench_bot, repo, pull, words):
    bot, repo.on_dispatch = bench_bot(retries=0), lambda run: succeed(run, UNUSABLE[words])
    poll(bot)
    poll(bot)
    assert "❌ Failed" in told(pull)
    assert words in told(pull)


def test_the_download_is_capped(bot, repo, pull, monkeypatch):
    monkeypatch.setattr(watch, "MAX_ARTIFACT_BYTES", 100)
    repo.on_dispatch = succeed
    poll(bot)
    poll(bot)
    assert "over the limit of 100 bytes" in told(pull)


def test_an_artifacts_words_ping_nobody(bot, repo, pull):
    repo.on_dispatch = lambda run: succeed(run, {"base/hello @maintainer .json": "[]"})
    poll(bot)
    poll(bot)
    assert "hello `@maintainer`" in told(pull)


@pytest.mark.parametrize(("wait", "runs"), [(LAG / 2, 1), (LAG * 2, 2)])
def test_a_missing_artifact_is_waited_for_a_while(hub, bot, repo, pull, wait, runs):
    poll(bot)
    dispatched(repo)[0].finish({"bench": PASS})
    hub.advance(wait)
    poll(bot)
    assert hub.stats.dispatches == runs


def test_classify_finds_the_run_from_an_empty_database(hub, bot, repo, pull, drci, monkeypatch, tmp_path):
    monkeypatch.setenv("DRCI_DATABASE_URL", f"sqlite:///{tmp_path}/laptop.db")

    def classify():
        writes = hub.stats.writes
        ran = drci("classify", pull.number, "--repo", repo.name)
        assert (ran.status, hub.stats.writes) == (0, writes)
        return ran.out

    assert "Benchmark" not in classify()
    poll(bot)
    assert "Running" in classify()
    succeed(*dispatched(repo))
    assert "Worsened: 1" in classify()


def test_a_look_alike_from_another_branch_is_not_taken_up(hub, bench_bot, repo, pull, monkeypatch, tmp_path):
    poll(bench_bot())
    [run] = dispatched(repo)
    run.branch = pull.branch
    succeed(run, timings(head=0.5))
    monkeypatch.setenv("DRCI_DATABASE_URL", f"sqlite:///{tmp_path}/other.db")
    poll(bench_bot())
    assert "Queued" in told(pull)
