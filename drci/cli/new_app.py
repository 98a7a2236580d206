"""`drci init --app`: create a GitHub App from a manifest, in the user's browser, and save its credentials."""

import json
import os
import re
import secrets
import shlex
import webbrowser
from html import escape
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import mkdtemp
from typing import Any

from platformdirs import user_config_path
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from drci.cli.output import emit
from drci.config import Settings
from drci.config.settings import needed_writes
from drci.github.manifest import convert
from drci.github.payloads import NewApp
from drci.model.errors import DrciError
from drci.web.server import listen, serving

PATIENCE = 3600  # seconds; GitHub's code lasts as long
LONGEST_NAME = 34  # GitHub's limit
READS = ("actions", "checks", "contents", "metadata", "statuses")
EVENTS = ("check_run", "issue_comment", "issues", "pull_request", "push", "status", "workflow_job", "workflow_run")
PAGE = """\
<!doctype html><html lang="en"><meta charset="utf-8"><title>Create drci's GitHub App</title>
<h1>Create drci's GitHub App</h1>
<p>Choose the account that owns {repo}. GitHub then shows the App for you to confirm.</p>
<form method="post"><input type="hidden" name="manifest" value="{manifest}">
<button formaction="{web}/organizations/{owner}/settings/apps/new?state={state}">The organisation {owner}</button>
<button formaction="{web}/settings/apps/new?state={state}">My own account</button></form>
<p>It asks for: {permissions}.</p>
"""


def create_app(settings: Settings, repo: str, port: int) -> None:
    folder, web = _new_folder(), _web_url(settings.github.api_url)  # first, so that a key never has nowhere to go
    try:
        app = convert(settings.github.api_url, _code_from_browser(settings, repo, web, port))
    except BaseException:
        folder.rmdir()
        raise
    variables = _save(app, folder)
    emit(f"Created the App {app.slug}. Its key and secret are in {folder}, which only you can read.\n\nNext:")
    emit(f"1. Install it on {repo}: {app.html_url}/installations/new")
    emit(f"2. Load its credentials: set -a; . {variables}; set +a")
    emit(f"3. Check the set-up, and start: drci doctor --repo {repo} && drci serve")
    if not settings.service.public_url:
        emit("It has no webhook, since service.public_url is not set. drci finds all news by its sweeps.")


def manifest(settings: Settings, repo: str, web: str, redirect_url: str) -> dict[str, Any]:
    """Issues may always be written, since that is where commands get their reactions and quarantines are kept."""
    every = [settings.for_repo(name) for name in (repo, *settings.repositories)]
    writes = {"issues", *(permission for own in every for permission in needed_writes(own))}
    address = settings.service.public_url
    webhook = {"hook_attributes": {"url": f"{address}/webhook"}, "default_events": EVENTS} if address else {}
    return {
        "name": f"drci-{repo.partition('/')[0]}"[:LONGEST_NAME],
        "description": "Tells the author of a pull request which CI failures are theirs.",
        "url": address or f"{web}/{repo}",
        "redirect_url": redirect_url,
        "public": False,
        "default_permissions": dict.fromkeys(READS, "read") | dict.fromkeys(sorted(writes), "write"),
        **webhook,
    }


def _code_from_browser(settings: Settings, repo: str, web: str, port: int) -> str:
    """Serves the form on loopback until GitHub redirects back. Both addresses hold this run's own secret."""
    state, codes = secrets.token_urlsafe(), SimpleQueue[str]()

    def form(request: Request) -> Response:
        wanted = manifest(settings, repo, web, f"{home}/created")
        permissions = ", ".join(f"{name}: {level}" for name, level in wanted["default_permissions"].items())
        values = {"repo": repo, "owner": repo.partition("/")[0], "web": web, "state": state}
        values |= {"manifest": json.dumps(wanted), "permissions": permissions}
        return HTMLResponse(PAGE.format_map({key: escape(value) for key, value in values.items()}))

    def created(request: Request) -> Response:
        query = request.query_params
        if not (secrets.compare_digest(query.get("state", "").encode(), state.encode()) and query.get("code")):
            return PlainTextResponse("This is not the answer to the request that drci made.", 400)
        codes.put(query["code"])
        return PlainTextResponse("GitHub has created the App. Go back to the terminal for the next steps.")

    with serving([Route("/created", created), Route(f"/{state}", form)], listen("127.0.0.1", port)) as home:
        emit(f"Open this page in a browser that is signed in to GitHub: {home}/{state}")
        webbrowser.open(f"{home}/{state}")
        try:
            return codes.get(timeout=PATIENCE)
        except Empty:
            raise DrciError("no App was created within an hour; run `drci init --app` again") from None


def _web_url(api_url: str) -> str:
    return re.sub(r"(?<=//)api\.|/api/v3$", "", api_url)


def _new_folder() -> Path:
    """A folder outside the checkout that only its owner can enter."""
    parent = user_config_path("drci")
    try:
        parent.mkdir(parents=True, exist_ok=True)
        return Path(mkdtemp(prefix="app-", dir=parent))
    except OSError as error:
        raise DrciError(f"cannot make a folder in {parent} for the App's key: {error.strerror}") from None


def _save(app: NewApp, folder: Path) -> str:
    """Writes the key, and a file of variables for a shell or systemd. Returns that file's path, quoted for a shell."""
    key, variables = folder / "private-key.pem", folder / "environment"
    values = {"APP_ID": str(app.id), "PRIVATE_KEY_FILE": str(key), "WEBHOOK_SECRET": app.webhook_secret}
    lines = "".join(f"DRCI_GITHUB__{name}={shlex.quote(value)}\n" for name, value in values.items() if value)
    for path, text in ((key, app.pem), (variables, lines)):
        with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(text)
    return shlex.quote(str(variables))
