"""One repository: its API, its store and its settings, side by side."""

import contextvars
import hashlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import TypeVar

from drci import __version__, logs
from drci.config import Settings
from drci.config.files import read_text
from drci.config.policy import policy
from drci.config.settings import RepoSettings
from drci.github import RepoApi
from drci.model.ci import Run
from drci.model.errors import DrciError
from drci.render.comment import CommentStyle, Link, check_template
from drci.store import Database, RepoStore

T = TypeVar("T")
R = TypeVar("R")


class Stopped(Exception):
    """Work was told to stop. What it had done is stored."""


@dataclass(frozen=True)
class Context:
    """The caller's clock, where progress is reported, and the signal to stop."""

    clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    progress: Callable[[str], None] = lambda text: None
    stop: threading.Event = field(default_factory=threading.Event)


class Project:
    def __init__(self, api: RepoApi, database: Database, settings: Settings, context: Context) -> None:
        self.api, self.repo, self.settings, self.context = api, api.repo, settings, context
        self.store = RepoStore(database, api.repo)
        self.rules = settings.logs.user_rules
        self.parser = logs.version(self.rules)
        configured = policy(settings.triage)
        self.policy = replace(configured, ignore=(*configured.ignore, settings.check_run.name))
        self.style = comment_style(settings)
        own = settings.model_dump_json(include=set(RepoSettings.model_fields))
        self.settings_digest = digest(__version__, own, self.parser, self.policy, self.style)
        self.synced_at: dict[str, datetime] = {}  # when this process last read each branch, or other KIND:SUBJECT
        self.store.register()

    @property
    def default_trunk(self) -> str:
        return self.settings.history.branch or self.repo.default_branch

    @property
    def saves_quota(self) -> bool:
        """Tells whether sweeps ask GitHub less often. By default they do if webhooks are on and the token changes.

        A new token voids the ETags, so every request for something unchanged is counted again.
        """
        if self.settings.sweep.thrifty is None:
            return self.api.renews_token and bool(self.settings.github.webhook_secret)
        return self.settings.sweep.thrifty

    def now(self) -> datetime:
        return self.context.clock()

    def is_benchmark(self, run: Run) -> bool:
        """Tells whether drci dispatched the run. GitHub files it under the trunk's tip, which it does not test."""
        is_ours = PurePosixPath(run.workflow).name == PurePosixPath(self.settings.bench.workflow).name
        return is_ours and run.event == "workflow_dispatch"

    def is_synced(self, what: str, since: datetime) -> bool:
        return what in self.synced_at and self.synced_at[what] >= since

    def checkpoint(self) -> None:
        """Raises `Stopped` if the caller has asked for a stop."""
        if self.context.stop.is_set():
            raise Stopped

    def each(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Works on a few items at a time, in the caller's context. The first error drops what has not begun."""
        context = contextvars.copy_context()

        def guarded(item: T) -> R:
            self.checkpoint()
            return context.copy().run(work, item)

        if len(items) < 2:
            return list(map(guarded, items))
        with ThreadPoolExecutor(self.settings.github.concurrency) as pool:
            return list(pool.map(guarded, items))


def comment_style(settings: Settings) -> CommentStyle:
    options, template = settings.comment, None
    if options.template:
        template = read_text(options.template, "the comment template")
        try:
            check_template(template)
        except DrciError as error:
            raise DrciError(f"{options.template}: {error}") from None
    return CommentStyle(
        template=template,
        links=tuple(Link(link.title, link.url) for link in options.links),
        note=options.note,
        rebase_branch=options.rebase_branch,
        interval_minutes=settings.sweep.interval_minutes,
        dashboard_url=settings.service.public_url,
    )


def digest(*values: object) -> str:
    """Returns a short hash of frozen values, which is the same for equal values in every process."""
    return hashlib.sha256(repr(_plain(values)).encode()).hexdigest()[:24]


def _plain(value: object) -> object:
    """Replaces what has several spellings: a time has one for each class of time zone, and a set one for each order."""
    if isinstance(value, tuple | list):
        return tuple(map(_plain, value))
    if isinstance(value, datetime):
        return value.timestamp()
    if isinstance(value, frozenset | set):
        return sorted(map(_plain, value), key=repr)
    if isinstance(value, dict):
        return _plain(list(value.items()))
    if names := getattr(value, "__dataclass_fields__", None):
        return [_plain(getattr(value, name)) for name in names]
    return value
