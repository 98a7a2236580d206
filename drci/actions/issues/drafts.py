"""What each issue should say."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from drci.actions.issues.marker import Marker, Topic
from drci.model.bench import Slowdown
from drci.model.ci import Repo
from drci.model.history import identity
from drci.model.report import Sentence, Span, counted
from drci.model.trunk import Break, Flake
from drci.project import digest
from drci.render import markdown
from drci.render import trunk as sentences
from drci.render.words import commit_link, one_line

TITLE_LIMIT = 200
SUSPECTS_SHOWN, ERRORS_SHOWN = 20, 5


@dataclass(frozen=True, slots=True)
class Draft:
    marker: Marker
    title: str
    text: str  # Markdown

    @property
    def body(self) -> str:
        return f"{self.marker}\n{self.text}"


def about_break(broken: Break, repo: Repo, branch: str) -> Draft:
    link, failure = sentences.on_github(repo), broken.failures[0]
    origin, suspects = sentences.break_origin(broken, repo, link, SUSPECTS_SHOWN)
    facts = sentences.break_facts(broken, repo, link)
    command = (
        [("To run it: ", Span(failure.command))]
        if failure.command and failure.command == one_line(failure.command)
        else []
    )
    text = _paragraphs(
        markdown.code(broken.headline),
        _items([*facts, *command]),
        markdown.sentence(origin),
        _items(suspects),
        "<sub>drci keeps this issue current, and closes it once the failing tests have run and passed.</sub>",
    )
    keys = tuple(digest(identity(other))[:12] for other in broken.failures)
    news = digest(
        keys,
        broken.first_bad.sha,
        broken.ended_in,
        broken.origin,
        broken.suspects,
        broken.pulls,
        broken.fixing_pulls,
        broken.state,
    )
    title = one_line(f"{branch} is broken: {broken.headline}", TITLE_LIMIT)
    return Draft(Marker(Topic.BREAK, keys, broken.first_bad.sha, news[:12]), title, text)


def about_slowdown(slowdown: Slowdown, repo: Repo) -> Draft:
    text = _paragraphs(
        markdown.code(sentences.slowdown_title(slowdown)),
        _items(sentences.slowdown_facts(slowdown, repo)),
        "<sub>drci keeps this issue current, and closes it once the benchmark is as fast as before.</sub>",
    )
    marker = Marker(
        Topic.SLOWDOWN, keys_of_benchmark(slowdown.benchmark, slowdown.device), slowdown.head_sha, digest(text)[:12]
    )
    return Draft(marker, one_line(sentences.slowdown_title(slowdown), TITLE_LIMIT), text)


def keys_of_benchmark(name: str, device: str) -> tuple[str, ...]:
    return (digest(name, device)[:12],)


def keys_of_test(test: str) -> tuple[str, ...]:
    return (digest(test)[:12],)


def flake_marker(flake: Flake) -> Marker:
    """Its version changes with each new sighting, and not with the rate, which drifts at every pass."""
    return Marker(Topic.FLAKY, keys_of_test(flake.name), version=str(flake.latest.id))


def about_flake(flake: Flake, repo: Repo, owners: Sequence[str]) -> Draft:
    """`owners` are mentioned, so they must be the repository's own words."""
    errors = [
        (Span(failure.message or failure.headline), f": {counted(times, 'time')}") for failure, times in flake.errors
    ]
    text = _paragraphs(
        f"{markdown.code(flake.name)} fails now and then on code that is good.",
        _items(sentences.flake_facts(flake, sentences.on_github(repo))),
        "Its errors:",
        _items(errors[:ERRORS_SHOWN]),
        f"Owners, by CODEOWNERS: {' '.join(owners)}" if owners else "",
        "<sub>drci closes this issue once enough passes show that the flake is gone, and reopens it if it returns. "
        "Close it as not planned, and it stays closed.</sub>",
    )
    return Draft(flake_marker(flake), one_line(f"Flaky test: {flake.name}", TITLE_LIMIT), text)


def to_the_culprit(broken: Break, repo: Repo, branch: str, issue_url: str) -> str:
    """The comment for the PR that began a break."""
    job, commit = broken.jobs[0], commit_link(repo, broken.suspects[0].commit.sha)
    return _paragraphs(
        markdown.sentence(
            (
                "This PR seems to have broken ",
                Span(branch),
                ". Its commit ",
                commit,
                " is the only one that can have made ",
                Span(job.full_name, job.url),
                " fail in this way:",
            )
        ),
        markdown.code(broken.headline),
        f"Please fix or revert it. The details are in {markdown.link('the issue', issue_url)}.",
    )


def to_the_cleared(repo: Repo, branch: str, sha: str) -> str:
    cause = "a flaky test, a change outside the code, or another commit"
    cleared = (f"Later runs show that {cause} was behind the failure, and not ", commit_link(repo, sha), ".")
    return markdown.sentence(("This PR did not break ", Span(branch), " after all. ", *cleared, " Nothing to do."))


def _items(lines: Iterable[Sentence]) -> str:
    return "\n".join(f"- {markdown.sentence(line)}" for line in lines)


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
