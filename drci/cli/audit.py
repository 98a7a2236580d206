"""`drci audit`: how often the trunk proved a verdict wrong."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from drci.cli.naming import which_repo
from drci.cli.options import ConfigOption, JsonOption, RepoOption
from drci.cli.output import emit, progress

if TYPE_CHECKING:
    from drci.pipeline.audit import Audit
    from drci.triage.audit import Review

CLAIMS = ("excused", "blamed")


def audit(
    repo: RepoOption = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=200, help="How many of the latest merges.")] = 20,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Check drci's verdicts on merged pull requests against what the trunk did next.

    Each is classified with only what was known before its merge. Writes nothing to GitHub.
    """
    from drci.config import load
    from drci.connect import connect
    from drci.pipeline.audit import audit
    from drci.project import Context
    from drci.render.words import printable

    settings, name = load(config), which_repo(repo)
    with progress() as say, connect(settings, Context(progress=say)) as bot:
        done = audit(bot.project(name), limit)
    emit(json.dumps(_as_json(done)) if as_json else "\n".join(map(printable, _as_text(done))))


def _tally(done: "Audit", claim: str) -> dict[str, int]:
    counts = Counter(review.outcome.value for review in done.reviews if review.claim == claim)
    return {outcome: counts[outcome] for outcome in ("right", "wrong", "unjudged")}


def _as_json(done: "Audit") -> dict[str, object]:
    from drci.triage.audit import bands

    return {
        "repo": done.repo.name,
        "trunk": done.trunk,
        "pulls": done.pulls,
        **{claim: _tally(done, claim) for claim in CLAIMS},
        "bands": [asdict(band) for band in bands(done.reviews)],
        "budget": done.budget,
        "spent": done.spent,
        "jobs": [_job(review) for review in done.reviews],
    }


def _job(review: "Review") -> dict[str, object]:
    job = review.verdict.job
    return {
        "pr": review.pull.number,
        "merge_commit": review.pull.merge_commit,
        "id": job.id,
        "name": job.name,
        "workflow": job.workflow_name,
        "url": job.url,
        "category": review.verdict.category.value,
        "own_chance": review.verdict.own_chance,
        "headline": review.finding.failure.headline,
        "outcome": review.outcome.value,
        "reason": review.proof.words,
    }


def _as_text(done: "Audit") -> Iterator[str]:
    from drci.render.words import counted
    from drci.triage.audit import bands

    merged, failed = counted(done.pulls, "PR"), counted(len(done.reviews), "failed job")
    yield f"{done.repo.name}: {merged} merged into {done.trunk}, with {failed} at the time of merging."
    if not done.reviews:
        yield "There is no verdict to check."
        return
    for claim in CLAIMS:
        right, wrong, unjudged = _tally(done, claim).values()
        share = f" ({wrong / (right + wrong):.1%})" if right + wrong else ""
        yield f"Wrongly {claim}: {wrong} of {right + wrong} judged{share}; {unjudged} could not be judged."
    yield from ("", "HOW THE CHANCES HELD", "  Band          Jobs  Judged  Expected to be the PR's  Were")
    for band in bands(done.reviews):
        yield f"  {band.category:12}{band.jobs:6}{band.judged:8}{band.expected:25.1f}{band.own:6}"
    for claim in CLAIMS:
        if mistakes := [review for review in done.reviews if (review.claim, review.outcome) == (claim, "wrong")]:
            yield from ("", f"WRONGLY {claim.upper()}")
        for review in mistakes:
            job = review.verdict.job
            yield f"  #{review.pull.number} {job.full_name}: {review.verdict.category}, but {review.proof.words}"
            yield from (f"    {review.finding.failure.headline}", f"    {job.url}")
    if open_cases := Counter(review.proof.words for review in done.reviews if review.outcome == "unjudged"):
        yield from ("", "NOT JUDGED")
        yield from (f"  {counted(count, 'job')}: {why}" for why, count in open_cases.most_common())
    yield from ("", f"Reading history took {done.spent:,} of the {counted(done.budget, 'request')} allowed.")
