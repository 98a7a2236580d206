"""The repository behind fixtures/format-1.json, which holds the rows that drci 0.1.0 wrote in one sweep over it.

Never rewrite that file, nor change what is built here: every release must open it.
"""

from datetime import timedelta

HOUR = timedelta(hours=1)
SECRET = "sk-proj-Zq81LmNo4Pq7RsTuVw2XyZa9"
FLAKE = {"tests/test_belts.py::test_slip": "TimeoutError: no answer from 0x7f3a5c1d2740"}
BREAK = {"tests/test_gears.py::test_turn": "KeyError: 'teeth'"}
BUG = {"tests/test_keys.py::test_fit": f"ValueError: {SECRET} does not fit"}
TRUNK = (None, FLAKE, None, None, FLAKE, None, None, FLAKE, None, None, BREAK, BREAK)


def build(fake, repo):
    """`fake` is the package of the fake GitHub. Returns a PR with the flake, one with the break, and one with a bug."""

    def jobs(failures):
        return {
            "test (3.11)": fake.failed(fake.pytest_log(failures)) if failures else fake.PASS,
            "test (3.12)": fake.PASS,
        }

    for place, failures in enumerate(TRUNK):
        commit = repo.commit(f"Change {place}", files=[f"part_{place}.py"], ago=(40 - 2 * place) * HOUR)
        repo.run(commit, "CI", jobs(failures))
    pulls = [repo.open_pull(f"Proposal {place}", ago=5 * HOUR) for place in range(3)]
    for pull, failures in zip(pulls, (FLAKE, BREAK, BUG), strict=True):
        repo.run(pull, "CI", jobs(failures))
    return pulls
