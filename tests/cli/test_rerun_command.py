"""The command that reruns a test reaches every view exactly as it must be typed."""

import html
import shlex

import cmarkgfm
import pytest

from tests.fake import PASS, failed, pytest_log
from tests.scenes import pull_with, trunk


@pytest.mark.parametrize("parameter", ["tea  pot", "it's <b>`x`</b> *a* | &amp; $HOME \\n", "a " * 60 + " é"])
def test_a_command_copies_exactly(parameter, repo, drci):
    test = f"tests/test_cart.py::test_total[{parameter}]"
    command = shlex.join(["pytest", test])
    trunk(repo, *[PASS] * 6)
    outcome = failed(pytest_log({test: "KeyError: 'cup'"}))
    pull, _ = pull_with(repo, {"test": outcome})

    def classify(*options):
        return drci("classify", pull.number, "--repo", repo.name, *options)

    [report], [brief] = classify("--json").json, classify("--json", "--brief").json
    assert report["jobs"][0]["failures"][0]["command"] == command
    assert report["causes"][0]["command"] == brief["causes"][0]["command"] == command
    assert f"{command}\n" in classify().out
    page = cmarkgfm.github_flavored_markdown_to_html(classify("--markdown").out)
    assert f"<code>{html.escape(command).replace('&#x27;', chr(39))}\n</code>" in page
