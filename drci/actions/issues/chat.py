"""Posts a line to a Slack-style incoming webhook. Its address is a secret, and it is sent no token."""

import logging
from html import escape

import httpx
from pydantic import SecretStr

TIMEOUT = 10  # seconds

log = logging.getLogger(__name__)


def tell(webhook: SecretStr, news: str, title: str, url: str) -> None:
    """Sends one message. If that fails it is logged, and not sent again. The title is a stranger's text."""
    inert = escape(title, quote=False).replace("`", "'").replace("@", "@\N{ZERO WIDTH SPACE}")
    try:
        with httpx.stream(
            "POST", webhook.get_secret_value(), json={"text": f"{news}: `{inert}` {url}"}, timeout=TIMEOUT
        ) as reply:
            problem = None if reply.is_success else f"it answered {reply.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        problem = type(error).__name__
    if problem:
        log.warning("the webhook of issues.webhook_url did not take a message: %s", problem)
