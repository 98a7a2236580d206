"""Measures `drci bench run` on real torchrl: planted slowdowns, the time that selection saves, and false alarms.

    python benchmarks/bench_live.py [--device cuda] [--repeats 5] [--cases slowed rare all unchanged] [-m EXPR]

It uses the torch that is installed, 2.11 or later. Beside that it needs:

    pip install -e . pytest-benchmark safetensors tensordict==0.13.0 torchrl==0.13.3

The cases are a slowdown in every call of one function, one in every 50th call, the first again with `--all`, and
unchanged code. It exits 1 if more than a fifth of the unchanged comparisons raise an alarm, or unless each slowdown,
and nothing else, is flagged and traced: to its function on the CPU, and to its kernel on CUDA.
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
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

CHECKOUT = Path(__file__).resolve().parent.parent
SUITE = CHECKOUT / "benchmarks" / "torchrl_suite"
FILE, FUNCTION = "torchrl/objectives/value/functional.py", "td_lambda_return_estimate"
KERNEL = "atan"  # no benchmark of the suite runs it otherwise
WORK = f"reward.new_ones(2**26 if reward.is_cuda else 2**16).{KERNEL}_().{KERNEL}_()"
CASES = ("slowed", "rare", "all", "unchanged")

Row = dict[str, Any]


def planted(source: str, code: str) -> str:
    """Puts a line of code before the function's last statement."""
    function = next(node for node in ast.parse(source).body if getattr(node, "name", "") == FUNCTION)
    lines = source.splitlines(keepends=True)
    lines.insert(function.body[-1].lineno - 1, f"    {code}\n")
    return "".join(lines)


def slowed(source: str) -> str:
    return planted(source, f"for _ in range(5): {WORK}")


def slowed_rarely(source: str) -> str:
    counter = "\nfrom itertools import count\n_calls = count(1)\n"
    return planted(source, f"for _ in range(0 if next(_calls) % 50 else 500): {WORK}") + counter


def copy_torchrl(folder: Path, edit: Callable[[str], str] = str) -> Path:
    spec = find_spec("torchrl")
    if not (spec and spec.origin):
        sys.exit("torchrl is not installed; --help says what to install")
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


def alarms(checkout: Path, base: Path, head: Path, out: Path, flags: list[object]) -> list[Row]:
    """Runs the suite with the drci in `checkout`, prints what came of it, and returns the rows that were flagged."""
    start, cpu = time.monotonic(), cpu_seconds()
    drci_bench(checkout, "run", base, head, "--suite", SUITE, "--out", out, *flags)
    took = f"{time.monotonic() - start:.0f} s, {cpu_seconds() - cpu:.0f} s of CPU"
    comparison = json.loads(drci_bench(checkout, "compare", out / "base", out / "head", "--json"))
    rows = comparison["benchmarks"]
    counts = Counter(row["problem"] or row["verdict"] for row in rows)
    pairs = [row["pairs"] for row in rows]
    print(
        f"{out.name} on {comparison['machine']}: {', '.join(f'{count} {kind}' for kind, count in counts.items())}; "
        f"up to {max(pairs)} pairs, {sum(pairs)} in all; {took}; load average {os.getloadavg()[0]:.1f}"
    )
    for warning in comparison["warnings"]:
        print(f"  {warning}")
    flagged = [row for row in rows if row["verdict"] in ("slower", "faster")]
    for row in flagged:
        interval = " to ".join(f"{end:+.1%}" for end in row["interval"])
        print(f"  {row['name']}: {row['change']:+.1%} ({interval}), {row['pairs']} pairs {row['note']}".rstrip())
        for spot in row.get("hot_spots", ()):
            print(f"    +{spot['added'] * 1e6:.0f} μs in {spot['function']}, {spot['file'] or 'a CUDA kernel'}")
    sys.stdout.flush()
    return flagged


def is_planted(row: Row, device: str) -> bool:
    spots = [(spot["function"], spot["file"], spot["edited"]) for spot in row["hot_spots"]]
    has_kernel = any(KERNEL in function and not file for function, file, _ in spots)
    traced = has_kernel if device == "cuda" else spots[:1] == [(FUNCTION, FILE, True)]
    return row["name"].endswith(f"[{FUNCTION}]") and traced


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu", help="where the benchmarks run")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES, help="the comparisons to make")
    parser.add_argument("--repeats", type=int, default=5, help="comparisons of unchanged code")
    parser.add_argument("--against", type=Path, help="a checkout of another drci, which repeats each comparison")
    parser.add_argument("--budget", type=float, default=600, help="seconds for each comparison")
    parser.add_argument("-m", dest="marker", default="quick", help="select by mark; keep test_return in")
    parser.add_argument("-k", dest="keyword", default="", help="select by name; keep test_return in")
    parser.add_argument("--out", type=Path, help="keep the results here")
    return parser.parse_args()


def main() -> int:
    args = arguments()
    flags = ["--device", args.device, "-m", args.marker, "-k", args.keyword, "--budget", args.budget]
    edits = {"slowed": slowed, "rare": slowed_rarely, "all": slowed, "unchanged": str}
    passed = True
    with TemporaryDirectory() as name:
        scratch = Path(name)
        out, base = (args.out or scratch / "out").resolve(), copy_torchrl(scratch / "base")
        print(f"torch {metadata.version('torch')}, torchrl {metadata.version('torchrl')}", flush=True)
        for case in dict.fromkeys(args.cases):
            head, flagged = copy_torchrl(scratch / case, edits[case]), []
            for label in [f"{case}-{n + 1}" for n in range(args.repeats)] if case == "unchanged" else [case]:
                flagged.append(alarms(CHECKOUT, base, head, out / label, flags + ["--all"] * (case == "all")))
                if args.against and case != "all":
                    alarms(args.against, base, head, out / f"{label}, by {args.against.name}", flags)
            if case == "unchanged":
                false_alarms = sum(map(bool, flagged))
                print(f"{false_alarms} of {args.repeats} unchanged comparisons raised an alarm.")
                passed &= false_alarms <= args.repeats / 5
            else:
                caught = [is_planted(row, args.device) for row in flagged[0]] == [True]
                print(f"Only the planted slowdown was flagged, and it was traced: {caught}")
                passed &= caught
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
