"""A simulated history of PyTorch's size, written straight into a database: 45 days of 100 commits with 300 jobs each.

About 2% of the jobs fail: known flakes, of which a few strike often and most rarely; failures that never repeat;
outages; and breaks, which fail one test on every platform for a few commits. Each commit comes from a merged PR, and
the jobs of every tenth such PR are stored too.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import accumulate, count
from random import Random
from time import time_ns

from drci import logs
from drci.history.evidence import with_history
from drci.history.outline import days_back, outline
from drci.model.ci import Changes, Commit, Job, Pull, Repo, Run
from drci.model.evidence import Evidence
from drci.model.failure import Checkout, Failure, Kind, Reading
from drci.model.records import Head
from drci.model.report import Report
from drci.store import RepoStore, records
from drci.triage import assess

REPO = Repo(1, "example/large", "https://github.example/example/large", "main")
DAYS, COMMITS_A_DAY, OPEN_PULLS = 45, 100, 60
WORKFLOWS, SHARDS = ("core", "nn", "distributed", "compiler", "export"), range(1, 7)
PLATFORMS = [f"{system}, 3.{minor}" for system in ("linux", "windows") for minor in range(10, 15)]
TESTS_A_SHARD, FLAKES_A_SHARD = 2000, 20
FLAKE_RATE, ONE_OFF_RATE, OUTAGE_RATE = 0.009, 0.003, 0.002  # of jobs
BREAK_EVERY, BREAK_LASTS = 20, 4  # commits
MERGED_EVERY = 10
BUG_RATE = 0.3  # of open PRs
ERRORS = ("TimeoutError: no answer", "AssertionError: Tensor-likes are not close!", "RuntimeError: out of memory")
PACKAGES = tuple((f"package-{number}", "1.0") for number in range(30))

# The first open PRs are the same at every size, so that their verdicts can be compared.
ORDINARY, COMMONEST_FLAKE, EVERY_JOB = 1, 2, 3


@dataclass(frozen=True)
class Slot:
    """A job's place in the matrix. A shard runs the same tests on every platform."""

    workflow: str
    shard: int
    platform: str


SLOTS = [Slot(workflow, shard, platform) for workflow in WORKFLOWS for shard in SHARDS for platform in PLATFORMS]
Failures = Mapping[Slot, Sequence[Failure]]


def fill(
    store: RepoStore,
    commits_a_day: int = COMMITS_A_DAY,
    open_pulls: int = OPEN_PULLS,
    progress: Callable[[str], None] = lambda text: None,
) -> None:
    """Into an empty store, up to the present. Each open PR gets its runs, its head and its report."""
    store.register()
    simulation = _Simulation(store, Random(1), first_id=10_000_000)
    simulation.make_commits(commits_a_day)
    for day in range(DAYS):
        progress(f"Filling day {day + 1} of {DAYS}")
        simulation.run_trunk(range(day * commits_a_day, (day + 1) * commits_a_day))
    progress(f"Opening {open_pulls} PRs")
    for number in range(1, open_pulls + 1):
        simulation.open_pull(number)
    for number in range(1, open_pulls + 1):
        store.save_report(verdict(store, number))
    records.SWEPT_AT.save(store, datetime.now(UTC))


