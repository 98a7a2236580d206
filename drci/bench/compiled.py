"""Checks that each side's compiled modules were built from that side's sources."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from drci.bench.sides import Side, differs

SOURCE_SUFFIXES = {".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hpp", ".pyx", ".pxd", ".rs"}
ADVICE = "Build each side in place with --setup."


def warnings(sides: Sequence[Side], loaded: Sequence[Mapping[str, str]]) -> list[str]:
    """`loaded` has, for each side, the real path of each compiled module that it imported from the project."""
    foreign = [
        f"The {side.name}'s compiled module {name} came from {file}, outside its folder. {ADVICE}"
        for side, modules in zip(sides, loaded, strict=True)
        for name, file in modules.items()
        if not Path(file).is_relative_to(side.folder)
    ]
    base, head = loaded
    if foreign or not head or any(name not in base or differs(Path(base[name]), Path(head[name])) for name in head):
        return foreign
    if source := _edited_source(*sides):
        return [f"Both sides loaded the same build of {', '.join(head)}, although {source} differs. {ADVICE}"]
    return []


def _edited_source(base: Side, head: Side) -> Path | None:
    sources = (path.relative_to(head.folder) for path in head.folder.rglob("*") if path.suffix in SOURCE_SUFFIXES)
    on_both = (path for path in sources if (base.folder / path).is_file())
    return next((path for path in on_both if differs(base.folder / path, head.folder / path)), None)
