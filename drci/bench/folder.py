"""Reads result files from disk."""

from pathlib import Path

from drci.bench.compare import typical_times
from drci.bench.results import MAX_FILE_BYTES, Results, parse
from drci.model.errors import DrciError


def read_runs(path: Path) -> list[Results]:
    """Read one file, or a folder's JSON files in the order of their names."""
    try:
        files = sorted(path.glob("[!.]*.[jJ][sS][oO][nN]")) if path.is_dir() else [path]
        if not files:
            raise DrciError(f"{path} holds no .json file; name one side's folder, such as OUT/base, or a file")
        return [_read(file) for file in files]
    except OSError as error:
        raise DrciError(f"cannot read {error.filename or path}: {error.strerror}") from None


def read_history(path: Path) -> dict[str, list[float]]:
    """Reads each benchmark's times from a folder of trunk results, whose names sort from the oldest to the newest."""
    history: dict[str, list[float]] = {}
    for run in read_runs(path):
        for name, time in typical_times([run]).items():
            history.setdefault(name, []).append(time)
    return history


def _read(path: Path) -> Results:
    with path.open("rb") as file:
        return parse(file.read(MAX_FILE_BYTES + 1), str(path))
