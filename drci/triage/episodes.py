"""Defines "break" and "flake". The result is stored, and verdicts, pages, commands and issues all read it.

A failure's sightings on good code fall into episodes. An episode is a break if chance does not explain it, and
`triage.ends` says what became of it. Every other sighting that went away is a flake.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from math import comb

from drci.model.ci import JobKey
from drci.model.failure import Failure, Kind
from drci.model.history import BreakState, Execution, Need, StoredEpisode, StoredPast, identity
from drci.model.ran import Ran
from drci.triage.chain import is_revert
from drci.triage.ends import end_of, pass_in_a_new_job
from drci.triage.timeline import Timeline

REPEATABLE = (Kind.BUILD, Kind.LINT)  # the same code gives the same result
NOT_THE_CODE = (Kind.INFRA, Kind.GATE)  # these are neither breaks nor flakes
RECURRENT = 3  # a failure with more episodes than this has a rate by which to judge each of them
BY_CHANCE = 0.003  # an episode is a break when that rate would give fewer than this many like it
CLEAN_PRIOR = 5  # clean executions that are added to a rate's count, so that a few sightings never give a rate near 1
_ABOUT_THE_PULL = re.compile(r"(?i)\b(pull.request|pr|labels?|title|milestone|description|changelog|approvals?)\b")

Order = Callable[[Execution], tuple[int, datetime]]


@dataclass(frozen=True, slots=True)
class Episode:
    """Executions that show a failure with no clean one between them, joined across the jobs that have it."""

    seen: tuple[Execution, ...]  # in order
    before: Execution | None  # the last clean execution before it
    after: Execution | None  # the first clean execution after it; None while it goes on
    longest: int = 1  # the most sightings in a row that one job had
    is_break: bool = False
    beyond_chance: bool = False  # the rate of the failure's other episodes does not explain it
    # Only an episode that breaks the trunk has these:
    state: BreakState = BreakState.BROKEN
    end: Execution | None = None  # the execution that showed the state, unless that is BROKEN
    unread: tuple[Need, ...] = ()  # what must be read to be sure of the state

    @property
    def jobs(self) -> set[JobKey]:
        return {execution.job for execution in self.seen}

    def covers(self, time: datetime) -> bool:
        return not ((self.before and time < self.before.time) or (self.after and time > self.after.began))


@dataclass(frozen=True, slots=True)
class Past:
    """All that history says about one failure."""

    on_trunk: tuple[Episode, ...] = ()  # its episodes along the trunk's commits
    in_time: tuple[Episode, ...] = ()  # its episodes in time, on the trunk and on merged PRs alike
    flakes: tuple[Execution, ...] = ()  # where it struck good code outside any break, or went on a rerun; newest first
    unread: tuple[Need, ...] = ()  # what could yet show that those few flakes were a break

    @property
    def breaks(self) -> list[Episode]:
        return [episode for episode in self.on_trunk if episode.is_break]

    def breaks_the_trunk(self, episode: Episode) -> bool:
        """Tells whether an episode is a break, or a lone sighting that lasts and is no known flake."""
        return episode.is_break or episode.end is not None or (episode.after is None and not self.flakes)


def past_of(timeline: Timeline, failure: Failure, counts: Mapping[JobKey, int] | None = None) -> Past:
    """Works out a failure's past. Where the trunk is not the default branch, the flakes of that branch count too.

    `counts` gives each job's executions from the failure's first sighting to its last; by default, in the window.
    """
    if failure.kind in NOT_THE_CODE:
        return Past()
    key, own = identity(failure), timeline.history.branch
    others = {seen.branch for seen in timeline.sightings.get(key, ()) if timeline.place(seen) is None} - {own}
    past, *elsewhere = (_past_on(timeline, failure, branch, counts) for branch in (own, *others))
    flakes = {flake.id: flake for one in (past, *elsewhere) for flake in one.flakes}
    in_time = (episode for one in (past, *elsewhere) for episode in one.in_time)
    breaks = [episode for episode in in_time if episode.is_break and spans_runs(episode)]
    for failed in _gone_on_a_rerun(timeline, failure):
        if not any(episode.covers(failed.began) for episode in breaks):  # a rerun also passes once a package is mended
            flakes[failed.id] = failed
    past = replace(past, flakes=tuple(sorted(flakes.values(), key=lambda flake: (flake.began, flake.id), reverse=True)))
    return _with_ends(timeline, failure, past)


def hides(execution: Execution, failure: Failure) -> bool:
    """Tells whether the same test failed there. Behind another error, this one may still be."""
    return failure.test is not None and any(other.test == failure.test for other in execution.failures)


def spans_runs(episode: Episode) -> bool:
    return len({seen.run_id for seen in episode.seen}) > 1


def chance_of(seen: Sequence[Execution], rate: float, jobs: int) -> float:
    """Returns the chance that a flake of this rate, which has struck once, strikes so many jobs of the same run."""
    in_run = defaultdict(set)
    for execution in seen:
        in_run[execution.run_id].add(execution.job)
    widest = max(map(len, in_run.values()))
    return comb(max(jobs, widest) - 1, widest - 1) * rate ** (widest - 1)


# The stored form


def to_store(past: Past) -> StoredPast:
    def stored(episode: Episode) -> StoredEpisode:
        before, after, end = (one.id if one else None for one in (episode.before, episode.after, episode.end))
        seen, judged = tuple(one.id for one in episode.seen), (episode.is_break, episode.beyond_chance, episode.state)
        return StoredEpisode(seen, before, after, episode.longest, *judged, end, episode.unread)

    flakes = tuple(flake.id for flake in past.flakes)
    return StoredPast(tuple(map(stored, past.on_trunk)), tuple(map(stored, past.in_time)), flakes, past.unread)


def past_in(timeline: Timeline, failure: Failure) -> Past:
    """Returns the part of a failure's stored past that lies within the history's window.

    Evidence that was saved before pasts were stored holds the executions from which to work one out.
    """
    history = timeline.history
    if (stored := history.pasts.get(identity(failure) or "")) is None:
        past = past_of(timeline, failure)
    else:
        flakes = tuple(timeline.by_id[number] for number in stored.flakes if number in timeline.by_id)
        past = Past(_restored(timeline, stored.on_trunk), _restored(timeline, stored.in_time), flakes, stored.unread)
    return replace(
        past,
        flakes=tuple(flake for flake in past.flakes if flake.time >= history.since),
        unread=tuple(need for need in past.unread if need.sha in timeline.chain.places),
    )


def _restored(timeline: Timeline, stored: Sequence[StoredEpisode]) -> tuple[Episode, ...]:
    def known(number: int | None, beside: Sequence[Execution] = ()) -> Execution | None:
        execution = timeline.by_id.get(number or 0)
        if execution is None or (execution.on_trunk and timeline.place(execution) is None):
            return None
        same_workflow = (one.job for one in beside if one.job[0] == execution.job[0])
        return execution if execution.name else replace(execution, job=next(same_workflow, execution.job))

    episodes = []
    for one in stored:
        if seen := tuple(filter(None, map(known, one.seen))):
            before, after, end = known(one.before, seen), known(one.after, seen[::-1]), known(one.end, seen[::-1])
            judged = one.is_break, one.beyond_chance, one.state
            episodes.append(Episode(seen, before, after, one.longest, *judged, end, one.unread))
    return tuple(episodes)


# Sightings to episodes


def _past_on(timeline: Timeline, failure: Failure, branch: str | None, counts: Mapping[JobKey, int] | None) -> Past:
    is_own = branch == timeline.history.branch

    def belongs(execution: Execution) -> bool:
        return is_own if timeline.place(execution) is not None else execution.branch == branch

    sightings = list(filter(belongs, timeline.sightings.get(identity(failure), ())))
    jobs = sorted({seen.job for seen in sightings})
    good = [[e for e in timeline.of_job(job) if belongs(e) and timeline.is_conclusive(e, failure)] for job in jobs]
    trunk = [[execution for execution in of_job if execution.on_trunk] for of_job in good]
    on_trunk = _episodes(timeline, failure, trunk, lambda one: (timeline.place(one) or 0, one.time))
    in_time = _episodes(timeline, failure, good, lambda one: (0, one.time))
    unread: list[Need] = []
    is_rare = is_own and len(in_time) <= RECURRENT
    if is_rare:
        on_trunk = [_by_its_files(timeline, episode, unread) for episode in on_trunk]
    ran = {job: timeline.executions_of(job) if counts is None else counts.get(job, 0) for job in jobs}
    on_trunk = _with_breaks_marked(timeline, failure, on_trunk, ran)
    in_time = _with_breaks_marked(timeline, failure, _as_on_the_trunk(in_time, on_trunk), ran)
    on_trunk = _as_in_time(on_trunk, in_time)
    if is_rare:
        if sum(not episode.is_break for episode in in_time) == 1:
            on_trunk = [_by_pulls(timeline, failure, episode) for episode in on_trunk]
        unread += [need for one in on_trunk if not one.is_break for need in _unread_beside(timeline, one)]
    no_flakes = [one for one in (*on_trunk, *in_time) if one.is_break]
    no_flakes += [episode for episode in in_time if not _went_away(timeline, failure, episode)]
    excluded = {seen.id for episode in no_flakes for seen in episode.seen}
    flakes = [seen for seen in sightings if seen.id not in excluded and failure.kind not in REPEATABLE]
    flakes = [flake for flake in flakes if flake.on_trunk or _trunk_was_clean(timeline, flake, failure, on_trunk)]
    if len(flakes) == 1 and timeline.code_of(flakes[0]) not in timeline.results(flakes[0].job, failure) and is_own:
        flakes = []  # on a merged PR alone, it may be a break that no run of the trunk met
    return Past(tuple(on_trunk), tuple(in_time), tuple(flakes), tuple(unread))


def _episodes(timeline: Timeline, failure: Failure, of_jobs: Sequence[list[Execution]], order: Order) -> list[Episode]:
    """Joins the jobs' streaks into episodes. `of_jobs` has the conclusive executions of each job that had it."""
    streaks = [streak for of_job in of_jobs for streak in _streaks(timeline, failure, sorted(of_job, key=order))]
    groups: list[list[Episode]] = []
    end = None
    for streak in sorted(streaks, key=lambda streak: order(streak.seen[0])):
        # A streak joins a group if it began before anything showed that the group had ended.
        start = streak.seen[0]
        if not groups or (end is not None and (order(end) <= order(start) or end.sha == start.sha)):
            groups.append([])
        groups[-1].append(streak)
        end = _end_of_streaks(groups[-1], order)
    return [_joined(group, order) for group in groups]


