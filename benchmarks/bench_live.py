"""Measures `drci bench run` on real torchrl: a planted slowdown, then false alarms on unchanged code.

    python benchmarks/bench_live.py [--repeats 5] [--against FOLDER] [--budget 600] [-k EXPR] [--out DIR]

Needs the `bench` extra. Exits 1 if more than a fifth of the unchanged comparisons raise an alarm, or unless the
slowdown, and nothing else, is flagged, with the function that it was planted in as the first hot spot.
"""

import argparse
import ast
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

CHECKOUT = Path(__file__).resolve().parent.parent
SUITE = CHECKOUT / "benchmarks" / "torchrl_suite"
FILE, FUNCTION = "torchrl/objectives/value/functional.py", "td_lambda_return_estimate"
SLOWDOWN = "    for step in reward.unbind(-2): step * step + step\n"  # the estimator has a dozen such operations a step

Row = dict[str, Any]


def slowed(source: str) -> str:
    function = next(node for node in ast.parse(source).body if getattr(node, "name", "") == FUNCTION)
    lines = source.splitlines(keepends=True)
    lines.insert(function.body[-1].lineno - 1, SLOWDOWN)
    return "".join(lines)


def copy_torchrl(folder: Path, edit: Callable[[str], str] = str) -> Path:
    spec = find_spec("torchrl")
    if not (spec and spec.origin):
        sys.exit("torchrl is not installed; run: pip install -e '.[bench]'")
    shutil.copytree(Path(spec.origin).parent, folder / "torchrl")
    (folder / FILE).write_text(edit((folder / FILE).read_text(encoding="utf-8")), encoding="utf-8")
    return folder


def drci_bench(checkout: Path, *arguments: object) -> str:
    command = [sys.executable, "-m", "drci", "bench", *map(str, arguments)]
    done = subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return done.stdout


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def alarms(checkout: Path, base: Path, head: Path, out: Path, args: argparse.Namespace) -> list[Row]:
    """Run the quick subset with the drci in `checkout`, print what it found, and return the rows that it flagged."""
    start, cpu = time.monotonic(), cpu_seconds()
    selection = ("--suite", SUITE, "-m", "quick", "-k", args.keyword)
    drci_bench(checkout, "run", base, head, *selection, "--budget", args.budget, "--out", out)
    took = f"{time.monotonic() - start:.0f} s, {cpu_seconds() - cpu:.0f} s of CPU"
    rows = json.loads(drci_bench(checkout, "compare", out / "base", out / "head", "--json"))["benchmarks"]
    counts = Counter(row["problem"] or row["verdict"] for row in rows)
    pairs = [row["pairs"] for row in rows]
    print(
        f"{out.name}: {', '.join(f'{count} {kind}' for kind, count in counts.items())}; "
        f"{min(pairs)} to {max(pairs)} pairs, {sum(pairs)} in all; {took}; load average {os.getloadavg()[0]:.1f}"
    )
    flagged = [row for row in rows if row["verdict"] in ("slower", "faster")]
    for row in flagged:
        interval = " to ".join(f"{end:+.1%}" for end in row["interval"])
        print(f"  {row['name']}: {row['change']:+.1%} ({interval}), {row['pairs']} pairs")
        for spot in row.get("hot_spots", ()):
            print(f"    +{spot['added'] * 1e6:.0f} μs in {spot['function']}, {spot['file']}")
    sys.stdout.flush()
    return flagged


def is_planted(row: Row) -> bool:
    first = [(spot["function"], spot["file"], spot["edited"]) for spot in row["hot_spots"][:1]]
    return row["name"].endswith(f"[{FUNCTION}]") and first == [(FUNCTION, FILE, True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=5, help="comparisons of unchanged code")
    parser.add_argument("--against", type=Path, help="a checkout of another drci, which repeats each comparison")
    parser.add_argument("--budget", type=float, default=600, help="seconds for each comparison")
    parser.add_argument("-k", dest="keyword", default="", help="narrow the quick subset; keep test_return in it")
    parser.add_argument("--out", type=Path, help="keep the results here")
    args = parser.parse_args()
    with TemporaryDirectory() as name:
        scratch = Path(name)
        out = (args.out or scratch).resolve()
        base, same = copy_torchrl(scratch / "base"), copy_torchrl(scratch / "same")
        heads = {"slowed": copy_torchrl(scratch / "slow", slowed)}
        heads |= {f"unchanged-{number + 1}": same for number in range(args.repeats)}
        flagged = []
        for label, head in heads.items():
            flagged.append(alarms(CHECKOUT, base, head, out / label, args))
            if args.against:
                alarms(args.against, base, head, out / f"{label}, by {args.against.name}", args)
    caught, false_alarms = list(map(is_planted, flagged[0])) == [True], sum(map(bool, flagged[1:]))
    print(f"{false_alarms} of {args.repeats} unchanged comparisons raised an alarm.")
    print(f"Only the slowdown was flagged, and traced to {FUNCTION}: {caught}")
    return 0 if caught and false_alarms <= args.repeats / 5 else 1


if __name__ == "__main__":
    sys.exit(main())
