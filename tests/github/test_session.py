import pytest

from drci.github import Rejected
from tests.fake import PASS, Reply


def test_unchanged_pages_are_free_and_write_nothing(api, repo, hub, cache):
    for _ in range(200):
        repo.run(repo.open_pull(), "CI", {"a": PASS})

    def read():
        pulls = list(api.pulls("open"))
        runs = api.runs_at(pulls[0].head_sha)
        return pulls, runs, api.jobs(runs[0]), api.changes("main", pulls[0]), list(api.commits("main"))

    first = read()
    before = api.counted, cache.puts
    assert read() == first
    assert (api.counted, cache.puts) == before
    assert api.counted == hub.stats.counted == api.quota.limit - api.quota.remaining


def test_comment_behind_a_full_page_is_seen(api, repo):
    pull = repo.open_pull()
    for _ in range(100):
        pull.comment("contributor", "Hello")
    assert len(api.comments(pull.number)) == 100
    pull.comment("contributor", "One more")
    assert len(api.comments(pull.number)) == 101


def test_damaged_cache_entry_is_fetched_again(api, repo, cache):
    first = api.pull(repo.open_pull().number)
    cache.update({key: (etag, "garbage") for key, (etag, _) in cache.items()})
    assert api.pull(first.number) == first


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"", b'{"number": "x"}', b"[]"])
def test_malformed_reply(api, hub, body):
    hub.fail(Reply(200, body))
    with pytest.raises(Rejected, match=r"not like GitHub's.*GITHUB_API_URL"):
        api.pull(1)


def test_pages_that_link_in_a_circle_end(api, hub):
    hub.fail(Reply(200, b"[]", {"Link": f'<{hub.url}/repos/octo/widgets/pulls>; rel="next"'}), times=9)
    assert list(api.pulls("open")) == []
    assert hub.stats.requests == 3