def _streaks(timeline: Timeline, failure: Failure, of_job: Sequence[Execution]) -> Iterator[Episode]:
    seen: list[Execution] = []
    before = None
    for execution in of_job:
        if timeline.shows(execution, failure):
            seen.append(execution)
            continue
        if seen:
            yield Episode(tuple(seen), before, execution, len(seen))
        seen, before = [], execution
    if seen:
        yield Episode(tuple(seen), before, pass_in_a_new_job(timeline, failure, seen[-1]), len(seen))


def _end_of_streaks(streaks: Sequence[Episode], order: Order) -> Execution | None:
    """Returns the pass that ends the streaks, if any. A pass does not if another job failed in that run or later."""
    last = max(order(streak.seen[-1]) for streak in streaks)
    ends = (one.after for one in streaks if one.after and (order(one.after) > last or order(one.seen[-1]) == last))
    return min(ends, key=order, default=None)


def _joined(streaks: Sequence[Episode], order: Order) -> Episode:
    if len(streaks) == 1:
        return streaks[0]
    seen = sorted((execution for streak in streaks for execution in streak.seen), key=order)
    starts = [streak.before for streak in streaks if streak.before and order(streak.before) <= order(seen[0])]
    longest = max(streak.longest for streak in streaks)
    return Episode(tuple(seen), max(starts, key=order, default=None), _end_of_streaks(streaks, order), longest)


