import subprocess
import sys

import httpx
import pytest


def test_the_demo_serves_the_dashboard_until_it_is_stopped():
    command = [sys.executable, "-m", "drci", "demo", "--serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            with httpx.Client(base_url=demo.stdout.readline().split()[-1], trust_env=False, timeout=60) as client:
                assert "/benchmarks/history?" in client.get("pull/414").text
                assert all(words in client.get("benchmarks").text for words in ("24% slower", "Storage.get"))
        finally:
            demo.terminate()
    assert demo.returncode == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [(["--serve", "--markdown"], "exclude"), (["--port", 1], "add --serve"), (["--brief"], "add --json")],
)
def test_options_that_do_not_go_together(drci, options, words):
    ran = drci("demo", *options)
    assert (ran.status, words in ran.err) == (2, True)
