"""The made-up repository that `drci demo` shows: two weeks of a reinforcement-learning library, and its open PRs."""

from collections.abc import Mapping
from datetime import timedelta

from drci.fake.hub import DemoGitHub
from drci.fake.issues import Pull
from drci.fake.outcomes import PASS, Outcome, failed, pytest_log
from drci.fake.repo import FakeRepo
from drci.fake.timings import make_up_timings
from drci.fake.tracebacks import TRACEBACKS
from drci.fake.world import Commit

NAME = "example/rl"
COMMIT_INTERVAL = timedelta(hours=13)
FIRST_MERGED, FIRST_PULL = 385, 412
AUTHORS = ("author-a", "author-b", "author-c")
SETTINGS = {"bench": {"runners": {"cpu": "linux-cpu", "cuda": "linux-gpu"}}}

CPU = tuple(f"tests-cpu ({version})" for version in ("3.10", "3.11", "3.12", "3.13"))
GPU, OLD_DEPS, GYM, DOCS, LINT = "tests-gpu (3.12, 12.8)", "tests-olddeps (3.10)", "gym", "build-docs", "python-source"
WORKFLOWS = {"Unit-tests on Linux": (*CPU, GPU, OLD_DEPS), "Libs Tests": (GYM,), "Docs": (DOCS,), "Lint": (LINT,)}

TRUNK = (
    ("[Feature] Add a sliding-window sampler", "rl/data/samplers.py"),
    ("[Doc] Explain done and truncated", "docs/envs.rst"),
    ("[BugFix] Keep the device of empty specs", "rl/data/specs.py"),
    ("[Test] Cover nested reward keys", "test/test_envs.py"),
    ("[Performance] Stack trajectories lazily", "rl/collectors/utils.py"),
    ("[Feature] Add an entropy schedule to SAC", "rl/objectives/sac.py"),
    ("[Refactor] Split the transforms module", "rl/envs/transforms.py"),
    ("[BugFix] Seed each worker once", "rl/envs/batched.py"),
    ("[Doc] Add a tutorial on recurrent policies", "docs/recurrent.rst"),
    ("[Feature] Log gradient norms", "rl/trainers/hooks.py"),
    ("[BugFix] Clamp the scale of TanhNormal", "rl/modules/distributions.py"),
    ("[Refactor] Remove deprecated aliases", "rl/__init__.py"),
    ("[Feature] Save storages as memory maps", "rl/data/storages.py"),
    ("[Test] Shorten the trainer tests", "test/test_trainer.py"),
    ("[Feature] Support Gymnasium's autoreset modes", "rl/envs/gym.py"),
    ("[Doc] List the supported simulators", "docs/libs.rst"),
    ("[BugFix] Close pipes on shutdown", "rl/envs/batched.py"),
    ("[Performance] Vectorise TD(lambda)", "rl/objectives/value.py"),
    ("[Feature] Add action masks to DQN", "rl/objectives/dqn.py"),
    ("[Doc] Correct the PPO example", "docs/ppo.rst"),
    ("[BugFix] Broadcast done flags in TD(lambda)", "rl/objectives/value.py"),
    ("[Feature] Add a CSV logger", "rl/record/csv.py"),
    ("[Test] Cover empty batches", "test/test_rb.py"),
    ("[Doc] Describe checkpoint formats", "docs/trainers.rst"),
)
GYM_BROKEN = range(14, len(TRUNK))
VALUE_BROKEN = range(17, 20)
COLLECTOR_FLAKES = {2: CPU[1], 6: CPU[3], 9: CPU[1], 13: CPU[0], 16: CPU[1], 22: CPU[2]}

GYM_BREAK = {"test/test_libs.py::TestGym::test_autoreset": "AttributeError: 'TimeLimit' object has no attribute 'mode'"}
VALUE_BREAK = {"test/test_value.py::test_td_lambda[True]": "RuntimeError: done and reward must have the same shape"}
COLLECTOR_FLAKE = {"test/test_collectors.py::test_async_shutdown": "TimeoutError: worker 1 did not stop within 10 s"}
BUFFER_BUG = {
    f"test/test_rb.py::TestPrioritized::test_update[{storage}]": "KeyError: 'priority_weight'"
    for storage in ("list", "tensor")
}
PPO_BUG = {"test/test_cost.py::TestPPO::test_clip": "TypeError: forward() missing 1 required argument: 'clip_value'"}
FRAMES_BUG = {"test/test_transforms.py::TestCatFrames::test_reset": "AssertionError: stale frames survived the reset"}
RESUME_DOUBT = {"test/test_trainer.py::test_resume": "TimeoutError: the checkpoint was not read within 30 s"}
OTHER_TESTS = [f"test/test_specs.py::test_bounds[{size}]" for size in range(8)]

SEGFAULT = """\
=========================== test session starts ===========================
collected 214 items

test/test_rb.py::TestPrioritized::test_sample[cpu] PASSED [ 41%]
test/test_rb.py::TestPrioritized::test_sample[cuda] Fatal Python error: Segmentation fault

Current thread 0x00007f3a5c1d2740 (most recent call first):
  File "/src/rl/data/segment_tree.py", line 88 in scan_lower_bound
  File "/src/test/test_rb.py", line 301 in test_sample
./ci.sh: line 31:  2207 Segmentation fault      (core dumped) python -m pytest test
Traceback (most recent call last):
  File "/runner/wrapper.py", line 57, in <module>
    main()
  File "/runner/wrapper.py", line 24, in main
    raise RuntimeError(f"Command {command} failed with exit code {code}")
RuntimeError: Command docker exec -t 5be1c09a77d2 /exec failed with exit code 139
"""
UNUSED_IMPORT = """\
flake8...................................................................Failed
- hook id: flake8
- exit code: 1

rl/data/samplers.py:9:1: F401 'warnings' imported but unused
"""
NETWORK_FAULT = """\
Cloning into 'tensordict'...
fatal: unable to access 'https://git.example/tensordict.git/': Could not resolve host: git.example
"""

