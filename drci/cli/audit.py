"""`drci audit`: how often later results proved a verdict wrong."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drci.cli.naming import parse_since, which_repo
from drci.cli.options import ConfigOption, JsonOption, RepoOption, SinceOption
from drci.cli.output import emit, progress
from drci.model.errors import DrciError

if TYPE_CHECKING:
    from drci.model.records import Dispute
    from drci.pipeline.audit import Audit
    from drci.store import RepoStore
    from drci.triage.audit import Review

CLAIMS = ("excused", "blamed")


def audit(
    repo: RepoOption = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=200, help="How many of the latest merges.")] = 20,
    since: SinceOption = None,
    save_evidence: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write the evidence of each `/drci wrong` there.")
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Check past verdicts against what CI showed later.

    Each push of a merged pull request is classified with only what was known then. Writes nothing to GitHub.
    """
    from drci.config import load
    from drci.connect import connect
    from drci.pipeline.audit import audit
    from drci.project import Context
    from drci.render.words import printable

    start = parse_since(since, datetime.now(UTC)) if since is not None else None
    settings, name = load(config), which_repo(repo)
    with progress() as say, connect(settings, Context(progress=say)) as bot:
        done = audit(project := bot.project(name), limit, start)
        if save_evidence:
            _save_evidence(project.store, done, save_evidence)
    emit(
        json.dumps(_as_json(done))
        if as_json
        else "\n".join(map(printable, (*_as_text(done), *_disputes(done, save_evidence))))
    )


def _save_evidence(store: "RepoStore", done: "Audit", folder: Path) -> None:
    from drci.history import evidence_file
    from drci.store import disputes

    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DrciError(f"cannot make the folder {folder}: {error.strerror}; check the path") from None
    for each in done.disputes:
        evidence_file.write(disputes.evidence(store, each).encode(), folder / f"{each.number}-{each.id}.json")


def _disputes(done: "Audit", folder: Path | None) -> Iterator[str]:
    evidence = f"their evidence is in {folder}" if folder else "--save-evidence writes their evidence"
    yield from ("", f"CALLED WRONG, BY /drci wrong ({evidence})") if done.disputes else ()
    for each in done.disputes:
        yield f"  #{each.number} at {each.head_sha[:7]}, by {each.author} on {each.time:%Y-%m-%d}: {each.headline}"
        yield from [f"    {each.note}"] * bool(each.note)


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
        "disputes": [_dispute(each) for each in done.disputes],
        "jobs": [_job(review) for review in done.reviews],
    }


def _dispute(dispute: "Dispute") -> dict[str, object]:
    fields = {name: getattr(dispute, name) for name in ("id", "head_sha", "author", "note", "status", "headline")}
    return {"pr": dispute.number, "time": dispute.time.isoformat(), **fields}


def _job(review: "Review") -> dict[str, object]:
    job = review.verdict.job
    return {
        "pr": review.pull.number,
        "merge_commit": review.pull.merge_commit,
        "head_sha": review.head_sha,
        "id": job.id,
        "name": job.name,
        "workflow": job.workflow_name,
        "url": job.url,
        "category": review.verdict.category.value,
        "own_chance": review.verdict.own_chance,
        "headline": review.finding.failure.headline,
        "outcome": review.outcome.value,
        "reason": review.reason,
    }


def _as_text(done: "Audit") -> Iterator[str]:
    from drci.model.report import counted
    from drci.triage.audit import bands

    merged, failed = counted(done.pulls, "PR"), counted(len(done.reviews), "failed job")
    yield f"{done.repo.name}: {merged} merged into {done.trunk}, with {failed} on their pushes."
    if not done.reviews:
        yield "There is no verdict to check."
        return
    for claim in CLAIMS:
        right, wrong, unjudged = _tally(done, claim).values()
        share = f" ({wrong / (right + wrong):.1%})" if right + wrong else ""
        yield f"Wrongly {claim}: {wrong} of {right + wrong} judged{share}; {unjudged} could not be judged."
    if neither := sum(review.claim is None for review in done.reviews):
        yield f"Neither excused nor blamed: {neither}."
    yield from ("", "HOW THE CHANCES HELD", "  Band          Jobs   Known  Expected to be the PR's  Were")
    for band in bands(done.reviews):
        yield f"  {band.category:12}{band.jobs:6}{band.judged:8}{band.expected:25.1f}{band.own:6}"
    for claim in CLAIMS:
        if mistakes := [review for review in done.reviews if (review.claim, review.outcome) == (claim, "wrong")]:
            yield from ("", f"WRONGLY {claim.upper()}")
        for review in mistakes:
            job = review.verdict.job
            yield f"  #{review.pull.number} {job.full_name}: {review.verdict.category}, but {review.reason}"
            yield from (f"    {review.finding.failure.headline}", f"    {job.url}")
    if open_cases := Counter(review.reason for review in done.reviews if review.outcome == "unjudged"):
        yield from ("", "NOT JUDGED")
        yield from (f"  {counted(count, 'job')}: {why}" for why, count in open_cases.most_common())
    yield from ("", f"Reading history took {done.spent:,} of the {counted(done.budget, 'request')} allowed.")
