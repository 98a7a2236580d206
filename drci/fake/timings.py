"""Plays the demo's benchmark runner. Nothing is measured, as the machine's name tells the reader."""

import json
from dataclasses import dataclass
from random import Random

from drci.fake.outcomes import PASS
from drci.fake.runs import Run
from drci.fake.world import Commit

PAIRS = 8
MACHINE = {"cpu": {"brand_raw": "an imaginary machine: these timings are made up"}}
BENCHMARKS = {  # each one's seconds before any change, and its noise
    "test_envs.py::test_cat_frames[4]": (412e-6, 0.01),
    "test_envs.py::test_transformed_reset": (1.9e-3, 0.01),
    "test_envs.py::test_step_mdp": (23e-6, 0.01),
    "test_collectors.py::test_single": (0.118, 0.01),
    "test_collectors.py::test_async": (0.064, 0.08),
    "test_losses.py::test_ppo[backward]": (7.4e-3, 0.01),
    "test_values.py::test_gae[vectorised]": (640e-6, 0.01),
    "test_replay_buffers.py::test_sample[tensor]": (155e-6, 0.01),
}


@dataclass(frozen=True)
class Effect:
    """What one commit does to one benchmark."""

    title: str  # a part of the commit's title
    benchmark: str
    factors: dict[str, float]  # on its time, by device
    function: str = ""  # in which a slower benchmark spends the added time


EFFECTS = (
    Effect("Reuse the buffer of CatFrames", "test_envs.py::test_cat_frames[4]", {"cpu": 0.78, "cuda": 0.86}),
    Effect("Reuse the buffer of CatFrames", "test_envs.py::test_transformed_reset", {"cuda": 1.11}, "CatFrames._reset"),
    Effect("Vectorise TD(lambda)", "test_values.py::test_gae[vectorised]", {"cpu": 0.7, "cuda": 0.5}),
    Effect("Save storages as memory maps", "test_replay_buffers.py::test_sample[tensor]", {"cpu": 1.24}, "Storage.get"),
)


def make_up_timings(run: Run) -> None:
    device, commits = run.inputs["device"], run.repo.commits
    sides = {side: commits[run.inputs[side]] for side in ("base", "head")}
    names = run.inputs.get("only", "").splitlines() or list(BENCHMARKS)
    seconds = {side: {name: _seconds(name, commit, device) for name in names} for side, commit in sides.items()}
    hot_spots = {
        name: [{"function": effect.function, "file": commit.files[0], "added": added * 0.9, "edited": True}]
        for commit in sides["head"].since(sides["base"])
        for effect in EFFECTS
        if effect.title in commit.title and (name := effect.benchmark) in names
        if (added := seconds["head"][name] - seconds["base"][name]) > 0
    }
    dice, files = Random(device), {}
    for pair in range(PAIRS):
        for side in sides:
            times = {name: seconds[side][name] * dice.lognormvariate(0, BENCHMARKS[name][1]) for name in names}
            entries = [
                {"fullname": name, "stats": {"min": time * 0.97, "median": time, "mean": time, "max": time * 1.2}}
                for name, time in times.items()
            ]
            extras = {"hot_spots": hot_spots} if side == "head" else {}
            files[f"{side}/{pair}.json"] = json.dumps({"benchmarks": entries, "machine_info": MACHINE, **extras})
    run.attach("drci-bench", files)
    run.finish({"bench": PASS})


def _seconds(name: str, commit: Commit, device: str) -> float:
    seconds, titles = BENCHMARKS[name][0], [ancestor.title for ancestor in commit.lineage()]
    for effect in EFFECTS:
        if effect.benchmark == name and any(effect.title in title for title in titles):
            seconds *= effect.factors.get(device, 1)
    return seconds
