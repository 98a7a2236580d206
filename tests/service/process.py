"""`drci serve` as a process of its own, seen from outside."""

import hmac
import json
import os
import subprocess
import sys
import time

import httpx
from prometheus_client.parser import text_string_to_metric_families

SECRET = "a-webhook-secret"
PATIENCE = 90  # seconds, which only a failing test waits for


def settle(condition, seconds=PATIENCE):
    """Waits for the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not settle"
        time.sleep(0.05)
    return value


def signed(name, body):
    signature = hmac.new(SECRET.encode(), body, "sha256").hexdigest()
    return {"X-GitHub-Event": name, "X-Hub-Signature-256": f"sha256={signature}"}


def event(repo, **fields):
    return json.dumps({"repository": {"id": repo.id, "full_name": repo.name}, **fields}).encode()


class Service:
    def __init__(self, log_path, *arguments, port=0, **environment):
        self._log_path, self._http = log_path, httpx.Client(trust_env=False, timeout=30)
        with log_path.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "drci", "serve", "--port", str(port), *arguments],
                env=os.environ | {"DRCI_GITHUB__WEBHOOK_SECRET": SECRET} | environment,
                cwd=log_path.parent,
                stdout=log,
                stderr=log,
            )

    @property
    def text(self):
        return self._log_path.read_text()

    def logged(self, **fields):
        lines = [json.loads(line) for line in self.text.split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if fields.items() <= line.items()]

    @property
    def url(self):
        settle(lambda: self.logged(message="serving") or self.process.poll() is not None)
        assert self.process.poll() is None, self.text
        return self.logged(message="serving")[0]["url"]

    def get(self, path, **options):
        return self._http.get(self.url + path, **options)

    def send(self, name, repo, **fields):
        body = event(repo, **fields)
        return self._http.post(f"{self.url}/webhook", content=body, headers=signed(name, body))

    def metric(self, name, **labels):
        """The sum of the samples that have those labels."""
        samples = (
            each for family in text_string_to_metric_families(self.get("/metrics").text) for each in family.samples
        )
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self._http.close()
