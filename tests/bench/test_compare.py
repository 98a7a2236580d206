from random import Random

import pytest
from pytest import approx

from benchmarks import bench_stopping
from drci.bench.compare import FIRST_LOOK, compare, early_share, last_share, typical_times, undecided
from drci.model.bench import BenchVerdict, Problem
from drci.model.errors import DrciError
from tests.bench.builders import results

STEADY = [1.0, 1.004, 0.996, 1.002, 0.998, 1.0]
NOISY = [0.7, 1.4, 1.0, 0.8, 1.3, 0.95]


def judge(ratios, quiet=0, **options):
    """The row of a benchmark with these ratios, beside `quiet` others."""
    others = {f"other{n}": 1.0 for n in range(quiet)}
    base = [results({"a": 1.0} | others) for _ in ratios]
    return compare(base, [results({"a": ratio} | others) for ratio in ratios], **options).rows[0]


@pytest.mark.parametrize(
    ("scale", "verdict"), [(1.1, "slower"), (0.9, "faster"), (1.0, "unchanged"), (1.02, "unchanged")]
)
def test_verdicts(scale, verdict):
    row = judge([scale * ratio for ratio in STEADY])
    assert (row.verdict, row.pairs) == (verdict, 6)
    assert row.change == pytest.approx(scale - 1, abs=1e-4)
    assert row.interval[0] < row.change < row.interval[1]
    assert (row.base_mean, row.head_mean, row.head_max) == pytest.approx((1.0, scale, scale * 1.004))


def test_the_threshold_is_the_smallest_change_reported():
    ratios = [1.02 * ratio for ratio in STEADY]
    assert judge(ratios, threshold=0.01).verdict is BenchVerdict.SLOWER


def test_a_wide_interval_is_inconclusive_and_says_what_it_cannot_see():
    row = judge(NOISY)
    assert row.verdict is BenchVerdict.INCONCLUSIVE
    assert row.resolution == row.interval[1] > 0.3
    assert row.note == f"cannot see below {row.resolution:.1%}"


def test_an_endless_interval_is_left_out():
    row = judge([0.5, 2.0], quiet=200)
    assert (row.verdict, row.interval, row.resolution) == ("inconclusive", None, None)


def test_more_benchmarks_need_more_evidence():
    ratios = [1.04, 1.08, 1.06, 1.05]
    assert judge(ratios).verdict is BenchVerdict.SLOWER
    assert judge(ratios, quiet=200).verdict is BenchVerdict.INCONCLUSIVE


def test_load_that_hits_both_sides_cancels_out():
    loads = [[1.0, 3.0, 2.0, 9.0], [4.0, 1.0, 1.0, 2.0], [2.0, 2.0, 7.0, 5.0]]
    base = [results({"a": load}) for load in loads]
    head = [results({"a": [time * 1.1 for time in load[:-1]] + [50.0]}) for load in loads]
    assert compare(base, head).rows[0].change == pytest.approx(0.1)


def sliced(*pairs):
    """The row of a benchmark whose base takes 1 in each slice, given the head's slices in each pair."""
    base = [results({"a": [1.0] * len(slices)}) for slices in pairs]
    head = [results({"a": [time * luck for time in slices]}) for slices, luck in zip(pairs, STEADY, strict=False)]
    return compare(base, head).rows[0]


CALM, FLUSHING, STALLED = [1.0] * 20, ([1.0] * 9 + [8.0]) * 2, [1.0] * 19 + [50.0]


def test_a_cost_in_few_slices_is_judged_by_the_total_time():
    row = sliced(*[FLUSHING] * 6)
    assert (row.verdict, row.change, row.typical_change) == ("slower", approx(0.7, abs=1e-3), approx(0, abs=1e-3))
    assert row.note.startswith("in total time; a typical call changed by")


def test_quicker_calls_that_save_their_work_for_later_are_not_faster():
    row = sliced(*[([0.5] * 9 + [9.5]) * 2] * 6)
    assert (row.verdict, row.change) == ("slower", approx(0.4, abs=1e-3))


def test_one_stalled_slice_changes_nothing():
    assert sliced(STALLED, CALM, CALM).verdict is BenchVerdict.UNCHANGED


def test_one_slow_slice_in_every_process_is_neither_an_alarm_nor_unchanged():
    row = sliced(*[STALLED] * 6)
    assert (row.verdict, "in total time" in row.note) == ("inconclusive", True)


def test_a_total_that_was_not_timed_side_by_side_withholds_unchanged():
    base, head = [results({"a": [*CALM, 1.0]})] * 3, [results({"a": FLUSHING})] * 3
    assert compare(base, head).rows[0].verdict is BenchVerdict.INCONCLUSIVE
    assert compare(base[:1], head[:1], history={"a": STEADY * 4}).rows[0].verdict is BenchVerdict.INCONCLUSIVE


@pytest.mark.parametrize(("scale", "more"), [(1, []), (1.4, ["a"])])
def test_a_noisy_benchmark_is_given_up_unless_a_verdict_is_in_reach(scale, more):
    base, head = [results({"a": 1.0})] * 5, [results({"a": scale * ratio}) for ratio in NOISY[:5]]
    assert (undecided(base[:4], head[:4]), undecided(base, head)) == (["a"], more)


