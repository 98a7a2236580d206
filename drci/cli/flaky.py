"""`drci flaky`: rank a repository's flaky tests by what they cost, or show one test's history."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from drci.cli.naming import parse_since, which_repo
from drci.cli.options import ConfigOption, JsonOption, RepoOption, SinceOption
from drci.cli.output import emit, progress
from drci.cli.trunk import BUDGETS, how_much_was_read
from drci.model.errors import DrciError

if TYPE_CHECKING:
    from drci.model.subjects import SubjectHistory
    from drci.model.trunk import Flake, Trunk
    from drci.store import RepoStore

NAMES_SHOWN = 5


def flaky(
    test: Annotated[str | None, typer.Argument(metavar="[TEST]", help="A test's id, or a part of it.")] = None,
    repo: RepoOption = None,
    since: SinceOption = None,
    as_json: JsonOption = False,
    limit: Annotated[
        int, typer.Option("--limit", metavar="N", min=1, help="How many tests, or failures, to list.")
    ] = 20,
    config: ConfigOption = None,
) -> None:
    """Rank flaky tests by their cost, or show one test's history.

    The cost is in pull requests failed and CI minutes lost.
    Spends up to five times history.budget (by default 800 requests) on history that has not been read before.
    """
    from drci.config import load
    from drci.connect import connect
    from drci.model.report import counted
    from drci.pipeline.trunk import read_for_flakes
    from drci.project import Context
    from drci.render.trunk_data import flake_json

    start = parse_since(since, datetime.now(UTC)) if since is not None else None
    settings, name = load(config), which_repo(repo)
    with progress() as say, connect(settings, Context(progress=say)) as bot:
        project = bot.project(name)
        budget = BUDGETS * project.settings.history.budget
        trunk = read_for_flakes(project, budget, start)
        if test is not None:
            lines = _one_test(project.store, trunk, test, start, limit, as_json=as_json)
    flakes, notes = trunk.flakes, list(how_much_was_read(trunk, budget))
    if start:
        notes.insert(0, f"Failures are counted from {start.astimezone(UTC):%Y-%m-%d %H:%M} UTC.")
    if test is None:
        lines = (
            [json.dumps(flake_json(flake)) for flake in flakes[:limit]] if as_json else list(_ranking(flakes[:limit]))
        )
        if len(flakes) > limit:
            notes.insert(0, f"And {counted(len(flakes) - limit, 'more flaky test')}; raise --limit to list them.")
    for line in lines if as_json else (*lines, *notes):
        emit(line)
    if as_json:
        typer.echo("\n".join(notes), err=True)


def _ranking(flakes: Sequence["Flake"]) -> Iterator[str]:
    from drci.render.words import one_line

    yield " PRs  Minutes  Failed jobs  Retries  Last seen   Test and error" if flakes else "No flaky test was found."
    for flake in flakes:
        cost = f"{len(flake.pulls):4}  {flake.minutes:7,.0f}  {flake.failed_jobs:11}  {flake.retries:7}"
        yield f"{cost}  {flake.latest.began:%Y-%m-%d}  {one_line(flake.failure.headline)}"


def _one_test(
    store: "RepoStore", trunk: "Trunk", text: str, since: datetime | None, limit: int, *, as_json: bool
) -> list[str]:
    from drci.history.subjects import by_commit, history_of
    from drci.model.subjects import Subject
    from drci.render.trunk_data import subject_json
    from drci.render.words import one_line, printable
    from drci.store import names

    known = names.tests(store)
    fitting = [text] if text in known else names.matching(known, text)
    fitting = [each for each in fitting if each.endswith(text)] or fitting
    if len(fitting) > 1:
        shown = ", ".join(one_line(each) for each in fitting[:NAMES_SHOWN])
        raise DrciError(f"{len(fitting):,} tests match {text!r}, such as {shown}; give more of the name")
    if not fitting or not (history := history_of(store, trunk, Subject(test=fitting[0]), since)):
        raise DrciError(
            f"no test like {text!r} is in the history that was read; `drci flaky` lists those that are flaky"
        )
    if as_json:
        return [json.dumps(subject_json(history, by_commit(store, history, slice(limit), history.jobs)))]
    return list(map(printable, _history(history, store, limit)))


def _history(history: "SubjectHistory", store: "RepoStore", limit: int) -> Iterator[str]:
    from drci.model.report import counted
    from drci.render import trunk as sentences
    from drci.render.words import plain

    link, places = (
        sentences.on_github(store.repo),
        {each.sha: n for n, each in enumerate(history.trunk.outline.commits)},
    )
    yield history.subject.test or ""
    for each in history.breaks:
        error = next(failure for failure in each.failures if failure.test == history.subject.test)
        yield f"  {'Broken now' if each.lasts else 'Was broken'}: {error.message or error.headline}"
        yield f"    {plain(sentences.break_facts(each, store.repo, link)[0], links=False)}"
    for flake in history.flakes:
        yield from (f"  {plain(fact, links=False)}" for fact in sentences.flake_facts(flake, link))
    if not history.sightings:
        yield "  No failure of it was counted."
        return
    yield from ("", "ERRORS, ON ANY COMMIT")
    yield from (
        f"  {counted(len(each.sightings), 'time'):>9}  {each.failure.message or each.failure.headline}"
        for each in history.errors
    )
    yield from ("", "LATEST FAILURES")
    for seen in history.sightings[:limit]:
        where = f"#{seen.pull}" if seen.pull and seen.sha not in places else seen.sha[:7]
        outcome = history.outcome(seen, places[seen.sha]) if seen.sha in places else "failed"
        then = "retried" if seen.retried else "rerun" if seen.passed_later else outcome
        yield f"  {seen.time:%Y-%m-%d}  {where:7}  {then:7}  {seen.job_name}  {seen.url}"
    yield ""
