"""Measures `drci bench run` on real torchrl: a planted slowdown, then false alarms on unchanged code.

    python benchmarks/bench_live.py [--repeats 5] [--budget 600] [-k EXPR] [--out DIR]

Needs the `bench` extra. Exits 1 if more than a fifth of the unchanged comparisons raise an alarm, or unless the
slowdown, and nothing else, is flagged.
"""

import argparse
import os
import shutil
import sys
import time
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from drci.bench.options import Options
from drci.bench.run import run
from drci.model.bench import BenchRow, BenchVerdict

SUITE = Path(__file__).with_name("torchrl_suite")
SLOWED = "::test_return[td_lambda_return_estimate]"
# The estimator loops over time, so redoing the first fourteenth of the steps costs about a tenth with the call itself.
SLOWDOWN = """

_original = td_lambda_return_estimate


def td_lambda_return_estimate(gamma, lmbda, **tensors):
    _original(gamma, lmbda, **{name: tensor[:, : tensor.shape[1] // 14] for name, tensor in tensors.items()})
    return _original(gamma, lmbda, **tensors)
"""


def copy_torchrl(folder: Path, addition: str = "") -> str:
    spec = find_spec("torchrl")
    if not (spec and spec.origin):
        sys.exit("torchrl is not installed; run: pip install -e '.[bench]'")
    shutil.copytree(Path(spec.origin).parent, folder / "torchrl")
    with (folder / "torchrl/objectives/value/functional.py").open("a", encoding="utf-8") as source:
        source.write(addition)
    return str(folder)


def alarms(base: str, head: str, out: Path, args: argparse.Namespace) -> list[BenchRow]:
    """Run the quick subset, print what it found, and return the benchmarks that it flagged."""
    start = time.monotonic()
    rows = run(Options(base, head, SUITE, out, marker="quick", keyword=args.keyword, budget=args.budget)).rows
    counts = ", ".join(f"{count} {kind}" for kind, count in Counter(row.problem or row.verdict for row in rows).items())
    pairs = [row.pairs for row in rows]
    print(
        f"{out.name}: {counts}; {min(pairs)} to {max(pairs)} pairs; "
        f"{time.monotonic() - start:.0f} s; load average {os.getloadavg()[0]:.1f}"
    )
    flagged = [row for row in rows if row.verdict in (BenchVerdict.SLOWER, BenchVerdict.FASTER)]
    for row in flagged:
        print(f"  {row.name}: {row.change:+.1%} ({' to '.join(f'{end:+.1%}' for end in row.interval or ())})")
    sys.stdout.flush()
    return flagged


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=5, help="comparisons of unchanged code")
    parser.add_argument("--budget", type=float, default=600, help="seconds for each comparison")
    parser.add_argument("-k", dest="keyword", default="", help="narrow the quick subset; keep test_return in it")
    parser.add_argument("--out", type=Path, help="keep the results here")
    args = parser.parse_args()
    with TemporaryDirectory() as name:
        scratch = Path(name)
        out = args.out or scratch
        base, same = copy_torchrl(scratch / "base"), copy_torchrl(scratch / "same")
        slow = copy_torchrl(scratch / "slow", SLOWDOWN)
        flagged = alarms(base, slow, out / "slowed", args)
        false_alarms = sum(bool(alarms(base, same, out / f"unchanged-{n + 1}", args)) for n in range(args.repeats))
    caught = [(row.name.endswith(SLOWED), row.verdict) for row in flagged] == [(True, BenchVerdict.SLOWER)]
    print(
        f"{false_alarms} of {args.repeats} unchanged comparisons raised an alarm; only the slowdown flagged: {caught}"
    )
    return 0 if caught and false_alarms <= args.repeats / 5 else 1


if __name__ == "__main__":
    sys.exit(main())
