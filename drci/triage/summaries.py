"""Reduces a failure's past to what the views of a trunk show: its breaks, its flakes and what they cost."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date

from drci.model.ci import JobKey, Repo
from drci.model.failure import Failure, Kind, Reading
from drci.model.history import Execution, Extent, Need, identity
from drci.model.trunk import BreakPart, FailureSummary, FlakeHit, Onset, PullSighting
from drci.triage.ends import edits_the_test
from drci.triage.episodes import CLEAN_PRIOR, Episode, Past, chance_of, places_of
from drci.triage.packages import package_changes
from drci.triage.timeline import Timeline

NEW_TEST_AFTER = 5  # after this many runs in a row without a test, no earlier log is read for it
OWN_BUG_BELOW = 0.05  # a flake is not charged for a PR's failures if it would explain them with less than this chance


def summarise(
    timeline: Timeline,
    failure: Failure,
    past: Past,
    counts: Mapping[JobKey, int],
    readings: Mapping[int, Reading],
    repo: Repo,
) -> FailureSummary:
    """Summarises one failure. `counts` is as for `past_of`; `readings` has the logs that `compared` asks for."""
    key = identity(failure)
    everywhere = (*timeline.sightings.get(key, ()), *timeline.on_pulls.get(key, ()))
    if failure.kind is Kind.INFRA:
        return FailureSummary(failure, minutes=_minutes(everywhere))
    episodes = broken_episodes(past)
    covered = {place for episode in episodes for place in places_of(timeline, episode)}
    flakes, in_breaks = (
        tuple(_flake_hits(timeline, failure, past, counts)),
        {seen for one in episodes for seen in one.seen},
    )
    by_chance = {hit.execution.id for hit in flakes}
    lost = (one for one in everywhere if one in in_breaks or timeline.code_of(one) in covered)
    return FailureSummary(
        failure,
        breaks=tuple(_part(timeline, failure, past, episode, readings, repo) for episode in episodes),
        on_pulls=_on_pulls(everywhere, key) if episodes else (),
        flakes=flakes,
        minutes=_minutes(execution for execution in lost if execution.id not in by_chance),
    )


def broken_episodes(past: Past) -> list[Episode]:
    """Returns the episodes that broke the trunk, less those that a rerun of the same run got over."""

    def was_rerun(episode: Episode) -> bool:
        return episode.end is not None and {seen.run_id for seen in episode.seen} == {episode.end.run_id}

    return [episode for episode in past.on_trunk if past.breaks_the_trunk(episode) and not was_rerun(episode)]


def compared(timeline: Timeline, failure: Failure, episode: Episode) -> tuple[Execution, Execution | None]:
    """Returns the first bad execution, and the last good one of the same job."""
    bad = episode.seen[0]
    return bad, next((good for good in _last_clean(timeline, failure, episode)[0] if good.job == bad.job), None)


def _part(
    timeline: Timeline, failure: Failure, past: Past, episode: Episode, readings: Mapping[int, Reading], repo: Repo
) -> BreakPart:
    first_runs = {execution.job: execution for execution in reversed(episode.seen)}
    return BreakPart(
        first_bad=episode.seen[0].sha,
        last_bad=episode.seen[-1].sha,
        since=min(execution.began for execution in episode.seen),
        jobs=tuple(_bare(first_runs[job]) for job in sorted(first_runs)),
        onset=_onset(timeline, failure, episode, readings, repo),
        is_break=episode.is_break,
        may_be_flake=bool(past.flakes) and not episode.beyond_chance,
        state=episode.state,
        ended_in=episode.end.sha if episode.end else None,
        ended_at=episode.end.began if episode.end else None,
        clean_before=episode.before.time if episode.before else None,
        clean_after=episode.after.began if episode.after else None,
        unread=episode.unread,
    )


def _onset(
    timeline: Timeline, failure: Failure, episode: Episode, readings: Mapping[int, Reading], repo: Repo
) -> Onset:
    first, (clean, without_it) = timeline.code_of(episode.seen[0]), _last_clean(timeline, failure, episode)
    failed = {(seen.job, seen.sha) for seen in episode.seen}

    def had_both(execution: Execution) -> bool:
        return (execution.job, execution.sha) in failed

    by_itself = any(map(had_both, filter(None, (*clean, episode.end))))
    earlier = [execution for execution in clean if timeline.code_of(execution) < first or had_both(execution)]
    good, unread = earlier[-1] if earlier else None, list[Need]()
    if without_it and (good is None or len(without_it) >= NEW_TEST_AFTER):
        # No run is known to have had the test before. If the first bad commit edits its file, it added the test.
        files = timeline.history.files.get(episode.seen[0].sha)
        unread += [Need(episode.seen[0].sha, files=True)] if files is None else []
        if edits_the_test(files or (), failure) and timeline.code_of(without_it[0]) < first:
            good = without_it[0]
    elif good:
        unread += timeline.to_verify(good, failure)
    if good is None:
        return Onset(by_itself=by_itself, unread=tuple(unread))
    had_it = (seen for seen in timeline.sightings[identity(failure)] if timeline.place(seen) is not None)
    before = max(
        (seen for seen in had_it if timeline.order(seen) < timeline.order(good)), key=timeline.order, default=None
    )
    onset = Onset(good.sha, max(one.began for one in (*clean, good)), before.sha if before else None, by_itself)
    bad, same_job = compared(timeline, failure, episode)
    if same_job and bad.id in readings and (now := readings[bad.id]).packages:
        if same_job.id not in readings:
            unread.append(Need(same_job.sha, *same_job.job, green=same_job.extent is Extent.PASSED))
        elif changes := package_changes(readings[same_job.id].packages, now.packages, repo, bad.sha):
            logged = (other for other in now.failures if identity(other) == identity(failure))
            error = " ".join(f"{other.headline} {other.excerpt}" for other in logged)
            onset = replace(onset, package_changes=changes, error=error)
    return replace(onset, unread=tuple(dict.fromkeys(unread)))


def _last_clean(timeline: Timeline, failure: Failure, episode: Episode) -> tuple[list[Execution], list[Execution]]:
    """Returns each job's last pass of the test before the episode, oldest first.

    With them come the later executions that ran without the test, one for each commit, newest first.
    """
    first, clean, without_it = timeline.order(episode.seen[0]), [], []
    for job in sorted(episode.jobs):
        earlier = (execution for execution in timeline.on_trunk(job) if timeline.order(execution) < first)
        for execution in sorted(earlier, key=timeline.order, reverse=True):
            ran = timeline.ran(execution, failure)
            if ran.left_out:
                without_it.append(execution)
            if ran.passed:
                clean.append(execution)
            if ran.passed or timeline.shows(execution, failure):
                break
    commits = {execution.sha: execution for execution in sorted(without_it, key=timeline.order, reverse=True)}
    clean.sort(key=lambda one: (timeline.order(one), not timeline.to_verify(one, failure)))
    since = timeline.code_of(clean[-1]) if clean else -1
    return clean, [execution for execution in commits.values() if timeline.code_of(execution) > since]


def _flake_hits(timeline: Timeline, failure: Failure, past: Past, counts: Mapping[JobKey, int]) -> Iterator[FlakeHit]:
    """Returns the executions that a flake cost: its sightings outside any break, unless it failed a PR too often."""
    proven, key = set(past.flakes), identity(failure)
    for execution in past.flakes:
        yield FlakeHit(_bare(execution), timeline.shows(execution, failure), proven=True)
    in_breaks = {seen for episode in broken_episodes(past) for seen in episode.seen}
    by_commit: dict[str, list[Execution]] = defaultdict(list)
    for execution in (*timeline.sightings.get(key, ()), *timeline.on_pulls.get(key, ())) if proven else ():
        in_a_break = any(episode.is_break and episode.covers(execution.began) for episode in past.in_time)
        on_a_break = any(timeline.code_of(execution) in places_of(timeline, episode) for episode in past.breaks)
        if execution in proven or execution in in_breaks:
            continue
        if execution.on_trunk and timeline.place(execution) is not None:  # it has yet to go away
            yield FlakeHit(_bare(execution), failed=True, proven=False)
        elif not (execution.on_trunk or in_a_break or on_a_break):
            by_commit[execution.sha].append(execution)
    jobs = {execution.job for execution in proven}
    on_good_code = max(1, sum(execution.branch is not None for execution in proven))
    rate = on_good_code / (max(on_good_code, sum(counts.values())) + CLEAN_PRIOR)
    for struck in by_commit.values():
        again = len(struck) - len({execution.job for execution in struck})
        if chance_of(struck, rate, len(jobs)) * rate**again >= OWN_BUG_BELOW:
            yield from (FlakeHit(_bare(execution), failed=True, proven=False) for execution in struck)


def _on_pulls(executions: Sequence[Execution], key: str | None) -> tuple[PullSighting, ...]:
    latest = {}
    for one in sorted((one for one in executions if not one.on_trunk), key=lambda one: (one.began, one.id)):
        passed_later = key in map(identity, one.passed_later)
        sighting = PullSighting(one.sha, one.merged_into, one.bare, one.began, passed_later)
        latest[one.sha, one.merged_into, passed_later] = sighting
    return tuple(latest.values())


def _minutes(executions: Iterable[Execution]) -> tuple[tuple[date, float], ...]:
    by_day: dict[date, float] = defaultdict(float)
    for execution in executions:
        by_day[execution.began.date()] += execution.minutes / execution.failure_count
    return tuple(sorted(by_day.items()))


def _bare(execution: Execution) -> Execution:
    """Keeps what says which job it was, when and where it ran, and for how long."""
    kept = ("id", "run_id", "job", "sha", "time", "extent", "url", "workflow_name", "started_at", "minutes")
    more = ("branch", "on_trunk", "failure_count")
    return Execution(**{name: getattr(execution, name) for name in (*kept, *more)})
