from benchmarks.faults import Trial, measure
from tests import postgres


def test_kills_a_restart_and_failing_replies_change_no_comment(tmp_path):
    postgres.require()
    figures, wrong = measure(Trial(kills=4, pulls=5, pace=0.5, patience=4, interval=2, recovery=150), tmp_path)
    assert wrong == []
    assert figures["reruns"] > 0
    assert figures["benchmarks"] > 0
