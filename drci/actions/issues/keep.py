"""Decides which issues to open, edit, close and reopen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

from drci.actions.benchmarks.recheck import is_still_slower
from drci.actions.issues import drafts, owners
from drci.actions.issues.board import Board, Tracked
from drci.actions.issues.marker import Topic
from drci.history.silenced import has_stopped_failing
from drci.logs import in_workspace
from drci.model.bench import Slowdown
from drci.model.history import BreakState
from drci.model.trunk import Break, Flake, Origin, Trunk
from drci.project import Project
from drci.store import benchmarks, sightings

LEAST_SIGHTINGS = 3  # of a flaky test that gets an issue
GONE = "No longer seen."
ENDINGS = {
    BreakState.FIXED: "Fixed.",
    BreakState.SILENCED: "Not fixed, but its tests are now skipped or deleted.",
    BreakState.GONE: "Not fixed, but no job runs its tests any more.",
}


@dataclass(frozen=True, slots=True)
class Kept:
    is_done: bool  # nothing waits for a later sweep
    writes: list[str]  # a line for each


def keep_current(project: Project, trunk: Trunk, slowdowns: Sequence[Slowdown], *, dry_run: bool) -> Kept:
    options, boards = project.settings.issues, {}
    with project.store.database.lock(f"issues {project.repo.id}"):
        if options.breaks or options.flaky:
            boards[True] = Board(project, on_github=True, dry_run=dry_run)
        if options.webhook_url and not options.breaks:
            boards[False] = Board(project, on_github=False, dry_run=dry_run)
        if board := boards.get(options.breaks):
            _keep_breaks(project, board, trunk)
            _keep_slowdowns(project, board, slowdowns)
            if not dry_run:
                _recheck_forgotten_slowdowns(project, board, slowdowns)
        if options.flaky:
            _keep_flakes(project, boards[True], trunk)
    is_done = not any(board.is_behind for board in boards.values())
    return Kept(is_done, [line for board in boards.values() for line in board.writes])


def _keep_breaks(project: Project, board: Board, trunk: Trunk) -> None:
    """An issue that a person has closed stays closed."""
    branch, places = trunk.outline.branch, {commit.sha: place for place, commit in enumerate(trunk.outline.commits)}
    written = [(each, drafts.about_break(each, project.repo, branch)) for each in trunk.breaks]

    def is_about(tracked: Tracked, found: Break, draft: drafts.Draft) -> bool:
        alike, place = not set(tracked.marker.keys).isdisjoint(draft.marker.keys), places.get(tracked.marker.at)
        if (
            alike and (found.lasts or found.quarantine) and (tracked.open or place is None)
        ):  # its start may be unread, or long ago
            return place is None or found.last_good is None or place >= found.places.start
        return tracked.marker.at == draft.marker.at or (alike and place is not None and place in found.places)

    for found, draft in (each for each in written if each[0].confirmed and each[0].lasts):
        own = [each for each in board.about(Topic.BREAK) if is_about(each, found, draft)]
        if not own and board.has_room(Topic.BREAK):
            own = list(filter(None, [board.open(draft, found.jobs[0].url)]))
        first, culprit = _without_duplicates(board, [each for each in own if each.open]), found.culprit
        if first and culprit and culprit.merged and culprit.pull:
            text = drafts.to_the_culprit(found, project.repo, branch, first.issue.url)
            board.tell_the_culprit(culprit.pull, culprit.commit.sha, text)
    for tracked in (each for each in board.about(Topic.BREAK) if each.open):
        if fitting := [each for each in written if is_about(tracked, *each)]:  # those that last come first
            found, draft = fitting[0]
            if found.lasts or found.quarantine:
                board.update(tracked, draft)
            elif not found.end_is_assumed:
                board.close(tracked, ENDINGS[found.state], draft)
        elif trunk.is_read_from(places.get(tracked.marker.at, 0)):
            board.close(tracked, GONE)
    _clear_culprits(project, board, trunk)


def _clear_culprits(project: Project, board: Board, trunk: Trunk) -> None:
    """Takes back what was said to a PR whose commit is no longer suspected of any break."""
    places = {trunk.outline.commits[place].sha: place for place in trunk.places}
    believed = (broken for broken in trunk.breaks if broken.origin not in (Origin.SEEN_ONCE, Origin.KNOWN_FLAKE))
    suspected = {suspect.commit.sha for broken in believed for suspect in broken.suspects}
    for pull, sha in board.culprits_told():
        is_cleared = sha in places and sha not in suspected and trunk.is_read_from(places[sha])
        if is_cleared and sha not in project.store.commits_with_unfinished_runs():
            board.clear_the_culprit(pull, sha, drafts.to_the_cleared(project.repo, trunk.outline.branch, sha))


def _without_duplicates(board: Board, still_open: Sequence[Tracked]) -> Tracked | None:
    for each in still_open[1:]:
        if each.marker.keys == still_open[0].marker.keys:
            board.close_duplicate(each)
    return still_open[0] if still_open else None


def _keep_slowdowns(project: Project, board: Board, slowdowns: Sequence[Slowdown]) -> None:
    can_be_confirmed = project.settings.bench.bisect_runs > 0
    for found in slowdowns:
        draft = drafts.about_slowdown(found, project.repo)
        same = [each for each in board.about(Topic.SLOWDOWN) if each.marker.keys == draft.marker.keys]
        own = [each for each in same if each.marker.at == found.head_sha]
        is_sure = found.confirmed or found.drift or not can_be_confirmed
        if tracked := _without_duplicates(board, [each for each in own if each.open]):
            if found.gone:
                board.close(tracked, GONE, draft)
            else:
                board.update(tracked, draft)
        elif not (own or found.gone or any(each.open for each in same)) and is_sure and board.has_room(Topic.SLOWDOWN):
            board.open(draft, found.url or project.repo.url)


def _recheck_forgotten_slowdowns(project: Project, board: Board, slowdowns: Sequence[Slowdown]) -> None:
    """Covers the open issues whose runs the database has lost. It waits until the trunk has been timed again."""
    known = {
        (drafts.keys_of_benchmark(slowdown.benchmark, slowdown.device), slowdown.head_sha) for slowdown in slowdowns
    }
    for tracked in board.about(Topic.SLOWDOWN):
        marker = tracked.marker
        if not tracked.open or marker.closed or (marker.keys, marker.at) in known:
            continue
        timed, devices = benchmarks.names(project.store), project.settings.bench.devices
        fitting = [(name, device) for device, name in timed if drafts.keys_of_benchmark(name, device) == marker.keys]
        if fitting and not is_still_slower(project, *fitting[0], marker.at, tracked.issue.created_at):
            board.close(tracked, GONE)
        elif not fitting and devices and {device for device, _ in timed} >= set(devices):
            board.close(tracked, "The benchmark is no longer run.")
        else:
            board.is_behind = True


def _keep_flakes(project: Project, board: Board, trunk: Trunk) -> None:
    """The costliest come first, so that the day's cap goes to them."""
    codeowners = cache(partial(owners.fetch, project.api, trunk.outline.branch))
    flakes = {drafts.flake_marker(flake).keys: flake for flake in trunk.flakes if flake.failure.test}
    for keys, flake in flakes.items():
        own = [each for each in board.about(Topic.FLAKY) if each.marker.keys == keys]
        # A test that only unmerged PRs have shown may be anyone's invention.
        if own or (len(flake.executions) >= LEAST_SIGHTINGS and flake.rate and board.has_room(Topic.FLAKY)):
            _keep_flake(project, board, trunk, flake, own, codeowners)
    in_breaks = {
        drafts.keys_of_test(failure.test) for each in trunk.breaks for failure in each.failures if failure.test
    }
    for tracked in board.about(Topic.FLAKY):
        is_absent = tracked.marker.keys not in flakes and tracked.marker.keys not in in_breaks
        if tracked.open and is_absent and tracked.issue.created_at < trunk.outline.since and trunk.is_read_from(0):
            board.close(tracked, GONE)


