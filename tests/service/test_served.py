import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from drci.github import Forbidden
from drci.service.served import Served
from drci.store import RepoStore
from tests.fake import APP_ID, Reply


def test_a_repository_that_becomes_private_is_noticed(repo, start_bot):
    served = Served(bot := start_bot(), [repo.name])
    served.check()
    repo.private = True
    served.update()
    assert served.project(repo.name).repo.private
    assert RepoStore.all(bot.database)[0].repo.private


def test_only_a_repository_that_is_served_and_still_there_is_public(hub, repo, start_bot):
    served = Served(bot := start_bot(), [repo.name])
    served.check()
    own, other = served.project(repo.name).repo, bot.project(hub.repo("octo/gadgets").name).repo
    assert (served.is_public(own), served.is_public(other)) == (True, False)
    hub.fail(Reply(404), path=f"/repos/{repo.name}")
    served.update()
    assert not served.is_public(own)


def be_an_app(monkeypatch):
    key = rsa.generate_private_key(65537, 2048).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    monkeypatch.setenv("DRCI_GITHUB__APP_ID", str(APP_ID))
    monkeypatch.setenv("DRCI_GITHUB__PRIVATE_KEY", key.decode())


def test_an_app_serves_what_it_is_installed_on(hub, repo, start_bot, monkeypatch):
    be_an_app(monkeypatch)
    served = Served(start_bot(), [])
    served.check()
    assert served.names == []
    hub.install("octo")
    served.update()
    assert served.names == [repo.name]


def test_a_spent_quota_does_not_stop_the_start(hub, repo, start_bot):
    hub.leave_quota(0)
    served = Served(start_bot(), ["Octo/Widgets"])
    served.check()
    assert (served.names, served.connected) == ([repo.name], {})


@pytest.mark.parametrize("permission", ["pull_requests", "contents", "actions"])
def test_a_missing_permission_stops_the_start(hub, repo, start_bot, permission):
    hub.withdraw(permission)
    with pytest.raises(Forbidden, match=f"Grant the permission {permission}: read"):
        Served(start_bot(), [repo.name]).check()


@pytest.mark.parametrize("credentials", ["app", "classic token", "other token"])
def test_no_permission_to_comment_stops_the_start(hub, repo, start_bot, monkeypatch, credentials):
    repo.open_pull()
    if credentials == "app":
        be_an_app(monkeypatch)
        hub.install("octo")
    hub.scopes = "read:org, repo" if credentials == "classic token" else None
    Served(start_bot(), [repo.name]).check()
    tried = [call for call in hub.calls if call.startswith("POST /repos")]
    assert tried == [f"POST /repos/{repo.name}/pulls 422"] * (credentials == "other token")
    hub.withdraw("pull_requests", leaving="read")
    hub.scopes = hub.scopes and "read:org"
    with pytest.raises(Forbidden, match=r"Grant the permission pull_requests: write|the scope repo"):
        Served(start_bot(), [repo.name]).check()
