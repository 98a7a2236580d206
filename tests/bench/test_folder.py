from drci.bench.folder import read_runs
from tests.bench.builders import result_file


def test_an_extension_in_any_letter_case_counts(tmp_path):
    for name in ("1.json", "2.JSON", ".hidden.json", "notes.txt"):
        (tmp_path / name).write_bytes(result_file({name: [1.0]}))
    assert [list(run.timings) for run in read_runs(tmp_path)] == [["1.json"], ["2.JSON"]]
