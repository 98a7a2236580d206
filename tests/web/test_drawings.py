from xml.etree import ElementTree

from drci.model.ci import Commit
from drci.model.subjects import StripCell
from drci.web import charts
from drci.web.charts import ChangeScale
from tests.render.builders import HEAD, TIME, row

COMMIT = Commit(HEAD, None, TIME)


def test_a_strip_has_a_bar_for_each_commit_and_an_arrow_under_the_tested_one():
    marks = [StripCell(COMMIT, failed, None, tested=failed is False) for failed in (True, False, None)]
    shapes = [(path.get("class"), path.get("d")[:3]) for path in ElementTree.fromstring(charts.strip(marks))]
    assert shapes == [("failed", "M0 "), ("passed", "M16"), (None, "M16"), ("unknown", "M32")]


def test_a_bar_links_only_to_the_web():
    urls = ['https://ci.example/"><script>', "javascript:alert(1)"]
    svg = ElementTree.fromstring(charts.strip([StripCell(COMMIT, True, url, tested=False) for url in urls]))
    assert [link.get("href") for link in svg.iter("a")] == urls[:1]


def test_a_change_is_a_dot_within_its_interval():
    _, line, dot = ElementTree.fromstring(charts.interval(row("a", change=0.03), ChangeScale(0.1)))
    assert (line.get("x1"), dot.get("cx"), line.get("x2")) == ("54.6%", "63.8%", "73.0%")