def _went_away(timeline: Timeline, failure: Failure, episode: Episode) -> bool:
    return episode.after is not None and timeline.ran(episode.after, failure) is not Ran.SKIPPED


def _gone_on_a_rerun(timeline: Timeline, failure: Failure) -> list[Execution]:
    """Returns the sightings that a rerun cleared, less checks of a PR's labels, which pass once the label is set."""
    passed_later = timeline.passed_later.get(identity(failure), ())
    return [failed for failed in passed_later if not _checks_the_pull(timeline, failed, failure)]


# Which episodes are breaks


def _with_breaks_marked(
    timeline: Timeline, failure: Failure, episodes: Sequence[Episode], ran: Mapping[JobKey, int]
) -> list[Episode]:
    """Judges the shortest episodes first. Each that chance explains raises the rate by which the next is judged."""
    if failure.kind in REPEATABLE:
        return [replace(episode, is_break=True, beyond_chance=True) for episode in episodes]
    sightings = Counter(seen.job for episode in episodes for seen in episode.seen)
    flaked = Counter(job for episode in episodes for job in episode.jobs)  # a break counts once for each of its jobs
    reruns, judged = _gone_on_a_rerun(timeline, failure), list(episodes)
    has_flaked = False

    def rate(jobs: set[JobKey], besides: set[JobKey], more: int) -> float:
        hits = sum(flaked[job] for job in jobs) - len(besides) + more
        return hits / (hits + sum(max(0, ran[job] - sightings[job]) for job in jobs) + CLEAN_PRIOR)

    for place, episode in sorted(enumerate(episodes), key=lambda pair: len(pair[1].seen)):
        jobs, is_break, beyond_chance = episode.jobs, episode.is_break, False
        if len(episode.seen) > 1 or len(episodes) <= RECURRENT:
            other_reruns = sum(not episode.covers(failed.began) for failed in reruns)
            more = int(other_reruns > 0 and len(episodes) == 1)
            pooled = rate(set(flaked), jobs, more)
            as_long = max(pooled, rate(jobs, jobs, more)) ** (episode.longest - 1)
            beyond_chance = len(episodes) * min(as_long, chance_of(episode.seen, pooled, len(flaked))) < BY_CHANCE
            if len(episodes) > RECURRENT:
                is_break = is_break or beyond_chance
            else:
                is_break = is_break or _is_rare_break(timeline, episode, has_flaked or other_reruns > 0)
        if not is_break:
            flaked.update(Counter(seen.job for seen in episode.seen) - Counter(jobs))
            has_flaked = has_flaked or _went_away(timeline, failure, episode)
        judged[place] = replace(episode, is_break=is_break, beyond_chance=beyond_chance)
    return judged


