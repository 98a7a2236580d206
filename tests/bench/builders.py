"""Valid benchmark results, for tests to change."""

import io
import json
import zipfile
from statistics import fmean, median

from drci.bench.results import parse


def entry(name, times):
    stats = {"min": min(times), "median": median(times), "mean": fmean(times), "max": max(times), "data": list(times)}
    return {"name": name, "fullname": name, "stats": stats}


def result_file(times, **fields):
    """A pytest-benchmark file. `times` maps a name to its rounds, or to the time that all its rounds take."""
    entries = [entry(name, [time] * 3 if isinstance(time, float) else time) for name, time in times.items()]
    return json.dumps({"benchmarks": entries} | fields, indent=2).encode()


def results(times, **fields):
    return parse(result_file(times, **fields), "run.json")


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()
