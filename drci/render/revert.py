"""The text of a pull request that reverts another, and of the comments about one."""

from collections.abc import Sequence

from drci.model.ci import Commit, Pull, Repo
from drci.model.report import counted
from drci.model.trunk import Break
from drci.render import markdown
from drci.render import trunk as sentences
from drci.render.words import commit_link, one_line

TITLE_LIMIT = 200
BREAKS_SHOWN = 5
NO_CI = "A PR that a workflow opens gets no CI by itself: approve its runs, or close and reopen it."
NOT_MERGED = "Only a merged PR can be reverted."
CLEARED = "**After later runs, the commit is no longer suspected of any break, so this revert is not needed.**"


def title(culprit: Pull) -> str:
    return f'Revert "{one_line(culprit.title, TITLE_LIMIT)}"'


def description(culprit: Pull, breaks: Sequence[Break], repo: Repo, *, asked_by: str, gets_ci: bool) -> str:
    """Mentions the culprit's author, who should hear of it."""
    why = f"as @{asked_by} asked" if asked_by else f"which broke {markdown.code(culprit.base_ref)}"
    parts = [f"Reverts {repo.name}#{culprit.number} by @{culprit.author}, {why}."]
    for broken in breaks[:BREAKS_SHOWN]:
        link = sentences.on_github(repo)
        origin, suspects = sentences.break_origin(broken, repo, link)
        facts = [*sentences.break_facts(broken, repo, link), origin, *suspects]
        parts += [markdown.code(broken.headline), "\n".join(f"- {markdown.sentence(fact)}" for fact in facts)]
    if not breaks:
        parts.append("drci knows of no break that this PR began.")
    parts += [] if gets_ci else [NO_CI]
    closes = " It closes it if the break is fixed first." if breaks else ""
    return "\n\n".join([*parts, f"<sub>drci never merges this PR.{closes}</sub>"])


def not_needed(fix: Commit, repo: Repo) -> str:
    fixed = markdown.sentence(("The break was fixed in ", commit_link(repo, fix.sha)))
    return f"**{fixed}, so this revert is not needed.**"


def refused(breaks: Sequence[Break], reason: str) -> str:
    """For the culprit's PR. GitHub's words for a conflict are not documented, so they are quoted."""
    broke = f"This PR seems to have caused {markdown.code(breaks[0].headline)} on its base branch. " if breaks else ""
    return (
        f"{broke}drci could not revert it, most likely because that conflicts with later changes: "
        f"{markdown.code(reason)}. Please fix it or revert it by hand."
    )


def not_allowed(reason: str) -> str:
    return f"drci may not open a revert: {markdown.code(reason)}. It needs to write contents and pull requests."


def already_open(revert: Pull) -> str:
    return f"#{revert.number} reverts this PR already."


def over_the_cap(per_day: int) -> str:
    return f"drci opens at most {counted(per_day, 'revert')} a day. Use the Revert button on this PR."