def _is_rare_break(timeline: Timeline, episode: Episode, is_known_flake: bool) -> bool:
    """Judges a failure that is too rare to have a rate. Twice is enough, unless there is a sign of a flake."""
    first, last, before, after = episode.seen[0], episode.seen[-1], episode.before, episode.after
    place = timeline.place(after) if after else None
    if after and place is not None and after.sha != last.sha and is_revert(timeline.chain.commits[place]):
        return True
    same_code = (before and before.sha == first.sha) or (after and after.sha == last.sha)
    by_a_rerun = (before and before.run_id == first.run_id) or (after and after.run_id == last.run_id)
    return len(episode.seen) > (2 if is_known_flake or by_a_rerun or (same_code and not spans_runs(episode)) else 1)


def _by_its_files(timeline: Timeline, episode: Episode, unread: list[Need]) -> Episode:
    """Counts an episode as a break if it came and went with edits to one file that not every commit edits."""
    before, first, after = episode.before, episode.seen[0], episode.after
    if len(episode.seen) > 2 or not (before and after) or before.sha == first.sha or after.sha == episode.seen[-1].sha:
        return episode
    files, shas = timeline.history.files, (first.sha, after.sha, before.sha)
    if missing := [Need(sha, files=True) for sha in shas if sha not in files]:
        unread += missing if len(episode.seen) == 1 else ()
        return episode
    began_with, ended_with, earlier = (set(files[sha]) for sha in shas)
    return replace(episode, is_break=bool(began_with & ended_with - earlier))


def _by_pulls(timeline: Timeline, failure: Failure, episode: Episode) -> Episode:
    """Counts the trunk's one sighting as a break if PRs had it too, and most of them were tested on that code."""
    on_pulls = timeline.on_pulls.get(identity(failure))
    if episode.is_break or episode.after is None or not on_pulls or timeline.passed_later.get(identity(failure)):
        return episode
    places = places_of(timeline, episode)
    tested = {s.sha: timeline.code_of(s) if s.merged_into else timeline.chain.tip_at(s.time) for s in on_pulls}
    return replace(episode, is_break=2 * sum(place in places for place in tested.values()) > len(tested))


def _as_on_the_trunk(in_time: Sequence[Episode], on_trunk: Sequence[Episode]) -> list[Episode]:
    """Counts an episode in time as a break if all of its sightings belong to a break along the trunk's commits."""
    broken = {seen for episode in on_trunk if episode.is_break for seen in episode.seen}
    return [replace(episode, is_break=True) if broken.issuperset(episode.seen) else episode for episode in in_time]


