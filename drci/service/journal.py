"""The service's log: one JSON object a line on standard error, with no secret in it."""

import json
import logging
import re
from collections.abc import Iterable
from datetime import UTC, datetime

from pydantic import SecretStr

from drci.config import Settings

HIDDEN = "***"
SECRET_SHAPES = (
    r"\b(?:gh[oprsu]|github_pat)_[\w.-]+",  # GitHub's tokens
    r"\beyJ[\w-]+\.[\w-]+\.[\w-]+",  # an App's JWT
    r"(?<=://)[^\s/@]+(?=@)",  # the user and password in a URL
    r"(?<=\?)[\w-]+=\S+",  # a URL's query, which may sign it
)
FIELDS = ("task", "repository", "subject", "status", "wrote", "pulls", "queued", "seconds", "url", "worker")


class JsonFormatter(logging.Formatter):
    def __init__(self, secrets: Iterable[SecretStr | None]) -> None:
        super().__init__()
        known = [re.escape(secret.get_secret_value()) for secret in secrets if secret]
        self._secret = re.compile("|".join([*known, *SECRET_SHAPES]))

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": self._secret.sub(HIDDEN, record.getMessage()),
            **{name: getattr(record, name) for name in FIELDS if getattr(record, name, "") != ""},
        }
        if record.exc_info:
            line["traceback"] = self._secret.sub(HIDDEN, self.formatException(record.exc_info))
        return json.dumps(line, default=str)


def start(settings: Settings) -> None:
    """Sets up logging. Libraries log only warnings and errors, since at lower levels they print URLs."""
    github, handler = settings.github, logging.StreamHandler()
    secrets = github.token, github.private_key, github.webhook_secret, settings.service.password, settings.database_url
    webhooks = (scope.issues.webhook_url for scope in (settings, *settings.repositories.values()))
    handler.setFormatter(JsonFormatter((*secrets, *webhooks)))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("drci").setLevel(settings.service.log_level.upper())
    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # it warns of each tick that a slow job skips


def mute_engine() -> None:
    """Keeps DBOS from adding a log handler of its own. Its lines go through drci's handler after `start`."""
    logging.getLogger("dbos").addHandler(logging.NullHandler())
