from dataclasses import replace

import pytest

from drci.store import RepoStore
from drci.web import login
from tests.render.builders import report
from tests.web.sites import store_reports

PASSWORD = "sésame: open"
PAGES = ("", "/pull/12", "/trunk", "/flaky", "/benchmarks")
PRIVATE = replace(report().repo, private=True)


@pytest.fixture
def site(visit, database):
    store_reports(database, report(repo=PRIVATE))
    return visit(database, service={"password": PASSWORD})


@pytest.mark.parametrize(("password", "status"), [(PASSWORD, 401), (None, 404), ("", 404)])
def test_a_private_repository_looks_like_none_at_all(visit, database, password, status):
    store_reports(database, report(repo=PRIVATE))
    site = visit(database, service={"password": password})
    for prefix in ("", "/api"):
        assert "widgets" not in site.get(prefix or "/").text
        for path in (*PAGES, "/pull/99", "?page=9", "/benchmarks/history"):
            hidden, missing = (site.get(f"{prefix}/acme/{name}{path}") for name in ("widgets", "nothing"))
            del hidden.headers["Date"], missing.headers["Date"]
            assert (hidden.status_code, hidden.text, hidden.headers) == (status, missing.text, missing.headers)
    assert site.get("/acme/widgets", auth=("", "")).status_code == status


def test_the_password_opens_it_under_any_user_name(site):
    site.auth = ("anyone", PASSWORD)
    assert {site.get(f"{prefix}/acme/widgets{path}").status_code for prefix in ("", "/api") for path in PAGES} == {200}
    assert "acme/widgets" in site.get("/login").text
    assert site.get("/acme/nothing").status_code == 404


def test_the_login_page_makes_a_browser_ask(site):
    assert 'href="./login"' in site.get("/").text
    assert site.get("/login").headers["WWW-Authenticate"].startswith("Basic ")


@pytest.mark.parametrize("header", [b"Basic", b"Basic a", b"Basic \xff\xfe", b"Bearer abc", b"Basic Og=="])
def test_malformed_credentials_are_refused(site, header):
    assert site.get("/acme/widgets", headers={b"Authorization": header}).status_code == 401


def test_a_public_repository_needs_no_login_until_it_turns_private(site, database):
    RepoStore(database, report().repo).register()
    assert site.get("/acme/widgets").status_code == 200
    RepoStore(database, PRIVATE).register()
    assert site.get("/acme/widgets").status_code == 401


def test_a_stored_public_flag_that_nobody_vouches_for_needs_the_login(visit, database):
    own = replace(report().repo, id=2, name="acme/gadgets")
    for repo in (report().repo, own):
        RepoStore(database, repo).register()
    site = visit(database, lambda repo: repo == own, service={"password": PASSWORD})
    assert [each["repo"] for each in site.get("/api").json()["repos"]] == [own.name]
    assert {site.get(f"{prefix}/acme/widgets{path}").status_code for prefix in ("", "/api") for path in PAGES} == {401}
    assert site.get("/acme/widgets", auth=("", PASSWORD)).status_code == 200


def test_a_name_belongs_to_the_newest_repository_that_had_it(site, database):
    RepoStore(database, report().repo).register()
    RepoStore(database, replace(PRIVATE, id=2)).register()
    assert site.get("/acme/widgets").status_code == 401


def test_after_ten_wrong_passwords_even_the_right_one_waits(site):
    for guess in range(login.GUESSES_EACH):
        site.get("/", auth=("", str(guess)))
    answer = site.get("/acme/widgets", auth=("", PASSWORD))
    assert (answer.status_code, answer.headers["Retry-After"]) == (429, "60")


def test_guesses_count_for_each_address_and_in_all_and_expire():
    now = 0
    guesses = login.Guesses(lambda: now)
    for _ in range(login.GUESSES_EACH):
        guesses.accepts("a", b"wrong", b"right")
    assert [guesses.accepts(address, b"right", b"right") for address in "ab"] == [False, True]
    for address in range(login.GUESSES_IN_ALL):
        guesses.accepts(str(address), b"wrong", b"right")
    assert not guesses.accepts("b", b"right", b"right")
    now += login.PERIOD
    assert guesses.accepts("a", b"right", b"right")