def _as_in_time(on_trunk: Sequence[Episode], in_time: Sequence[Episode]) -> list[Episode]:
    """Counts an episode along the trunk's commits as a break if it shares one with merged PRs."""
    with_pulls = (one for one in in_time if one.is_break and not all(seen.on_trunk for seen in one.seen))
    broken = {seen for episode in with_pulls for seen in episode.seen}
    return [episode if broken.isdisjoint(episode.seen) else replace(episode, is_break=True) for episode in on_trunk]


def _with_ends(timeline: Timeline, failure: Failure, past: Past) -> Past:
    on_trunk, moved = list(past.on_trunk), {}
    for place, episode in enumerate(past.on_trunk):
        lone_and_skipped = not past.flakes and not _went_away(timeline, failure, episode)
        if timeline.place(episode.seen[-1]) is not None and (episode.is_break or lone_and_skipped):
            state, end, unread = end_of(timeline, failure, episode.seen)
            after = episode.after
            if place == len(on_trunk) - 1 and not (after and timeline.ran(after, failure) is Ran.FAILED):
                moved[episode.seen[-1]] = after = end  # a green run that is not trusted to have run it ends nothing
            on_trunk[place] = replace(episode, after=after, state=state, end=end, unread=unread)
    in_time = (_with_end_of_trunk(episode, moved) for episode in past.in_time)
    return replace(past, on_trunk=tuple(on_trunk), in_time=tuple(in_time))


def _with_end_of_trunk(episode: Episode, ends: Mapping[Execution, Execution | None]) -> Episode:
    """Ends an episode in time where its part on the trunk ends, unless a merged PR's pass has ended it."""
    last = next((seen for seen in episode.seen if seen in ends), None)
    if last is None or (episode.after and not episode.after.on_trunk):
        return episode
    end = ends[last]
    return episode if end and end.time < episode.seen[-1].time else replace(episode, after=end)


# Sightings that do not prove a flake


def _unread_beside(timeline: Timeline, episode: Episode) -> list[Need]:
    """Returns the unread runs on both sides of an ended episode, which may show that it was longer."""
    if episode.after is None:
        return []
    first, last = episode.seen[0], episode.seen[-1]
    start = timeline.code_of(episode.before) if episode.before else -1
    earlier = timeline.unread(first.job, range(timeline.code_of(first) - 1, start, -1))
    return earlier[:1] + timeline.unread(last.job, range(timeline.code_of(last) + 1, timeline.code_of(episode.after)))


def _trunk_was_clean(timeline: Timeline, sighting: Execution, failure: Failure, on_trunk: Sequence[Episode]) -> bool:
    """Tells whether a merged PR's failure was its own bad luck, and neither a break of the trunk nor a policy.

    A PR may have been tested on an old trunk, so where that commit is unknown, any break of the trunk may be the cause.
    """
    breaks, tested = [episode for episode in on_trunk if episode.is_break], timeline.code_of(sighting)
    if failure.test is None or _checks_the_pull(timeline, sighting, failure) or (tested < 0 and breaks):
        return False
    if any(tested in places_of(timeline, episode) for episode in breaks):
        return False
    place = tested if tested >= 0 else timeline.chain.tip_at(sighting.time)
    return place is not None and not timeline.unread(sighting.job, range(place, place + 1))


def places_of(timeline: Timeline, episode: Episode) -> range:
    """Returns the places of the trunk's commits that may have the failure: all between its two clean executions."""
    start = timeline.code_of(episode.before) + 1 if episode.before else 0
    return range(start, timeline.code_of(episode.after) if episode.after else len(timeline.chain.commits))


def _checks_the_pull(timeline: Timeline, execution: Execution, failure: Failure) -> bool:
    return not execution.on_trunk and checks_the_pull(timeline, execution.job, execution.full_name, failure)


def checks_the_pull(timeline: Timeline, job: JobKey, full_name: str, failure: Failure) -> bool:
    """Tells whether the failure is likely about a PR's labels or title. Two of three signs make it so."""
    signs = (
        failure.kind not in (Kind.TEST, Kind.CRASH, Kind.TIMEOUT),
        not timeline.runs_on_trunk(job),
        _ABOUT_THE_PULL.search(f"{full_name} {failure.headline}") is not None,
    )
    return sum(signs) >= 2
