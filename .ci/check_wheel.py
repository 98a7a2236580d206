"""Installs drci outside the checkout, from a built wheel and from a git URL, and runs `demo` and `serve` from each."""

import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
import venv
from pathlib import Path

from drci.fake import example
from drci.fake.hub import DemoGitHub

ROOT = Path(__file__).resolve().parent.parent
PATIENCE = 60  # seconds


def run(*command: object, cwd: Path) -> str:
    return subprocess.run(list(map(str, command)), cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def check(source: str, folder: Path) -> None:
    venv.create(folder / "env", with_pip=True)
    pip, drci = folder / "env/bin/pip", folder / "env/bin/drci"
    run(pip, "install", "--quiet", "--disable-pip-version-check", "--no-compile", source, cwd=folder)
    assert "torch" not in run(pip, "list", "--disable-pip-version-check", cwd=folder).lower()
    assert "You can merge normally" in run(drci, "demo", cwd=folder)
    with DemoGitHub() as hub, socket.socket() as probe:
        repo = example.build(hub)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        settings = {"GITHUB_API_URL": hub.url, "GITHUB_TOKEN": hub.token, "DRCI_GITHUB__WRITE_INTERVAL": "0"}
        settings |= {"DRCI_DATABASE_URL": f"sqlite:///{folder}/drci.db", "PATH": os.environ["PATH"]}
        pulls = [pull for pull in repo.pulls.values() if pull.open]
        with subprocess.Popen(
            [drci, "serve", "--repo", repo.name, "--port", str(port)], cwd=folder, env=settings
        ) as server:
            try:
                deadline = time.monotonic() + PATIENCE
                while not all(any(each.author == hub.login for each in pull.comments) for pull in pulls):
                    assert server.poll() is None and time.monotonic() < deadline, "serve did not comment"
                    time.sleep(0.2)
                opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                with opener.open(f"http://127.0.0.1:{port}/{repo.name}/pull/{pulls[0].number}") as page:
                    assert "New Failure" in page.read().decode()
            finally:
                server.terminate()
        assert server.returncode == 0


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT, cwd=scratch)
        sources = {"wheel": str(next(scratch.glob("drci-*.whl"))), "git": f"git+{ROOT.as_uri()}"}
        for kind, source in sources.items():
            (scratch / kind).mkdir()
            check(source, scratch / kind)
            print(f"installed from {kind}: demo and serve work")


if __name__ == "__main__":
    main()
