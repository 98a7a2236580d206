"""What the terminal, the issues and the dashboard say about a break, a slowdown and a flake."""

from collections.abc import Callable, Sequence

from drci.model.bench import Slowdown
from drci.model.ci import Repo
from drci.model.history import BreakState
from drci.model.report import Sentence, Span, counted
from drci.model.trunk import Break, CellResult, Flake, Origin, Suspect, Trunk
from drci.render.benchmarks import hot_spot
from drci.render.units import difference
from drci.render.words import More, commit_link, listed

SHOWN = 10  # of each list
SHOWN_OF_UNKNOWN_START = 3  # suspects, where any commit up to the first bad one is among them
PullLink = Callable[[int], Span]

_ORIGINS = {
    Origin.ONE_COMMIT: "Only this commit can have begun it:",
    Origin.SEVERAL_COMMITS: "Any of these may have begun it, since its tests did not run in between:",
    Origin.BEFORE_HISTORY: "No earlier run without it has been read, so these or older commits may have begun it:",
    Origin.SEEN_ONCE: "It was seen only once, so it may be a flake. If not, one of these began it:",
    Origin.KNOWN_FLAKE: "It is a known flake, so this may be bad luck. If not, one of these began it:",
    Origin.BEING_READ: "This commit is the only suspect so far, but the history before it has not all been read:",
    Origin.COMMIT_OR_OUTSIDE: "This commit may have begun it, or something outside the code that changed at that time:",
    Origin.OUTSIDE: "No commit began it: the same code passed before, as when a dependency has had a release.",
}


def on_github(repo: Repo) -> PullLink:
    return lambda number: Span(f"#{number}", f"{repo.url}/pull/{number}")


def break_facts(broken: Break, repo: Repo, pull_link: PullLink, most: int = SHOWN) -> list[Sentence]:
    since = ("Since ", commit_link(repo, broken.first_bad.sha), f", first seen on {broken.since:%Y-%m-%d %H:%M} UTC. ")
    others = [Span(failure.test or failure.headline) for failure in broken.failures[1:]]
    packages = [Span(f"{name} {old} → {new}") for name, old, new in broken.package_changes]
    lists = (
        ("Also fails: ", others),
        ("In ", [Span(job.full_name, job.url) for job in broken.jobs]),
        ("Installed differently from the last good run: ", packages),
        ("Open PRs that it failed: ", [*map(pull_link, broken.pulls)]),
        ("Open PRs that fix it: ", [*map(pull_link, broken.fixing_pulls)]),
    )
    return [(*since, *_state(broken, repo)), *((lead, *listed(spans, most)) for lead, spans in lists if spans)]


def _state(broken: Break, repo: Repo) -> Sentence:
    last_seen = "Last seen at ", commit_link(repo, broken.last_bad.sha)
    if broken.state is BreakState.GONE:
        return *last_seen, ". It was never seen to pass, but no job runs it any more."
    if held := broken.quarantine:
        return (
            *last_seen,
            ". Not fixed, but quarantined by ",
            Span(f"#{held.number}", held.url),
            f" until {held.until:%Y-%m-%d}.",
        )
    if broken.ended_in is None:
        return *last_seen, ", and not fixed."
    where = commit_link(repo, broken.ended_in.sha), " ", Span(broken.ended_in.title)
    if broken.state is BreakState.SILENCED:
        return "Not fixed, but skipped or deleted in ", *where
    if broken.ended_in == broken.last_bad:
        return "It passed again at ", where[0], " with no change of code."
    return "Fixed in ", *where


def break_origin(broken: Break, repo: Repo, pull_link: PullLink, most: int = SHOWN) -> tuple[Sentence, list[Sentence]]:
    """Says what is known of a break's start, and lists the suspects, the newest first."""
    most = min(most, SHOWN_OF_UNKNOWN_START) if broken.origin is Origin.BEFORE_HISTORY else most
    suspects = [_suspect(each, repo, pull_link) for each in broken.suspects[::-1][:most]]
    if len(broken.suspects) > most:
        suspects.append((More(f"And {counted(len(broken.suspects) - most, 'earlier commit')}."),))
    return (_ORIGINS[broken.origin],), suspects


def _suspect(suspect: Suspect, repo: Repo, pull_link: PullLink) -> Sentence:
    pull = (" in ", pull_link(suspect.pull)) if suspect.pull else ()
    title = suspect.commit.title.removesuffix(f" (#{suspect.pull})")
    return commit_link(repo, suspect.commit.sha), " ", Span(title), " by ", Span(suspect.author), *pull


def rebase_target(trunk: Trunk, repo: Repo) -> Sentence:
    if (best := trunk.rebase_onto) is None:
        return ("No commit is known to be good: none of the recent ones has CI that ran to its end and has been read.",)
    commit = (commit_link(repo, best.commit.sha), " ", Span(best.commit.title))
    if best.good:
        return "Rebase onto ", *commit
    if not best.tested:
        return "No recent commit is known to be good. Some of the usual jobs did not run on the least broken, ", *commit
    flaws = f"{counted(best.breaks, 'break')} and {counted(best.count(CellResult.FAILED), 'failed job')}"
    return f"No recent commit is good. The least broken, with {flaws}, is ", *commit


def slowdown_title(slowdown: Slowdown) -> str:
    return f"{slowdown.benchmark} got {difference(slowdown.change)} on {slowdown.device}"


def slowdown_facts(slowdown: Slowdown, repo: Repo) -> list[Sentence]:
    links = [commit_link(repo, sha) for sha in slowdown.suspects]
    cause = "Caused by " if slowdown.culprit else "It built up over " if slowdown.drift else "It came with one of "
    facts: list[Sentence] = [(cause, *listed(links, SHOWN))]
    if slowdown.refuted:
        facts.append(("A second run did not show it.",))
    elif slowdown.gone_in:
        facts.append(("Gone by ", commit_link(repo, slowdown.gone_in), "."))
    elif not slowdown.confirmed:
        facts.append(("Only one run has shown it.",))
    return [
        *facts,
        ("Found by ", Span("a run", slowdown.url, code=False), f" of {slowdown.found_at:%Y-%m-%d}."),
        *map(hot_spot, slowdown.hot_spots),
    ]


def flake_facts(flake: Flake, pull_link: PullLink, most: int = SHOWN) -> list[Sentence]:
    runs = f"{flake.good_runs_struck:,} of {counted(flake.good_runs, 'run')} of its jobs on good code"
    retries = f" It also passed on a retry {counted(flake.retries, 'time')}." if flake.retries else ""
    jobs, minutes = counted(flake.failed_jobs, "failed job"), counted(round(flake.minutes), "CI minute")
    cost = f"{jobs}, {minutes} and {counted(len(flake.pulls), 'PR')}"
    first, latest = (Span(f"{each.began:%Y-%m-%d}", each.url, code=False) for each in (flake.first, flake.latest))
    lists: Sequence[tuple[str, list[Span]]] = (
        ("In ", [Span(job.full_name, job.url) for job in flake.jobs.values()]),
        ("PRs that its flakes failed: ", [*map(pull_link, flake.pulls)]),
    )
    return [
        (
            f"Flake rate: {flake.rate:.1%}, in {runs}."
            if flake.rate
            else "It has flaked only on PRs that are not merged.",
        ),
        (f"Cost of its flakes: {cost}.{retries}",),
        ("It first flaked within the history window on ", first, ", and last on ", latest, "."),
        *((lead, *listed(spans, most)) for lead, spans in lists if spans),
    ]
