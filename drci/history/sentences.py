"""What the terminal, the issues and the dashboard say about a break, a slowdown and a flake."""

from collections.abc import Callable, Sequence

from drci.history.breaks import Break
from drci.history.flakes import Flake
from drci.history.suspects import Origin, Suspect
from drci.history.trunk import CellResult, Trunk
from drci.model.bench import Slowdown
from drci.model.ci import Repo
from drci.model.report import Sentence, Span
from drci.render.benchmarks import hot_spot
from drci.render.units import difference
from drci.render.words import More, commit_link, counted, listed

SHOWN = 10  # of each list
SHOWN_OF_UNKNOWN_START = 3  # suspects, where any commit up to the first bad one is among them
PullLink = Callable[[int], Span]

_ORIGINS = {
    Origin.ONE_COMMIT: "Only this commit can have begun it:",
    Origin.SEVERAL_COMMITS: "Any of these may have begun it, since the jobs have no result in between:",
    Origin.BEFORE_HISTORY: "No earlier run without it has been read, so these or older commits may have begun it:",
    Origin.SEEN_ONCE: "It was seen only once, so it may be a flake. If not, one of these began it:",
    Origin.COMMIT_OR_OUTSIDE: "This commit may have begun it, or something outside the code that changed at that time:",
    Origin.OUTSIDE: "No commit began it: the same code passed before, as when a dependency has had a release.",
}


def on_github(repo: Repo) -> PullLink:
    return lambda number: Span(f"#{number}", f"{repo.url}/pull/{number}")


def break_facts(found: Break, repo: Repo, pull_link: PullLink, most: int = SHOWN) -> list[Sentence]:
    first, last, fix = found.first_bad, found.last_bad, found.fixed_in
    since = ("Since ", commit_link(repo, first.sha), f" of {first.time:%Y-%m-%d %H:%M} UTC. ")
    state = (
        ("Fixed in ", commit_link(repo, fix.sha), " ", Span(fix.title))
        if fix
        else ("Last seen at ", commit_link(repo, last.sha), ", and not fixed.")
    )
    others = [Span(failure.test or failure.headline) for failure in found.failures[1:]]
    packages = [Span(f"{name} {old} → {new}") for name, old, new in found.package_changes]
    lists = (
        ("Also fails: ", others),
        ("In ", [Span(job.full_name, job.url) for job in found.jobs]),
        ("Installed differently from the last good run: ", packages),
        ("Open PRs that it failed: ", [*map(pull_link, found.pulls)]),
    )
    return [(*since, *state), *((lead, *listed(spans, most)) for lead, spans in lists if spans)]


def break_origin(found: Break, repo: Repo, pull_link: PullLink, most: int = SHOWN) -> tuple[Sentence, list[Sentence]]:
    """What is known of its start, and the suspects, the newest first."""
    most = min(most, SHOWN_OF_UNKNOWN_START) if found.origin is Origin.BEFORE_HISTORY else most
    suspects = [_suspect(each, repo, pull_link) for each in found.suspects[::-1][:most]]
    if len(found.suspects) > most:
        suspects.append((More(f"And {counted(len(found.suspects) - most, 'earlier commit')}."),))
    return (_ORIGINS[found.origin],), suspects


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
    flaws = f"{counted(best.breaks, 'break')} and {counted(best.count(CellResult.FAILED), 'failed job')}"
    return f"No recent commit is good. The least broken, with {flaws}, is ", *commit


def slowdown_title(found: Slowdown) -> str:
    return f"{found.benchmark} got {difference(found.change)} on {found.device}"


def slowdown_facts(found: Slowdown, repo: Repo) -> list[Sentence]:
    links = [commit_link(repo, sha) for sha in found.suspects]
    cause = "Caused by " if found.culprit else "It built up over " if found.drift else "It came with one of "
    facts: list[Sentence] = [(cause, *listed(links, SHOWN))]
    if found.refuted:
        facts.append(("A second run did not show it.",))
    elif found.gone_in:
        facts.append(("Gone by ", commit_link(repo, found.gone_in), "."))
    elif not found.confirmed:
        facts.append(("Only one run has shown it.",))
    return [
        *facts,
        ("Found by ", Span("a run", found.url, code=False), f" of {found.found_at:%Y-%m-%d}."),
        *map(hot_spot, found.hot_spots),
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
