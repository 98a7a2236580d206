"""How soon an event reaches the comment while a sweep's backlog is queued: python -m benchmarks.events"""

import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.fake import PASS, RUNNING, FakeGitHub, FakeRepo
from tests.scenes import OWN, pull_with, trunk
from tests.service.process import Service, wait_for

BACKLOG, EVENTS, BURST = 100, 8, 200


def delay(service: Service, repo: FakeRepo) -> float:
    """From the event of a new fork PR's failed job to its comment."""
    pull, _ = pull_with(repo, OWN, fork=True)
    began = time.monotonic()
    service.send("workflow_job", repo, action="completed", workflow_job={"head_sha": pull.head.sha})
    wait_for(lambda: pull.comments)
    return time.monotonic() - began


def burst(service: Service, repo: FakeRepo) -> str:
    pull, run = pull_with(repo, RUNNING)
    began = time.monotonic()
    for sent in range(1, BURST + 1):
        if sent == BURST:
            run.finish(OWN)
        service.send("workflow_job", repo, action="completed", workflow_job={"head_sha": pull.head.sha})
    seconds = time.monotonic() - began
    wait_for(lambda: service.logged(task="pull", subject=str(pull.number), status="blocked"))
    time.sleep(5)  # for any refresh that still follows
    return f"{BURST} events in {seconds:.1f} s: {len(service.logged(task='pull', subject=str(pull.number)))} refreshes"


def main() -> None:
    with TemporaryDirectory() as folder, FakeGitHub() as hub:
        trunk(repo := hub.repo(), PASS, PASS)
        for _ in range(BACKLOG):
            pull_with(repo, OWN)
        environment = {
            "GITHUB_API_URL": hub.url,
            "GITHUB_TOKEN": hub.token,
            "DRCI_DATABASE_URL": f"sqlite:///{folder}/db",
        }
        service = Service(Path(folder, "log"), "--repo", repo.name, **environment)
        try:
            wait_for(lambda: service.logged(task="sweep"))
            delays = [delay(service, repo) for _ in range(EVENTS)]
            print(f"event to comment: median {statistics.median(delays):.1f} s, longest {max(delays):.1f} s")
            print(f"backlog left: {service.metric('drci_queue_depth', queue='backlog'):.0f}")
            print(burst(service, repo))
            print(f"memory: {service.metric('process_resident_memory_bytes') / 2**20:.0f} MB")
            began = time.monotonic()
            print(f"SIGTERM: status {service.stop()} after {time.monotonic() - began:.1f} s")
        finally:
            service.kill()


if __name__ == "__main__":
    main()
