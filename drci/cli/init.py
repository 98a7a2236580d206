"""`drci init`: write a config and the workflows into a checkout."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from drci.cli.naming import git, which_repo
from drci.cli.options import RepoOption
from drci.cli.output import emit
from drci.model.errors import DrciError


def init(repo: RepoOption = None) -> None:
    """Write a short config and the workflows for this checkout. Overwrites nothing, and needs no token."""
    from drci.cli import starter

    if not (top := git("rev-parse", "--show-toplevel")):
        raise DrciError("this folder is not a git checkout; run `drci init` in the repository that drci is to watch")
    root = Path(top).resolve()
    suite = starter.benchmark_suite(root)
    files = starter.files(which_repo(repo), starter.pull_workflows(root), starter.installed_from(), suite)
    to_do: list[str] = []
    for name, text in files.items():
        if _create(root, name, text):
            emit(f"Wrote {name}")
        else:
            emit(f"Skipped {name}, which is there already")
        to_do += _blanks(root, name)
    if not suite:
        emit("Found no pytest-benchmark suite, so wrote no benchmark workflow")
    to_do.append(f"Check the set-up: drci doctor --config {starter.CONFIG}")
    to_do.append("Commit the files to the default branch. drci then comments on each pull request.")
    emit("\nNext, from the top of the checkout:")
    for number, step in enumerate(to_do, 1):
        emit(f"{number}. {step}")


def _create(root: Path, name: str, text: str) -> bool:
    """False if anything has that name, a dangling link included."""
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


def _blanks(root: Path, name: str) -> Iterator[str]:
    """In the file as it is now, which an earlier run may have written."""
    from drci.config.files import read_text

    with suppress(DrciError):
        for number, line in enumerate(read_text(root / name, "the file").splitlines(), 1):
            if (what := line.partition("# FILL IN: ")[2]) and what.isprintable():
                yield f"In {name}, line {number}, fill in {what}."
