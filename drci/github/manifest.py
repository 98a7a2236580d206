"""The last step in creating a GitHub App from a manifest, which takes no credentials."""

import time
from contextlib import closing
from urllib.parse import quote

import httpx

from drci.github import payloads
from drci.github.errors import Uncertain, quoted
from drci.github.session import parse
from drci.github.wire import Wire

BY_HAND = "If GitHub lists the App, generate a private key on its settings page; if not, run `drci init --app` again."


def convert(api_url: str, code: str) -> payloads.NewApp:
    """Exchanges the code from GitHub's redirect for the App's id, key and secret. No error quotes the code."""
    with closing(Wire(api_url, 1, time.sleep)) as wire:
        url = httpx.URL(f"{wire.api_url}/app-manifests/{quote(code, safe='')}/conversions")
        for _ in wire.attempts():
            try:
                reply = wire.send("POST", url, {}, None)
            except httpx.RequestError as error:
                why = type(error).__name__
                continue
            if reply.is_success:
                return parse(payloads.NewApp, reply)
            why = quoted(reply)
            if not reply.is_server_error:
                break
    raise Uncertain(f"GitHub did not hand over the App's key ({why}). {BY_HAND}")
