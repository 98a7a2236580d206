"""A History, arranged for looking failures up."""

from bisect import bisect_right
from collections import defaultdict
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import accumulate

from drci.model.ci import Commit, JobKey, Run
from drci.model.evidence import History, Need
from drci.model.failure import Failure, Kind
from drci.model.report import Depth
from drci.triage.episodes import Episode, by_commit, by_time, episodes
from drci.triage.executions import Execution, assumed_pass, executions, passed_on_rerun

_Key = tuple[JobKey, str | None, bool]


class Index:
    def __init__(self, history: History) -> None:
        self.history, self.commits = history, history.commits
        self.position = {commit.sha: place for place, commit in enumerate(self.commits)}
        self.merged = {pull.head_sha: pull for pull in history.merged}
        self.brought_by = {pull.merge_commit: pull for pull in history.merged}
        self.sightings: dict[str | None, list[Execution]] = defaultdict(list)
        self.rerun_passes: dict[str | None, list[Execution]] = defaultdict(list)
        self._landed = list(accumulate((commit.time for commit in self.commits), max))
        self._listed: dict[JobKey, list[Execution]] = defaultdict(list)
        self._green: dict[str, list[Run]] = defaultdict(list)  # passed, so nobody has listed their jobs
        self._tolerated: set[JobKey] = set()  # seen red in a green run: continue-on-error
        self._unlisted: dict[tuple[str, str], bool] = {}  # by SHA and workflow: whether all such runs are green
        self._unread: set[tuple[str, JobKey]] = set()
        self._telling: dict[_Key, dict[int | None, Execution]] = {}
        self._chances: dict[_Key, int] = {}
        self._lanes: dict[JobKey, list[Execution]] = {}
        self._episodes: dict[tuple[str | None, bool], list[Episode]] = {}
        for runs in history.runs.values():
            for run in runs:
                self._add(run)
        for run in history.reruns:
            for failure, execution in passed_on_rerun(run):
                self.rerun_passes[failure.signature].append(execution)

    def _add(self, run: Run) -> None:
        if run.jobs is None:
            key, green = (run.head_sha, run.workflow), run.conclusion == "success"
            self._unlisted[key] = green and self._unlisted.get(key, True)
            if green:
                self._green[run.workflow].append(run)
        for execution in executions(run, self.position.get(run.head_sha)):
            job = execution.job
            self._listed[job.key].append(execution)
            for signature in execution.signatures:
                self.sightings[signature].append(execution)
            if job.red and job.reading is None:
                self._unread.add((run.head_sha, job.key))
            if job.red and run.conclusion == "success" and job.attempt == run.attempt:
                self._tolerated.add(job.key)

    def lane(self, lane: JobKey) -> list[Execution]:
        """The job's executions on trunk and on merged PRs. A green run counts as a pass of its usual jobs."""
        if lane not in self._lanes:
            listed = self._listed.get(lane, [])
            green = self._green.get(lane[0], []) if listed and lane not in self._tolerated else []
            runs_on_trunk = any(execution.position is not None for execution in listed)
            self._lanes[lane] = listed + [
                assumed_pass(run, lane[1], place)
                for run in green
                if (place := self.position.get(run.head_sha)) is None or runs_on_trunk
            ]
        return self._lanes[lane]

    def on_trunk(self, lane: JobKey) -> list[Execution]:
        return [execution for execution in self.lane(lane) if execution.position is not None]

    def telling(self, lane: JobKey, failure: Failure) -> dict[int | None, Execution]:
        """By place on trunk, the job's last execution that shows the failure or clears it."""
        key = self._key(lane, failure)
        if key not in self._telling:
            in_order = sorted(self.on_trunk(lane), key=by_commit)
            self._telling[key] = {each.position: each for each in in_order if each.tells(failure)}
        return self._telling[key]

    def chances(self, lane: JobKey, failure: Failure) -> int:
        """How many of the job's executions on good code could have had the failure."""
        key = self._key(lane, failure)
        if key not in self._chances:
            self._chances[key] = sum(each.tells(failure) for each in self.lane(lane))
        return self._chances[key]

    def _key(self, lane: JobKey, failure: Failure) -> _Key:
        """Failures that history has never seen all look alike from here, and share an entry."""
        return lane, failure.signature if failure.signature in self.sightings else None, failure.kind is Kind.BUILD

    def trunk_episodes(self, failure: Failure) -> list[Episode]:
        """The failure's stretches of trunk commits."""
        return self._find_episodes(failure, in_time=False)

    def timed_episodes(self, failure: Failure) -> list[Episode]:
        """The failure's stretches of time, on trunk and on merged PRs alike."""
        return self._find_episodes(failure, in_time=True)

    def _find_episodes(self, failure: Failure, *, in_time: bool) -> list[Episode]:
        key = failure.signature, in_time
        if key not in self._episodes:
            lanes = sorted({seen.job.key for seen in self.sightings.get(failure.signature, ())})
            rows = [self.lane(lane) if in_time else self.on_trunk(lane) for lane in lanes]
            self._episodes[key] = episodes(failure, rows, by_time if in_time else by_commit, self._reverts)
        return self._episodes[key]

    @cached_property
    def _reverts(self) -> frozenset[str]:
        return frozenset(commit.sha for commit in self.commits if is_revert(commit))

    def tip_at(self, time: datetime) -> int | None:
        """The place of the newest trunk commit at that time."""
        place = bisect_right(self._landed, time) - 1
        return place if place >= 0 else None

    def lacks(self, place: int, lane: JobKey, *, trust_green: bool = True) -> Need | None:
        """What must still be read to know how the job went at that trunk commit."""
        sha = self.commits[place].sha
        green = self._unlisted.get((sha, lane[0]))
        unlisted = green is not None and not (green and trust_green and lane not in self._tolerated)
        return Need(sha, *lane) if unlisted or sha not in self.history.runs or (sha, lane) in self._unread else None

    @cached_property
    def depth(self) -> Depth:
        window = [commit for commit in self.commits if commit.time >= self.history.since]
        read = [commit for commit in window if is_read(self.history, commit.sha)]
        merged = sum(is_read(self.history, sha) for sha in self.merged)
        return Depth(len(read), len(window), merged, read[0].time if read else None)


@lru_cache(maxsize=4)
def index_of(history: History) -> Index:
    return Index(history)


def is_revert(commit: Commit) -> bool:
    return commit.title.lower().lstrip("[").startswith(("revert", "back out", "backout"))


def is_read(history: History, sha: str) -> bool:
    """Whether every failure at that commit is known."""
    return sha in history.runs and all(
        run.conclusion == "success" and run.attempt == 1
        if run.jobs is None
        else all(job.reading for job in run.executions if job.red)
        for run in history.runs[sha]
    )
