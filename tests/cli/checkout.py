"""A git checkout in the current folder."""

import subprocess


def git(*arguments):
    identity = ["-c", "user.name=contributor", "-c", "user.email=contributor@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def checkout(branch="main", **remotes):
    """Remotes are given as OWNER/NAME."""
    git("init", "--initial-branch", branch)
    for remote, name in (remotes or {"origin": "octo/widgets"}).items():
        git("remote", "add", remote, f"git@github.com:{name}.git")
