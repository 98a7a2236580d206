"""The pages about a trunk, its breaks and its flakes, the help page, and the answer to a wrong address."""

import re
from pathlib import Path
from urllib.parse import quote

from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.exceptions import HTTPException
from starlette.requests import Request

from drci.history import trunk as trunks
from drci.render.trunk_data import break_json, flake_json, row_json
from drci.web.page import Page, Scope, refusal, root_of

NO_SUCH_PAGE = "There is no page at this address."
# A wheel holds the page inside the package, and a checkout holds it among the docs.
HELP = Path(__file__).with_name("my-pr-is-red.md"), Path(__file__).parents[2] / "docs" / "my-pr-is-red.md"
FLAKES_PER_PAGE = 50
CELLS, COMMITS = 2000, range(5, 51)  # the grid shows as many commits as make that many cells


def help_page(request: Request) -> Page:
    text = MarkdownIt().enable("table").render(next(path for path in HELP if path.exists()).read_text(encoding="utf-8"))
    return Page("help", {"text": Markup(text)}, dict)


def wrong_address(scope: Scope) -> Page:
    """A trailing slash, and a tab of GitHub's such as `/pull/12/files`, lead to the page that was meant."""
    rest, path = scope.request.path_params["rest"], str(scope.request.scope["path"])
    meant = pull[1] if (pull := re.match(r"(pull/\d+)/", rest)) else rest.rstrip("/")
    if meant == rest and rest:
        return refusal(NO_SUCH_PAGE)
    address = root_of(scope.request) + quote((path.removesuffix(rest) + meant).strip("/"))
    query = scope.request.url.query
    return refusal("The page has another address.", 307, {"Location": f"{address}?{query}" if query else address})


def one_break(scope: Scope) -> Page:
    """Finds the break by any commit within it, since its first one can move as more history is read."""
    trunk, key = scope.snapshots.get(scope.store).trunk, scope.text("id")
    place = next((n for n, commit in enumerate(trunk.outline.commits) if commit.sha == scope.text("at")), -1)
    if not (shown := trunk.break_at(key, place)):
        raise HTTPException(404, "drci knows no such break. It may be older than the history that is kept.")
    return Page("break", {"the_break": shown, "branch": trunk.outline.branch}, lambda: break_json(shown))


def trunk_page(scope: Scope) -> Page:
    trunk = scope.snapshots.get(scope.store).trunk
    branch, places, best = trunk.outline.branch, trunk.places, trunk.rebase_onto
    width = len(best.cells) if best else 1
    shas = [trunk.outline.commits[place].sha for place in places]
    start = shas.index(asked) if (asked := scope.text("commit")) in shas else 0
    paging = scope.paging(len(places), min(max(CELLS // (width or 1), COMMITS[0]), COMMITS[-1]), start)
    rows = trunks.rows(scope.store, trunk, places[paging.part])
    return Page(
        "trunk",
        {"branch": branch, "trunk": trunk, "rows": rows, "jobs": trunks.columns(rows), "paging": paging},
        lambda: {
            "trunk": branch,
            "rebase_onto": {"sha": best.commit.sha, "good": best.good} if best else None,
            "breaks": [break_json(one) for one in trunk.breaks],
            **paging.json,
            "commits": [row_json(row) for row in rows],
        },
    )


def flaky(scope: Scope) -> Page:
    trunk = scope.snapshots.get(scope.store).trunk
    ranking, outline = trunk.flakes, trunk.outline
    paging = scope.paging(len(ranking), FLAKES_PER_PAGE)
    flakes, most = ranking[paging.part], max((flake.minutes for flake in ranking), default=0)
    return Page(
        "flaky",
        {"flakes": flakes, "most_minutes": most, "depth": outline.depth, "branch": outline.branch, "paging": paging},
        lambda: {**paging.json, "flaky": [flake_json(flake) for flake in flakes]},
    )
