from datetime import timedelta

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from drci.github import App, Forbidden, NotFound, RateLimited, Rejected, Token, Unauthorized
from tests.fake import APP_ID, APP_LOGIN, json_reply


@pytest.fixture(scope="module")
def key():
    return rsa.generate_private_key(65537, 2048)


@pytest.fixture(scope="module")
def app(key):
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return App(APP_ID, key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode())


def minted(hub):
    return sum(call.endswith("access_tokens 201") for call in hub.calls)


@pytest.mark.parametrize("hub", [{}, {"enterprise": True}], indirect=True)
def test_login_is_what_comments_show(connect, repo, hub, app):
    hub.install("octo")
    hub.access.tokens["unprefixed"] = hub.access.tokens[hub.workflow_token()]
    logins = {
        Token(f" {hub.token}\r\n"): hub.login,
        Token(hub.workflow_token()): "github-actions[bot]",
        Token("unprefixed"): "github-actions[bot]",
        app: APP_LOGIN,
    }
    for credentials, login in logins.items():
        api = connect(credentials).repository(repo.name)
        assert api.login() == api.create_comment(repo.open_pull().number, "Hello").author == login
        before = hub.stats.requests
        assert (api.login(), hub.stats.requests) == (login, before)
        assert (api.quota is None) == hub.enterprise


@pytest.mark.parametrize("token", ["", "ghp_secret", "ghp_secret\nmore", "ghp_secreté"])
def test_bad_token(connect, repo, token):
    with pytest.raises(Unauthorized, match="GITHUB_TOKEN") as caught:
        connect(Token(token)).repository(repo.name)
    assert "secret" not in str(caught.value) + repr(Token(token))


def test_servers_words_stay_one_harmless_line(api, hub):
    errors = [{"message": "\x1b[2Jtoo\nlong"}, "and more"]
    hub.fail(json_reply({"message": f"Bearer {hub.token}", "errors": errors}, 422))
    with pytest.raises(Rejected, match="too long: and more") as caught:
        api.pull(1)
    assert str(caught.value).isprintable()
    assert hub.token not in str(caught.value)


@pytest.mark.parametrize("name", ["octo/nope", "octo/secret", "widgets", "octo/..", "octo/widgets/pulls", "a/b?c"])
def test_unknown_repository(connect, hub, name):
    hub.repo("octo/secret", private=True)
    with pytest.raises(NotFound, match=r"was not found|OWNER/NAME"):
        connect(Token(hub.user_token("outsider"))).repository(name)


def test_missing_permission_is_named(api, repo, hub):
    hub.withdraw("pull_requests", leaving="read")
    with pytest.raises(Forbidden, match="pull_requests: write"):
        api.create_comment(repo.open_pull().number, "Hello")
    hub.fail(json_reply({"message": "Resource not accessible by integration"}, 403))
    with pytest.raises(Forbidden, match="checks: read"):
        api.checks(repo.tip.sha, [])


def test_jwt_is_signed_and_the_key_hidden(app, key):
    token, _ = app.grant(1000)
    claims = jwt.decode(token, key.public_key(), ["RS256"], options={"verify_exp": False})
    assert claims == {"iss": APP_ID, "iat": 940, "exp": 1540}
    assert "PRIVATE" not in repr(app)


def test_key_as_pasted_into_a_variable(app):
    for saved in (app.private_key.replace("\n", "\r\n"), app.private_key.replace("\n", "\\n")):
        assert App(APP_ID, saved).grant(1000) == app.grant(1000)


def test_bad_app(connect, repo, app):
    with pytest.raises(Unauthorized, match="private key cannot be read"):
        connect(App(APP_ID, "secret")).repository(repo.name)
    with pytest.raises(Unauthorized, match="App's id"):
        connect(App("1", app.private_key)).repository(repo.name)
    with pytest.raises(NotFound, match="not installed on octo/widgets"):
        connect(app).repository(repo.name)


def test_installation_token_is_renewed_in_time_and_once_when_refused(connect, repo, hub, app):
    hub.install("octo")
    api = connect(app).repository(repo.name)
    for minutes, tokens in ((50, 1), (8, 2)):
        hub.advance(timedelta(minutes=minutes))
        api.runs_at("a")
        assert minted(hub) == tokens
    assert not any(call.endswith("401") for call in hub.calls)
    hub.revoke_tokens()
    api.create_comment(repo.open_pull().number, "Hello")
    assert (minted(hub), len(repo.comments)) == (3, 1)
    hub.fail(json_reply({"message": "Bad credentials"}, 401), times=9, method="GET")
    with pytest.raises(Unauthorized):
        api.runs_at("a")
    assert minted(hub) == 4


def test_uninstalled_app_is_not_a_missing_pull(connect, repo, hub, app):
    hub.install("octo")
    api = connect(app).repository(repo.name)
    hub.access.installations.clear()
    hub.revoke_tokens()
    with pytest.raises(Unauthorized, match="uninstalled"):
        api.pull(repo.open_pull().number)


def test_each_installation_has_its_own_token_and_quota(connect, hub, app):
    names = [hub.repo(name, private=True).name for name in ("a/one", "a/two", "b/one")]
    hub.repo("c/one")
    hub.install("a")
    hub.install("b")
    github = connect(app)
    assert github.installed_repositories() == names
    first, sibling, other = map(github.repository, names)
    hub.leave_quota(1)
    first.runs_at("a")
    with pytest.raises(RateLimited):
        sibling.runs_at("a")
    assert (other.runs_at("a"), minted(hub)) == ([], 2)
