"""The pages about the trunk's benchmarks."""

from dataclasses import asdict
from itertools import groupby

from starlette.exceptions import HTTPException

from drci.history.slowdowns import chained, slowdowns
from drci.render.data import slowdown_json
from drci.store import benchmarks
from drci.web.charts import line_chart
from drci.web.page import Page, Scope

BENCHMARKS, TIMINGS = 300, 100  # on one page


def benchmark_list(scope: Scope) -> Page:
    names = benchmarks.names(scope.store)
    paging = scope.paging(len(names), BENCHMARKS)
    listed = names[paging.part]
    files = groupby(listed, lambda pair: (pair[0], pair[1].partition("::")[0]))
    lasting = [slowdown for slowdown in reversed(slowdowns(scope.store, scope.settings)) if not slowdown.gone]
    return Page(
        "benchmarks",
        {"files": {key: [name for _, name in group] for key, group in files}, "slowdowns": lasting, "paging": paging},
        lambda: {
            **paging.json,
            "benchmarks": [{"device": device, "name": name} for device, name in listed],
            "slowdowns": list(map(slowdown_json, lasting)),
        },
    )


def benchmark(scope: Scope) -> Page:
    query = scope.request.query_params
    device, name = query.get("device", "cpu").lower(), query.get("name", "")
    timings = benchmarks.history(scope.store, device, name)[::-1] if f"{device}{name}".isprintable() else []
    if not timings:
        raise HTTPException(404, "That benchmark has not been timed on the trunk. Choose one under Benchmarks.")
    paging = scope.paging(len(timings), TIMINGS)
    known = slowdowns(scope.store, scope.settings)
    own = [slowdown for slowdown in known if (slowdown.device, slowdown.benchmark) == (device, name)]
    shown = chained(scope.store, device, name, timings[paging.part][::-1], own)
    return Page(
        "benchmark",
        {"device": device, "name": name, "chart": line_chart(shown), "slowdowns": own[::-1], "paging": paging},
        lambda: {
            "device": device,
            "name": name,
            **paging.json,
            "history": [asdict(timing) | {"time": timing.time.isoformat()} for timing in shown],
            "slowdowns": list(map(slowdown_json, own[::-1])),
        },
    )
