from pathlib import Path

import pytest

from drci.bench.compare import compare
from drci.bench.folder import read_runs
from tests.bench.builders import result_file


def test_an_extension_in_any_letter_case_counts(tmp_path):
    for name in ("1.json", "2.JSON", ".hidden.json", "notes.txt"):
        (tmp_path / name).write_bytes(result_file({name: [1.0]}))
    assert [list(run.timings) for run in read_runs(tmp_path)] == [["1.json"], ["2.JSON"]]


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_results_that_a_release_wrote_are_read(release):
    """The files are as `bench run` wrote them, less some details of the machine."""
    folder = Path(__file__).parent / "fixtures" / release
    slow, broken = compare(read_runs(folder / "base"), read_runs(folder / "head")).rows
    assert (slow.verdict, broken.fails_on_head) == ("slower", True)
    assert [spot.function for spot in slow.hot_spots] == (["work"] if release == "0.2.0" else [])
