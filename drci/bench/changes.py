"""Finds what differs between the two sides' folders."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from drci.bench.edits import Edit, compare_sources
from drci.bench.sides import Side, differs, git, is_package

HARMLESS_SUFFIXES = {".md", ".rst", ".ipynb", ".pyi", ".pyc"}
DOCS_FOLDERS = {"doc", "docs"}


@dataclass(frozen=True, slots=True)
class Changes:
    """Holds the differences that could change a benchmark's time."""

    edits: Mapping[tuple[str, ...], Edit]  # of Python files, by their real paths on the base and the head
    other_files: bool  # compiled code, data or the build differs, and no trace shows which benchmarks use those

    def __bool__(self) -> bool:
        return bool(self.edits) or self.other_files


def find_changes(base: Side, head: Side, out: Path) -> Changes:
    """Call this before the sides are built, since two builds of the same sources may differ."""
    edits, other_files, out = {}, False, out.resolve()
    for name in {*_files(base.folder), *_files(head.folder)}:
        old, new = paths = base.folder / name, head.folder / name
        if _is_harmless(name) or any(path.is_relative_to(out) for path in paths) or not differs(old, new):
            continue
        if name.suffix == ".py" and name != Path("setup.py"):
            edit = compare_sources(*(path.read_bytes() if path.is_file() else b"" for path in paths))
            if edit != Edit():
                edits[tuple(map(os.path.realpath, paths))] = edit
        elif (old.is_file() and new.is_file()) or _is_in_package(name, base) or _is_in_package(name, head):
            other_files = True  # elsewhere, a file on one side only is a stray, or comes with an edit that uses it
    return Changes(edits, other_files)


def _files(folder: Path) -> Iterator[Path]:
    """Yields paths from the folder. In a git checkout, it leaves out what git ignores."""
    arguments = ("-C", str(folder), "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if (folder / ".git").exists() and not (listing := git(*arguments)).returncode:
        for name in map(Path, filter(None, listing.stdout.split("\0"))):
            is_submodule = (folder / name).is_dir() and not (folder / name).is_symlink()
            yield from (name / inner for inner in _files(folder / name)) if is_submodule else (name,)
        return
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__pycache__"]
        yield from (Path(parent, file).relative_to(folder) for file in files)


def _is_harmless(name: Path) -> bool:
    hidden = any(part.startswith(".") for part in name.parts)
    return hidden or name.suffix in HARMLESS_SUFFIXES or name.parts[0] in DOCS_FOLDERS


def _is_in_package(name: Path, side: Side) -> bool:
    return any(is_package(side.folder / parent) for parent in name.parents)
