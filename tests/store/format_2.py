"""The repository behind fixtures/format-2.json and tests/cli/fixtures/evidence-2.json, which drci 0.2.0 wrote.

The first holds the rows, comments and issues of one sweep, and the second the evidence of the PR with every kind of
failure. Never rewrite those files, nor change what is built here: every release must open them.
"""

from datetime import timedelta

HOUR = timedelta(hours=1)
FLAKE = {"tests/test_belts.py::test_slip": "TimeoutError: no answer from 0x7f3a5c1d2740"}
BREAK = {"tests/test_gears.py::test_turn": "KeyError: 'teeth'"}
FIXED_BREAK = {"tests/test_axles.py::test_spin": "AttributeError: 'Axle' object has no attribute 'speed'"}
BUG = {"tests/test_keys.py::test_fit": "ValueError: the key does not fit"}
OTHER_BUG = {"tests/test_cogs.py::test_mesh": "TypeError: mesh() takes 1 argument"}
TESTS = (*FLAKE, *BREAK, *FIXED_BREAK, *BUG, *OTHER_BUG)
TRUNK = ({}, FLAKE, {}, FIXED_BREAK, FIXED_BREAK, {}, FLAKE, {}, {}, FLAKE, {}, {}, BREAK, BREAK)
RERUN_AT = 9  # the trunk commit whose flake passed on a rerun
DISPUTE = "/drci wrong: This is a flake"


def build(fake, repo):
    """`fake` is the package of the fake GitHub. Returns PRs with the flake, the break, a bug, and all three."""

    def outcome(failures):
        log = fake.pytest_log(failures, passed=[test for test in TESTS if test not in failures])
        return fake.failed(log) if failures else fake.Outcome("success", log)

    def jobs(*failures):
        return {f"test (3.{11 + place})": outcome(failing) for place, failing in enumerate(failures)}

    for place, failures in enumerate(TRUNK):
        commit = repo.commit(f"Change {place}", files=[f"part_{place}.py"], ago=(44 - 2 * place) * HOUR)
        run = repo.run(commit, "CI", jobs(failures, {}, {}))
        if place == RERUN_AT:
            run.rerun({"test (3.11)": outcome({})})
    pulls = [repo.open_pull(f"Proposal {place}", author=f"author-{place}", ago=5 * HOUR) for place in range(4)]
    results = ((FLAKE, {}, {}), (BREAK, {}, {}), (BUG, BUG, BUG), (BREAK, FLAKE, OTHER_BUG))
    for pull, failures in zip(pulls, results, strict=True):
        repo.run(pull, "CI", jobs(*failures))
    return pulls