def _keep_flake(
    project: Project, board: Board, trunk: Trunk, flake: Flake, own: Sequence[Tracked], codeowners: Callable[[], str]
) -> None:
    def draft() -> drafts.Draft:
        test = flake.failure.test or ""
        file = test.partition("::")[0] if "::" in test and "." in test.partition("::")[0] else flake.failure.file
        return drafts.about_flake(
            flake, project.repo, owners.owners_of(in_workspace(file), codeowners()) if file else ()
        )

    passes = sightings.count_since(project.store, trunk.outline.branch, flake.jobs, flake.latest.began)
    is_gone = has_stopped_failing(flake.good_runs_struck, flake.good_runs - passes, passes) and not any(
        f.test == flake.failure.test for each in trunk.lasting for f in each.failures
    )
    if not own:
        if not is_gone:
            board.open(draft(), flake.latest.url)
    elif tracked := _without_duplicates(board, [each for each in own if each.open]):
        if is_gone:
            board.close(tracked, f"It has passed {passes:,} times in a row, so it seems to be gone.", draft())
        elif tracked.marker.version != drafts.flake_marker(flake).version:
            board.update(tracked, draft())
    elif not (is_gone or own[0].issue.dismissed) and _came_back(flake, own[0]):
        board.reopen(own[0], draft())


def _came_back(flake: Flake, closed: Tracked) -> bool:
    """On good code, since a PR may have been tested on a trunk from before the fix."""
    closed_at = closed.issue.closed_at
    return any(each.branch and closed_at and each.time > closed_at for each in flake.executions)