def push(store: RepoStore) -> str:
    """Adds a commit to a filled trunk, with the results of all of its jobs. Returns its SHA."""
    return _Simulation(store, Random(), first_id=time_ns() // 1000).push()  # unseeded, as a database may be kept


def filled_at(store: RepoStore) -> datetime | None:
    """None until `fill` has ended."""
    return records.SWEPT_AT.get(store)


def verdict(store: RepoStore, number: int) -> Report:
    """From the store alone, as of the day on which it was filled."""
    pull, head, now = store.pull(number), store.head(number), filled_at(store) or datetime.now(UTC)
    assert pull and head
    history, runs = outline(store, "main", days_back(now, DAYS)), store.runs([pull.head_sha])[pull.head_sha]
    return assess(with_history(store, Evidence(REPO, pull, history, now, head.changes, runs))).report


def _test(slot: Slot, number: int) -> str:
    return f"test/{slot.workflow}/test_part_{slot.shard}_{number // 100}.py::TestPart::test_case_{number}"


@cache
def _roster(workflow: str, shard: int) -> frozenset[str]:
    return frozenset(_test(Slot(workflow, shard, ""), number) for number in range(TESTS_A_SHARD))


def _failure(slot: Slot, number: int, error: str) -> Failure:
    test, excerpt = _test(slot, number), f"E   {error}\n" * 12
    found = Failure(Kind.TEST, f"{test} - {error}", f"{test} {error}", test, error, test.partition("::")[0])
    return logs.with_signatures(replace(found, line=900, excerpt=excerpt))


def _flake(slot: Slot, rank: int) -> Failure:
    return _failure(slot, rank, ERRORS[rank % len(ERRORS)])


def _word(number: int) -> str:
    """Numbers in an error are masked, so errors that must differ need letters."""
    return str(number).translate(str.maketrans("0123456789", "ghijklmnop"))


_NO_HOST = "curl: (6) Could not resolve host: mirror.example"
_OUTAGE = logs.with_signatures(Failure(Kind.INFRA, _NO_HOST, _NO_HOST, message=_NO_HOST))
_FLAKE_WEIGHTS = list(accumulate(1 / rank for rank in range(1, FLAKES_A_SHARD + 1)))


class _Simulation:
    def __init__(self, store: RepoStore, dice: Random, first_id: int) -> None:
        self.store, self.dice, self.ids = store, dice, count(first_id)
        self.trunk: list[Commit] = []

    def push(self) -> str:
        tip = Commit(self._sha(), self.store.tip("main"), datetime.now(UTC))
        self.store.save_commits([tip])
        self.store.save_tip("main", tip.sha)
        self._save_runs(tip.time, Checkout(tip.sha), self._anyway(len(self.trunk)))
        return tip.sha

    def make_commits(self, commits_a_day: int) -> None:
        store = self.store
        total, end = DAYS * commits_a_day, datetime.now(UTC) - timedelta(hours=2)
        for place in range(total):
            time = end - timedelta(days=(total - 1 - place) / commits_a_day)
            parent, title = self.trunk[-1].sha if self.trunk else None, f"Change {_word(place)} (#{10_000 + place})"
            self.trunk.append(Commit(self._sha(), parent, time, title, "maintainer"))
        store.save_commits(self.trunk)
        store.save_files({commit.sha: (f"src/part_{place}.py",) for place, commit in enumerate(self.trunk)})
        store.save_tip("main", self.trunk[-1].sha)

    def run_trunk(self, places: range) -> None:
        for place in places:
            commit = self.trunk[place]
            merged = self._pull(10_000 + place, commit.time, commit.title)
            self.store.save_pulls([replace(merged, open=False, merged_at=commit.time, merge_commit=commit.sha)])
            checkout, with_rosters = Checkout(commit.sha), place == len(self.trunk) - 1 - BREAK_LASTS - 2
            self._save_runs(commit.time, checkout, self._anyway(place), with_rosters=with_rosters)
            if place % MERGED_EVERY == 1:
                before = self.trunk[place - 1]
                at = before.time + timedelta(minutes=1)
                self._save_runs(at, Checkout(merged.head_sha, before.sha), self._anyway(place - 1))

    def open_pull(self, number: int) -> None:
        last, first_slot = len(self.trunk) - 1, SLOTS[0]
        if number == ORDINARY:  # the trunk's break, three flakes, a failure never seen, an outage, and a bug
            place, failures = last - 2, self._broken(last - 2)
            for index, failure in ((0, _flake(SLOTS[0], 1)), (70, _flake(SLOTS[70], 2)), (130, _flake(SLOTS[130], 5))):
                failures.setdefault(SLOTS[index], []).append(failure)
            failures.setdefault(SLOTS[190], []).append(_failure(SLOTS[190], 1500, ERRORS[0]))
            failures |= {SLOTS[250]: [_OUTAGE]} | self._bug(number, SLOTS[-1])
        elif number == COMMONEST_FLAKE:
            place, failures = last, {first_slot: [_flake(first_slot, 0)]}
        elif number == EVERY_JOB:
            errors = (f"AttributeError: no attribute {_word(each)}" for each in range(5))
            five = list(enumerate(errors, 1000))
            place, failures = last, {slot: [_failure(slot, *each) for each in five] for slot in SLOTS}
        else:
            place = self.dice.randrange(last * 3 // 4, last)
            failures = self._anyway(place)
            failures |= self._bug(number, self.dice.choice(SLOTS)) if self.dice.random() < BUG_RATE else {}
        tested = self.trunk[place]
        pull = self._pull(number, tested.time + timedelta(minutes=5), f"Proposal {_word(number)}")
        self.store.save_pulls([pull])
        changes = Changes(tested, (pull.head_sha,), (f"src/proposal_{number}.py",))
        self.store.save_head(number, Head(pull.head_sha, "main", "main", changes, finished=True))
        self._save_runs(pull.updated_at, Checkout(pull.head_sha, tested.sha), failures)

    def _bug(self, number: int, at: Slot) -> dict[Slot, list[Failure]]:
        failure = _failure(at, 1900, f"KeyError: '{_word(number)}'")
        return {replace(at, platform=platform): [failure] for platform in PLATFORMS}

    def _broken(self, place: int) -> dict[Slot, list[Failure]]:
        """Counted back from the tip, so that the last break is the same at every size. The tip has its fix."""
        episode, offset = divmod(len(self.trunk) - 2 - place, BREAK_EVERY)
        if episode < 0 or offset >= BREAK_LASTS:
            return {}
        at = SLOTS[(episode * 7 + 3) * len(PLATFORMS) % len(SLOTS)]
        failure = _failure(at, 100 + episode, f"ValueError: bad shape {_word(episode)}")
        return {replace(at, platform=platform): [failure] for platform in PLATFORMS}

    def _anyway(self, place: int) -> dict[Slot, list[Failure]]:
        """The failures of good code on that trunk commit."""
        found = self._broken(place)
        for slot in SLOTS:
            if (throw := self.dice.random()) < FLAKE_RATE:
                [rank] = self.dice.choices(range(FLAKES_A_SHARD), cum_weights=_FLAKE_WEIGHTS)
                found.setdefault(slot, []).append(_flake(slot, rank))
            elif throw < FLAKE_RATE + ONE_OFF_RATE:
                error = self.dice.choice((*ERRORS, f"OSError: cannot open {_word(next(self.ids))}"))
                found.setdefault(slot, []).append(_failure(slot, self.dice.randrange(400, 1400), error))
            elif throw < FLAKE_RATE + ONE_OFF_RATE + OUTAGE_RATE:
                found[slot] = [_OUTAGE]
        return found

    def _save_runs(self, at: datetime, checkout: Checkout, failures: Failures, *, with_rosters: bool = False) -> None:
        runs, event, end = [], "pull_request" if checkout.merged_into else "push", at + timedelta(minutes=40)
        for workflow in WORKFLOWS:
            run_id, file, jobs = next(self.ids), f".github/workflows/{workflow}.yml", []
            url = f"{REPO.url}/actions/runs/{run_id}"
            for slot in (slot for slot in SLOTS if slot.workflow == workflow):
                job_id, name = next(self.ids), f"test ({slot.platform}, {slot.shard})"
                found, reading = tuple(failures.get(slot, ())), None
                if found or with_rosters:
                    tests = _roster(workflow, slot.shard) if with_rosters else frozenset()
                    reading = Reading(found, _OUTAGE in found, checkout=checkout, packages=PACKAGES, tests=tests)
                conclusion, link = "failure" if found else "success", f"{url}/job/{job_id}"
                jobs.append(Job(job_id, name, link, conclusion, file, workflow, run_id, 1, at, end, reading=reading))
            conclusion = "failure" if any(job.red for job in jobs) else "success"
            run = Run(run_id, file, workflow, url, event, checkout.head, conclusion, at, end, branch="main")
            runs.append(replace(run, jobs=tuple(jobs)))
        self.store.save_runs([], [checkout.head], end)
        self.store.import_runs(runs)

    def _pull(self, number: int, at: datetime, title: str) -> Pull:
        url, branch = f"{REPO.url}/pull/{number}", f"change-{number}"
        return Pull(number, title, "contributor", url, self._sha(), branch, "main", "", at, body="Words. " * 200)

    def _sha(self) -> str:
        return f"{self.dice.getrandbits(160):040x}"
