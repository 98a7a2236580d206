"""What sweeps cost with many open PRs, on the fake GitHub: python -m benchmarks.load 120 1200"""

import argparse
import os
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.busy_repo import HISTORY_DAYS, NAME, UNLIMITED, BusyRepo, Cost, drci_process, peak_mb
from drci.github import Token
from tests.fake import FakeGitHub, FakeRepo

INTERVAL = timedelta(minutes=15)
SERVE_SECONDS = 1800  # to comment on every PR


def measure(pulls: int, days: int, hours: float, folder: Path, *, serve: bool) -> None:
    idle_sweeps = round(timedelta(hours=hours) / INTERVAL)
    behind = ((idle_sweeps + 1) * INTERVAL).total_seconds()  # so that simulated time ends at the real one
    with FakeGitHub(quota=UNLIMITED, clock=lambda: time.time() - behind) as hub:
        repo = BusyRepo(hub, pulls, days).repo
        with drci_process(hub) as drci:
            drci.start(Token(hub.token), folder / "sweeps.db")
            show(pulls, "first sweep", drci.do())
            for sweep in range(idle_sweeps + 1):
                hub.advance(INTERVAL)
                show(pulls, f"after {(sweep + 1) * INTERVAL}", drci.do())
        if serve:
            print(f"{pulls:5} PRs  drci serve, from an empty database: peak {served_mb(hub, repo, folder):.0f} MB")


def served_mb(hub: FakeGitHub, repo: FakeRepo, folder: Path) -> float:
    for comment in list(repo.comments.values()):
        comment.delete()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("DRCI_")} | {
        "GITHUB_API_URL": hub.url,
        "GITHUB_TOKEN": hub.token,
        "DRCI_DATABASE_URL": f"sqlite:///{folder}/serve.db",
        "DRCI_GITHUB__WRITE_INTERVAL": "0",
    }
    command, log = [sys.executable, "-m", "drci", "serve", "--repo", NAME, "--port", "0"], folder / "serve.log"
    with log.open("w") as output, subprocess.Popen(command, cwd=folder, env=environment, stderr=output) as service:
        try:
            deadline = time.monotonic() + SERVE_SECONDS
            while len(repo.comments) < len(repo.pulls):
                if service.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"drci serve did not finish its sweep:\n{log.read_text()[-2000:]}")
                time.sleep(1)
            return peak_mb(service.pid)
        finally:
            service.terminate()


def show(pulls: int, when: str, cost: Cost) -> None:
    requests = f"{cost.requests:6} requests, {cost.counted:6} counted"
    print(f"{pulls:5} PRs  {when:14} {requests}, CPU {cost.cpu_seconds:6.1f} s, peak {cost.peak_mb:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pulls", type=int, nargs="+", help="how many are open")
    parser.add_argument("--days", type=int, default=HISTORY_DAYS, help="of trunk history")
    parser.add_argument("--hours", type=float, default=3, help="of sweeps in which nothing happens")
    parser.add_argument("--serve", action="store_true", help="also measure the memory of `drci serve`")
    options = parser.parse_args()
    for pulls in options.pulls:
        with TemporaryDirectory() as folder:
            measure(pulls, options.days, options.hours, Path(folder), serve=options.serve)


if __name__ == "__main__":
    main()