@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        ({"cpu": {"brand_raw": "Xeon"}}, "inconclusive"),
        ({"gpu": "A10G"}, "inconclusive"),
        ({"python_version": "3.14.0"}, "slower"),
        ({"node": "twin"}, "slower"),
    ],
)
@pytest.mark.parametrize("pairs", [1, 4])
def test_times_from_unlike_hardware_give_no_verdict(other, verdict, pairs):
    machine = {"cpu": {"brand_raw": "EPYC"}}
    base, head = results({"a": 1.0}, machine_info=machine), results({"a": 2.0}, machine_info=machine | other)
    assert compare([base] * pairs, [head] * pairs, history={"a": STEADY}).rows[0].verdict == verdict


def test_runs_that_were_not_side_by_side_compare_their_best_rounds():
    base = [results({"a": [1.0, 5.0, 6.0]})] * 3
    head = [results({"a": [1.2 * ratio, 8.0]}) for ratio in STEADY[:3]]
    row = compare(base, head).rows[0]
    assert (row.verdict, row.change) == ("slower", pytest.approx(0.2, abs=1e-4))


@pytest.mark.parametrize(
    ("ratio", "past", "verdict"),
    [
        (3.0, [], "inconclusive"),
        (1.0, [], "inconclusive"),
        (3.0, STEADY[:4], "inconclusive"),
        (1.2, STEADY * 4, "slower"),
        (0.8, STEADY * 4, "faster"),
        (1.0, STEADY * 4, "unchanged"),
        (1.2, NOISY * 4, "inconclusive"),
    ],
)
def test_one_run_a_side_is_judged_by_history(ratio, past, verdict):
    row = judge([ratio], history={"a": past})
    assert (row.verdict, row.change) == (verdict, pytest.approx(ratio - 1))


def test_problems_are_rows_and_stop_no_other():
    def problem(name, kind, note):
        return {"fullname": name, "problem": kind, "note": note}

    skip = problem("skip", "skipped", "needs a GPU")
    base = [results({"fine": 1.0, "old": 1.0, "late": 1.0}, problems=[skip])] * 3
    head = [results({"fine": 2.0, "new": 1.0, "late": 2.0}, problems=[skip])] * 2
    head.append(results({"fine": 2.0}, problems=[problem("late", "crashed", "KeyError: 'x'")]))
    assert {row.name: (row.verdict, row.problem, row.note) for row in compare(base, head).rows} == {
        "fine": ("slower", None, ""),
        "old": ("inconclusive", Problem.BASE_ONLY, ""),
        "new": ("inconclusive", Problem.HEAD_ONLY, ""),
        "late": ("inconclusive", Problem.CRASHED, "on head: KeyError: 'x'"),
        "skip": ("inconclusive", Problem.SKIPPED, "on both sides: needs a GPU"),
    }


def test_a_benchmark_that_was_never_in_one_pair_is_inconclusive():
    row = compare([results({"a": 1.0}), results({})], [results({}), results({"a": 2.0})]).rows[0]
    assert (row.verdict, row.pairs, row.change) == ("inconclusive", 0, None)


def test_sides_must_pair_up():
    with pytest.raises(DrciError, match=r"has 2 result files .* has 1"):
        compare([results({})] * 2, [results({})])


def test_warns_of_unlike_machines():
    epyc = results({}, machine_info={"cpu": {"brand_raw": "EPYC"}, "node": "one"})
    twin = results({}, machine_info={"cpu": {"brand_raw": "EPYC"}, "node": "two"})
    xeon = results({}, machine_info={"cpu": {"brand_raw": "Xeon"}, "gpu": "A10G"})
    assert (compare([epyc], [twin]).warnings, compare([epyc], [twin]).machine) == ((), "EPYC")
    assert compare([epyc], [xeon]).machine == "A10G"
    assert compare([epyc], [xeon]).warnings == (
        "Unlike machines (processor): base EPYC; head Xeon.",
        "Unlike machines (GPU): base none; head A10G.",
    )


def test_typical_times_are_medians_of_medians():
    runs = [results({"a": [1.0, 2.0, 9.0], "b": 5.0}), results({"a": 3.0}), results({"a": 40.0})]
    assert typical_times(runs) == {"a": 3.0, "b": 5.0}


@pytest.mark.parametrize(
    ("base", "head", "fails"),
    [(None, "crashed", True), ("skipped", "hung", True), ("hung", "crashed", False), ("crashed", None, False)],
)
def test_only_a_failure_that_the_base_lacks_is_the_heads(base, head, fails):
    def side(problem):
        return [results({}, problems=[{"fullname": "a", "problem": problem}]) if problem else results({"a": 1.0})]

    assert compare(side(base), side(head)).rows[0].fails_on_head is fails


@pytest.mark.parametrize("pairs", [1, 2, 3, 4, 5, 6, 12, 200])
def test_the_looks_together_spend_the_false_alarm_rate_once(pairs):
    assert sum(map(early_share, range(FIRST_LOOK, pairs))) + last_share(pairs) == pytest.approx(1)
    assert last_share(pairs) > 0.5 > early_share(pairs)


def test_stopping_takes_more_evidence_than_the_verdict():
    ratios = [1.09, 1.11, 1.13]
    base, head = [results({"a": 1.0})] * 3, [results({"a": ratio}) for ratio in ratios]
    assert (judge(ratios).verdict, undecided(base, head)) == ("slower", ["a"])


def test_simulated_runs_on_torchrls_noise_keep_the_false_alarm_rate():
    assert bench_stopping.false_alarms(Random(0), bench_stopping.NOISE, trials=100)[0] <= 0.05 * 100


def test_a_change_of_a_half_is_decided_within_five_pairs():
    rows = bench_stopping.slowed(Random(0), 0.5, trials=20)
    assert {row.verdict for row in rows} == {"slower"}
    assert sum(row.pairs <= 5 for row in rows) >= 0.99 * len(rows)
