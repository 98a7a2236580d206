"""Installs drci outside the checkout and runs `demo`, `serve` and `bench run`.

It does so from a built wheel, from a git URL, and with the lowest version of each dependency that drci allows.
Arguments choose among these: wheel, git, floors.
"""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import tomllib
import urllib.request
import venv
from pathlib import Path

from drci.fake import example
from drci.fake.hub import DemoGitHub

ROOT = Path(__file__).resolve().parent.parent
PATIENCE = 60  # seconds


def run(*command: object, cwd: Path) -> str:
    return subprocess.run(list(map(str, command)), cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def floors() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    wanted = [*project["dependencies"], *extras["postgres"], *(each for each in extras["bench"] if "pytest" in each)]
    return [re.sub(r">=([^,;]+)[^;]*", r"==\1", each) for each in wanted]


def check_bench(drci: Path, folder: Path) -> None:
    for name in ("base", "head", "suite"):
        (folder / name).mkdir()
    for side in ("base", "head"):
        (folder / side / "gears.py").write_text("def turn():\n    return sum(range(100))\n")
    (folder / "suite/test_it.py").write_text("import gears\ndef test_turn(benchmark):\n    benchmark(gears.turn)\n")
    run(
        drci,
        "bench",
        "run",
        "base",
        "head",
        "--suite",
        "suite",
        "--out",
        "out",
        "--pairs",
        2,
        "--budget",
        30,
        cwd=folder,
    )
    assert any("test_turn" in file.read_text() for file in (folder / "out/head").glob("*.json"))


def check(requirements: list[str], folder: Path) -> None:
    venv.create(folder / "env", with_pip=True)
    pip, drci = folder / "env/bin/pip", folder / "env/bin/drci"
    run(pip, "install", "--quiet", "--disable-pip-version-check", "--no-compile", *requirements, cwd=folder)
    assert "torch" not in run(pip, "list", "--disable-pip-version-check", cwd=folder).lower()
    assert "You can merge normally" in run(drci, "demo", cwd=folder)
    assert "classify" in run(drci, "--help", cwd=folder) and "--json" in run(drci, "classify", "--help", cwd=folder)
    if (folder / "env/bin/pytest").exists():
        check_bench(drci, folder)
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
        wheel = str(next(scratch.glob("drci-*.whl")))
        sources = {"wheel": [wheel], "git": [f"git+{ROOT.as_uri()}"], "floors": [wheel, *floors()]}
        for kind in sys.argv[1:] or sources:
            (scratch / kind).mkdir()
            check(sources[kind], scratch / kind)
            print(f"{kind}: installs and works")


if __name__ == "__main__":
    main()
