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

LEAST_SIGHTINGS = 3  # a flaky test gets an issue once it has been seen this often
GONE = "No longer seen."
ENDINGS = {
    BreakState.FIXED: "Fixed.",
    BreakState.SILENCED: "Not fixed, but its tests are now skipped or deleted.",
    BreakState.GONE: "Not fixed, but no job runs its tests any more.",
}


@dataclass(frozen=True, slots=True)
class Kept:
    is_done: bool  # true if nothing waits for a later sweep
    writes: list[str]  # one line for the log per write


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
    """Opens an issue for each lasting break, and updates or closes the open ones. One that a person closed stays so."""
    branch, places = trunk.outline.branch, {commit.sha: place for place, commit in enumerate(trunk.outline.commits)}
    written = [(broken, drafts.about_break(broken, project.repo, branch)) for broken in trunk.breaks]

    def is_about(tracked: Tracked, broken: Break, draft: drafts.Draft) -> bool:
        alike, place = not set(tracked.marker.keys).isdisjoint(draft.marker.keys), places.get(tracked.marker.at)
        if alike and (broken.lasts or broken.quarantine) and (tracked.open or place is None):
            # The break's start may be unread, or older than the history.
            return place is None or broken.last_good is None or place >= broken.places.start
        return tracked.marker.at == draft.marker.at or (alike and place is not None and place in broken.places)

    for broken, draft in written:
        if not (broken.confirmed and broken.lasts):
            continue
        own = [tracked for tracked in board.about(Topic.BREAK) if is_about(tracked, broken, draft)]
        if not own and board.has_room(Topic.BREAK):
            own = list(filter(None, [board.open(draft, broken.jobs[0].url)]))
        first, culprit = _oldest_open(board, own), broken.culprit
        if first and culprit and culprit.merged and culprit.pull:
            text = drafts.to_the_culprit(broken, project.repo, branch, first.issue.url)
            board.tell_the_culprit(culprit.pull, culprit.commit.sha, text)
    for tracked in (tracked for tracked in board.about(Topic.BREAK) if tracked.open):
        if fitting := [pair for pair in written if is_about(tracked, *pair)]:
            broken, draft = fitting[0]  # breaks that last come first
            if broken.lasts or broken.quarantine:
                board.update(tracked, draft)
            elif not broken.end_is_assumed:
                board.close(tracked, ENDINGS[broken.state], draft)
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


def _oldest_open(board: Board, issues: Sequence[Tracked]) -> Tracked | None:
    """Returns the oldest of these issues that is open, and closes its duplicates."""
    still_open = [tracked for tracked in issues if tracked.open]
    for later in still_open[1:]:
        if later.marker.keys == still_open[0].marker.keys:
            board.close_duplicate(later)
    return still_open[0] if still_open else None


def _keep_slowdowns(project: Project, board: Board, slowdowns: Sequence[Slowdown]) -> None:
    can_be_confirmed = project.settings.bench.bisect_runs > 0
    for slowdown in slowdowns:
        draft = drafts.about_slowdown(slowdown, project.repo)
        same = [other for other in board.about(Topic.SLOWDOWN) if other.marker.keys == draft.marker.keys]
        own = [other for other in same if other.marker.at == slowdown.head_sha]
        is_sure = slowdown.confirmed or slowdown.drift or not can_be_confirmed
        if tracked := _oldest_open(board, own):
            if slowdown.gone:
                board.close(tracked, GONE, draft)
            else:
                board.update(tracked, draft)
        elif (
            not (own or slowdown.gone or any(other.open for other in same))
            and is_sure
            and board.has_room(Topic.SLOWDOWN)
        ):
            board.open(draft, slowdown.url or project.repo.url)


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
    """Takes the costliest flakes first, so that the day's cap goes to them."""
    codeowners = cache(partial(owners.fetch, project.api, trunk.outline.branch))
    flakes = {drafts.flake_marker(flake).keys: flake for flake in trunk.flakes if flake.failure.test}
    for keys, flake in flakes.items():
        own = [other for other in board.about(Topic.FLAKY) if other.marker.keys == keys]
        # A test that only unmerged PRs have shown may be anyone's invention.
        if own or (len(flake.executions) >= LEAST_SIGHTINGS and flake.rate and board.has_room(Topic.FLAKY)):
            _keep_flake(project, board, trunk, flake, own, codeowners)
    in_breaks = {
        drafts.keys_of_test(failure.test) for broken in trunk.breaks for failure in broken.failures if failure.test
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
        failure.test == flake.failure.test for broken in trunk.lasting for failure in broken.failures
    )
    if not own:
        if not is_gone:
            board.open(draft(), flake.latest.url)
    elif tracked := _oldest_open(board, own):
        if is_gone:
            board.close(tracked, f"It has passed {passes:,} times in a row, so it seems to be gone.", draft())
        elif tracked.marker.version != drafts.flake_marker(flake).version:
            board.update(tracked, draft())
    elif not (is_gone or own[0].issue.dismissed) and _came_back(flake, own[0]):
        board.reopen(own[0], draft())


def _came_back(flake: Flake, closed: Tracked) -> bool:
    """Whether it flaked after its issue was closed. Only good code counts, since a PR may lack the fix."""
    closed_at = closed.issue.closed_at
    return any(execution.branch and closed_at and execution.time > closed_at for execution in flake.executions)
