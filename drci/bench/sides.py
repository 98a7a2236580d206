"""Finds the code of the two sides, the suite, and the packages under test."""

import filecmp
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from drci.bench.results import one_line
from drci.model.errors import DrciError

SOURCE_FOLDERS = ("src", "python", "lib")
_SUPPORT_CODE = re.compile(r"tests?|test_.*|.*_test|bench(es|marks?)?|conftest|setup|noxfile|docs?|examples?")


@dataclass(frozen=True, slots=True)
class Side:
    name: str  # "base" or "head"
    folder: Path
    log: Path

    @property
    def roots(self) -> list[Path]:
        """Returns the folders that this side's packages are imported from."""
        nested = (self.folder / name for name in SOURCE_FOLDERS)
        return [*(path for path in nested if path.is_dir() and not is_package(path)), self.folder]


@dataclass(frozen=True, slots=True)
class Suite:
    path: Path
    root: Path  # what the benchmarks' names are relative to

    @property
    def folder(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    @property
    def package(self) -> str:
        """Returns the suite's dotted name, or "" if its folder is no package."""
        folders = takewhile(is_package, (self.folder, *self.folder.parents))
        return ".".join(reversed([folder.name for folder in folders]))


@contextmanager
def checked_out(source: str, spare: Path) -> Iterator[Path]:
    """Yields the folder `source`, or else checks that ref of the current repository out at `spare` for a while."""
    if source and Path(source).is_dir():
        yield Path(source).resolve()
        return
    commit = git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{source}^{{commit}}")
    if commit.returncode:
        raise DrciError(f"{source!r} is neither a folder nor a commit of the repository here; check it, or fetch it")
    try:
        added = git("worktree", "add", "--quiet", "--detach", str(spare), commit.stdout.strip())
        if added.returncode:
            raise DrciError(f"git could not check out {source}: {one_line(added.stderr)}")
        yield spare
    finally:
        git("worktree", "remove", "--force", str(spare))


def find_suite(path: Path, base: Side, head: Side) -> Suite:
    """Finds the suite that both sides run, at `path` from here or else within the head."""
    suite = next((place.resolve() for place in (path, head.folder / path) if place.exists()), None)
    if not suite:
        raise DrciError(f"the suite {path} is neither here nor in the head; name a file or folder of benchmarks")
    roots = (head.folder, base.folder, Path.cwd(), suite.parent)
    return Suite(suite, next(root for root in roots if suite.is_relative_to(root)))


def find_packages(named: Sequence[str], sides: Sequence[Side], suite: Suite) -> list[str]:
    """Returns the packages that each side must import from its own folder: those `named`, or else all there are."""
    roots = [root for side in sides for root in side.roots]
    for name in named:
        if not (name.isidentifier() and any((root / name).is_dir() or name in _modules(root) for root in roots)):
            raise DrciError(f"neither side holds a top-level package {name!r}; check --package")
    if named:
        return list(named)
    helpers = {suite.package} | (set() if suite.folder in roots else _modules(suite.folder))
    names = {name for root in roots for name in _modules(root)} - helpers - sys.stdlib_module_names
    return sorted(name for name in names if not _SUPPORT_CODE.fullmatch(name))


def differs(one: Path, other: Path) -> bool:
    """Says whether two files' contents differ, or only one of them exists."""
    if one.is_file() and other.is_file():
        return not filecmp.cmp(one, other, shallow=False)
    return one.is_file() or other.is_file()


def _modules(folder: Path) -> set[str]:
    paths = (path for path in folder.iterdir() if path.suffix in (".py", ".so") or is_package(path))
    return {name for path in paths if (name := path.name.partition(".")[0]).isidentifier()}


def is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


def git(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = ["git", "-c", "core.hooksPath=/dev/null", *arguments]
    return subprocess.run(command, capture_output=True, text=True, errors="surrogateescape", check=False)
