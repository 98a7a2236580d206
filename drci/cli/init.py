"""`drci init`: write a config and the workflows into a checkout, or create a GitHub App."""

from pathlib import Path
from typing import Annotated

import typer

from drci.cli.naming import git, which_repo
from drci.cli.options import ConfigOption, RepoOption
from drci.cli.output import emit
from drci.model.errors import DrciError


def init(
    repo: RepoOption = None,
    required_check: Annotated[
        bool, typer.Option("--required-check", help="Set drci up as the check that the branch requires.")
    ] = False,
    app: Annotated[
        bool, typer.Option("--app", help="Write no workflow: create a GitHub App for `drci serve`, in your browser.")
    ] = False,
    port: Annotated[
        int, typer.Option("--port", min=0, max=65535, metavar="PORT", help="For --app's page. Default: a free one.")
    ] = 0,
    config: ConfigOption = None,
) -> None:
    """Write a short config and the workflows for this checkout. Overwrites nothing, and needs no token."""
    if app:
        _create_app(which_repo(repo), config, port, required_check=required_check)
    elif config or port:
        raise DrciError("--config and --port go with --app")
    else:
        _write_files(repo, required_check=required_check)


def _create_app(repo: str, config: Path | None, port: int, *, required_check: bool) -> None:
    from drci.cli.new_app import create_app
    from drci.config import load

    settings = load(config)
    if required_check and not settings.for_repo(repo).check_run.enabled:
        raise DrciError(
            "an App's permissions follow the settings; set check_run.enabled and check_run.conclusive there"
        )
    create_app(settings, repo, port)


def _write_files(repo: str | None, *, required_check: bool) -> None:
    from drci.cli import bench_starter, starter

    if not (top := git("rev-parse", "--show-toplevel")):
        raise DrciError("this folder is not a git checkout; run `drci init` in the repository that drci is to watch")
    root = Path(top).resolve()
    suite, watched = starter.benchmark_suite(root), starter.pull_workflows(root)
    files = starter.files(which_repo(repo), watched, starter.installed_from(), suite, required_check=required_check)
    if suite:
        files[bench_starter.WORKFLOW] = bench_starter.fill_in(files[bench_starter.WORKFLOW], root, suite)
    for name, text in files.items():
        if _create(root, name, text):
            emit(f"Wrote {name}")
        else:
            emit(f"Skipped {name}, which is there already")
    if not suite:
        emit("Found no pytest-benchmark suite, so wrote no benchmark workflow")
    to_do = [*starter.blanks(root), *(starter.gaps_as_required_check(root) if required_check else ())]
    to_do.append(f"Check the set-up: drci doctor --config {starter.CONFIG}")
    to_do.append("Commit the files to the default branch. drci then comments on each pull request.")
    if required_check:
        to_do.append("In the branch's rules, require the check `drci` in place of the test jobs.")
    emit("\nNext, from the top of the checkout:")
    for number, step in enumerate(to_do, 1):
        emit(f"{number}. {step}")


def _create(root: Path, name: str, text: str) -> bool:
    """Writes a new file. Returns False if anything has that name already, even a dangling link."""
    path = root / name
    try:
        if not path.parent.resolve().is_relative_to(root):
            raise DrciError(f"{Path(name).parent} leads out of the checkout; make it a plain folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() or path.exists():
            return False
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise DrciError(f"cannot write {name}: {error.strerror}; check its folder") from None
    return True
