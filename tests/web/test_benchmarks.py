import re
from datetime import timedelta
from html import unescape

import pytest

from drci.store import RepoStore, benchmarks
from tests.actions.benchmarks.conftest import bench_bot  # noqa: F401
from tests.actions.benchmarks.planted import SLIP, TURN, Trunk
from tests.render.builders import full_report
from tests.web.sites import store_reports

HISTORY = "/octo/widgets/benchmarks/history"


def test_the_chart_chains_ratios_and_names_a_range_until_one_commit_is_left(hub, repo, bench_bot, visit):  # noqa: F811
    trunk = Trunk(hub, repo, bench_bot)
    trunk.push()
    trunk.finish()
    store = trunk.project.store
    benchmarks.save_times(store, "cpu", "0" * 40, hub.now(timedelta(days=2)), {TURN: 7.0})
    commits = trunk.push(4, {1: {TURN: 1.5}})
    trunk.finish(bisect_runs=0)
    later = trunk.push(2, {0: {SLIP: 0.5}})
    trunk.finish(bisect_runs=0)
    site = visit(store.database)

    alone, first, slower, last = site.get(f"/api{HISTORY}", params={"name": TURN}).json()["history"]
    assert (alone["chained"], alone["change"]) == (7.0, None)
    assert [each["chained"] / first["seconds"] for each in (slower, last)] == pytest.approx([1.5, 1.5], rel=0.02)
    page = site.get(HISTORY, params={"name": TURN}).text
    assert f'/compare/{commits[0]}%5E...{commits[-1]}" tabindex="-1"><circle class="slower"' in page
    assert "Caused by" not in page
    page = site.get(HISTORY, params={"name": SLIP}).text
    assert f'/compare/{later[0]}%5E...{later[1]}" tabindex="-1"><circle class="faster"' in page

    trunk.finish()
    assert (
        f'/commit/{commits[1]}" tabindex="-1"><circle class="slower"' in site.get(HISTORY, params={"name": TURN}).text
    )
    assert re.search(rf'Caused by <a href="[^"]*{commits[1]}"', site.get("/octo/widgets/benchmarks").text)
    [listed] = site.get("/api/octo/widgets/benchmarks").json()["slowdowns"]
    assert (listed["benchmark"], listed["culprit"]) == (TURN, commits[1])


def test_a_pulls_table_folds_quiet_rows_and_links_only_to_charts_that_exist(database, visit):
    report = full_report()
    store_reports(database, report)
    timed = {"bench/test_env.py::test_reset": 1.0}
    benchmarks.save_times(RepoStore(database, report.repo), "cpu", "a" * 40, report.pull.updated_at, timed)
    site = visit(database)
    page = site.get("/acme/widgets/pull/12").text
    shown, _, folded = page.partition("Result of CPU")[2].partition("<details>")
    assert re.findall(r"test_\w+", folded) == ["test_step", "test_sac", "test_save"]
    for words in ("12% slower", "8.0% faster", "hung in this PR", "<code>Loss.forward</code>"):
        assert words in shown
    [link] = re.findall(r'href="\.\./\.\./\.\./([^"]*/benchmarks/history[^"]*)"', page)
    assert site.get(unescape(link)).status_code == 200
