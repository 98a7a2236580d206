"""CPU time and memory of log reading, beside `grep -c -F` on the same bytes.

python benchmarks/log_speed.py LOG...
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

from drci.logs import read

GREP_REPEATS = 20  # one pass is too short to time


def grep_seconds(paths: list[Path]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(["grep", "-c", "-F", "##[error]", *paths * GREP_REPEATS], capture_output=True, check=False)
    return (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / GREP_REPEATS


def read_seconds(logs: list[bytes], times: int) -> float:
    """Reads each log as the service does, with its list of tests, as one stream that holds the log so many times."""
    seconds = 0.0
    for log in logs:
        early = log.replace(b"Post job cleanup.", b"A copy ends here.")  # nothing past a clean-up would be searched
        before = time.process_time()
        read([*[early] * (times - 1), log], roster=True)
        seconds += time.process_time() - before
    return seconds


def main(paths: list[Path]) -> None:
    logs = [path.read_bytes() for path in paths]
    size, floor = sum(map(len, logs)) / 1e6, min(grep_seconds(paths) for _ in range(3))
    for label, times in (("first pass", 1), ("warm", 1), ("ten times the size", 10)):
        seconds = read_seconds(logs, times) / times
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        print(f"{label}: {size / seconds:.0f} MB/s, {seconds / floor:.0f} times grep, peak {peak:.0f} MB")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]] or sys.exit(__doc__))
