"""Sorts the benchmarks by whether they run code that changed. Pure."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from drci.bench.changes import Changes

IMPORTED = 0  # in a trace, this line stands for the import of the file


@dataclass(frozen=True, slots=True)
class Trace:
    """Records what ran on one side, during the suite's import or one benchmark."""

    lines: Mapping[str, Collection[int]]  # the first line of each function that ran, by its file's real path
    names: Collection[str]  # every name in those functions' code, including the branches that were not taken
    complete: bool  # false if something else, such as a coverage tool, took over the tracing
    other_processes: bool  # it started or spoke to another process, whose code is not traced


@dataclass(frozen=True, slots=True)
class Selection:
    """Names the benchmarks about which the traces are clear. The others may or may not be affected by the changes."""

    affected: frozenset[str] = frozenset()
    unaffected: frozenset[str] = frozenset()

    def in_order(self, names: Iterable[str]) -> list[str]:
        return sorted(names, key=lambda name: (name not in self.affected, name in self.unaffected))


def select(changes: Changes, imports: Sequence[Trace], benchmarks: Mapping[str, Sequence[Trace]]) -> Selection:
    """Each sequence holds the base's trace and then the head's. `benchmarks` lacks those that failed on a side."""
    edited_run = {name: _edited_functions_run(changes, traces) for name, traces in benchmarks.items()}
    affected = frozenset(name for name, functions in edited_run.items() if functions)
    if _may_affect_all(changes, imports, benchmarks.values()):
        return Selection(affected)
    suspects = _suspect_names(changes, set().union(*edited_run.values()))
    clear = (
        name
        for name, traces in benchmarks.items()
        if all(trace.complete and not trace.other_processes and suspects.isdisjoint(trace.names) for trace in traces)
    )
    return Selection(affected, frozenset(clear) - affected)


def _edited_functions_run(changes: Changes, traces: Sequence[Trace]) -> set[str]:
    return {
        function.name
        for paths, edit in changes.edits.items()
        for path, functions, trace in zip(paths, edit.functions, traces, strict=True)
        for function in functions
        if any(line in function.lines for line in trace.lines.get(path, ()))
    }


def _may_affect_all(changes: Changes, imports: Sequence[Trace], benchmarks: Iterable[Sequence[Trace]]) -> bool:
    """Says whether a change may have an effect that outlasts the code which made it, as a constant's value does."""
    if changes.other_files or _edited_functions_run(changes, imports) or not all(trace.complete for trace in imports):
        return True
    return any(
        IMPORTED in trace.lines.get(path, ())
        for traces in (imports, *benchmarks)
        for paths, edit in changes.edits.items()
        if edit.beyond_functions
        for path, trace in zip(paths, traces, strict=True)
    )


def _suspect_names(changes: Changes, seen_running: Collection[str]) -> set[str]:
    """Returns the edited functions that a benchmark may call although its trace lacks them, by their bare names.

    A call may come only now and then, or be answered from a cache. Methods share names such as `get` with many
    others, so a method is suspected only if no trace shows who calls it.
    """
    edited = {function.name for edit in changes.edits.values() for side in edit.functions for function in side}
    names = {name.rpartition(".")[2] for name in edited if "." not in name or name not in seen_running}
    return {name for name in names if not name.endswith("__")}
