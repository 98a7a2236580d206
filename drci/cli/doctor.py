"""`drci doctor`: check the set-up, and say how to mend it."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from drci.cli.naming import git, which_repo
from drci.cli.options import ConfigOption, JsonOption, ReposOption
from drci.cli.output import emit
from drci.model.errors import DrciError

if TYPE_CHECKING:
    from drci.config import Settings
    from drci.doctor import Diagnosis


def doctor(repos: ReposOption = None, as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Check the set-up, and say how to mend it.

    Covers the config, workflows, database, token, permissions, quota and branch rules.
    Leaves nothing on GitHub. Exits with 1 if any check failed.
    """
    from drci.render.words import printable

    failed, heading = False, None
    for check in _checks(config, [which_repo(repo) for repo in repos or ()]):
        failed |= check.result == "failed"
        if as_json:
            emit(json.dumps(asdict(check)))
            continue
        if check.repo != heading:
            emit(f"\n{(heading := check.repo)}")
        emit(printable(f"{check.result.upper():8}{check.name:22}{check.detail}"))
    raise typer.Exit(int(failed))


def _checks(config: Path | None, names: Sequence[str]) -> Iterator["Diagnosis"]:
    from drci.cli.starter import POLL
    from drci.config import load
    from drci.doctor import Diagnosis, Result, check, examine, read_named_files

    settings = None
    try:
        settings = load(config)
        read_named_files(settings)
        source = config or os.environ.get("DRCI_CONFIG")
        yield Diagnosis("config", Result.OK, f"{source} is valid" if source else "defaults; name a file with --config")
    except DrciError as error:
        yield Diagnosis("config", Result.FAILED, str(error))
    if (top := git("rev-parse", "--show-toplevel")) and (Path(top) / POLL).is_file():
        yield check("workflow files", partial(_workflow_files, Path(top), settings))
    if settings := settings or _environment_alone():
        yield from examine(settings, names or list(settings.repositories) or _checkout())
    else:
        yield Diagnosis("token", Result.UNKNOWN, "not checked until the settings are mended, as they may name its host")


def _workflow_files(root: Path, settings: "Settings | None") -> str:
    from drci.cli import starter

    to_do = list(starter.blanks(root))
    if settings and settings.for_repo(*_checkout()).check_run.decides:
        to_do += starter.gaps_as_required_check(root)
    if to_do:
        raise DrciError(" ".join(to_do))
    return "nothing is left to fill in"


def _environment_alone() -> "Settings | None":
    """The settings without the broken file, if they name GitHub's address. The token may be meant for another host."""
    from drci.config import load

    with suppress(DrciError):
        settings = load(Path(os.devnull))
        if "api_url" in settings.github.model_fields_set:
            return settings
    return None


def _checkout() -> list[str]:
    with suppress(DrciError):
        return [which_repo(None)]
    return []