BENCH_TITLE = "Benchmark {head} against {base} on {device}: {ticket}"
PATCHES = {  # only the numbers of their added lines matter
    "rl/data/samplers.py": "@@ -8,0 +9,1 @@\n+\n@@ -211,0 +213,3 @@\n+\n+\n+",
    "rl/objectives/ppo.py": "@@ -401,0 +402,1 @@\n+",
}


def build(hub: DemoGitHub) -> FakeRepo:
    """Builds the trunk, and four PRs with the everyday kinds of failure."""
    repo = hub.repo(NAME)
    repo.workflow("drci bench", "drci-bench.yml", run_name=BENCH_TITLE)
    repo.on_dispatch = make_up_timings
    repo.patches = PATCHES
    trunk = []
    for index, (title, file) in enumerate(TRUNK):
        ago = COMMIT_INTERVAL * (len(TRUNK) - index)
        author = AUTHORS[index % len(AUTHORS)]
        trunk.append(repo.commit(f"{title} (#{FIRST_MERGED + index})", files=[file], author=author, ago=ago))
        flake = {COLLECTOR_FLAKES[index]: _tests(COLLECTOR_FLAKE)} if index in COLLECTOR_FLAKES else {}
        _run_ci(repo, trunk[-1], _broken_at(index) | flake)

    def propose(title: str, file: str, index: int, red: Mapping[str, Outcome]) -> Pull:
        ago = hub.now() - trunk[index].time - timedelta(hours=3)
        number = FIRST_PULL + len(repo.pulls)
        pull = repo.open_pull(title, files=[file], at=trunk[index], number=number, ago=ago)
        _run_ci(repo, pull, {**_broken_at(index), **red})
        return pull

    own = {**dict.fromkeys((*CPU, OLD_DEPS), _tests(BUFFER_BUG)), GPU: failed(SEGFAULT), LINT: failed(UNUSED_IMPORT)}
    propose("[Feature] Prioritise whole trajectories", "rl/data/samplers.py", 12, own)
    propose("[Feature] Clip the value loss in PPO", "rl/objectives/ppo.py", 18, dict.fromkeys(CPU, _tests(PPO_BUG)))
    unlucky = {CPU[1]: _tests(COLLECTOR_FLAKE), CPU[3]: failed(NETWORK_FAULT, exit_code=128)}
    frames = dict.fromkeys((GPU, OLD_DEPS), _tests(FRAMES_BUG))
    propose("[Performance] Reuse the buffer of CatFrames", "rl/envs/transforms.py", 11, unlucky | frames).label(
        "benchmark"
    )
    propose("[Doc] Explain how to resume training", "docs/trainers.rst", 23, unlucky)
    return repo


def add_rarer_cases(repo: FakeRepo) -> None:
    """Adds PRs that fix the trunk, skip its failing test, are in doubt or cannot be merged, and a disabled test."""
    repo.protection[repo.trunk] = [DOCS, LINT]
    broken = _broken_at(len(TRUNK) - 1)

    def propose(title: str, file: str, red: Mapping[str, Outcome]) -> Pull:
        pull = repo.open_pull(
            title, files=[file], author=AUTHORS[len(repo.pulls) % len(AUTHORS)], ago=timedelta(hours=2)
        )
        _run_ci(repo, pull, red)
        return pull

    fixed = Outcome("success", pytest_log({}, [*OTHER_TESTS, *GYM_BREAK]))
    propose("[BugFix] Read the autoreset mode from the metadata", "rl/envs/gym.py", {GYM: fixed})
    skipped = Outcome("success", pytest_log({}, OTHER_TESTS, skipped=list(GYM_BREAK)))
    propose("[CI] Get the Libs tests green", "test/test_libs.py", {GYM: skipped})
    propose("[Feature] Compress checkpoints", "rl/record/archive.py", broken | {CPU[2]: _tests(RESUME_DOUBT)})
    propose("[Doc] Add a glossary", "docs/glossary.rst", broken | {DOCS: failed(NETWORK_FAULT, exit_code=128)})
    repo.issue("DISABLED test_render (TestGym)", labels=["skipped"], ago=timedelta(days=3))


def _broken_at(index: int) -> dict[str, Outcome]:
    gym = {GYM: _tests(GYM_BREAK)} if index in GYM_BROKEN else {}
    return gym | (dict.fromkeys((GPU, OLD_DEPS), _tests(VALUE_BREAK)) if index in VALUE_BROKEN else {})


def _tests(failures: Mapping[str, str]) -> Outcome:
    return failed(pytest_log(failures, OTHER_TESTS, tracebacks=TRACEBACKS))


def _run_ci(repo: FakeRepo, target: Commit | Pull, red: Mapping[str, Outcome]) -> None:
    for workflow, jobs in WORKFLOWS.items():
        repo.run(target, workflow, {job: red.get(job, PASS) for job in jobs})
