"""Pull requests, commits, issues and comments."""

from collections.abc import Iterable
from typing import TypeVar

from drci.fake import views
from drci.fake.issues import Comment, Issue, changed_files
from drci.fake.routing import Call, Router
from drci.fake.server import Refusal, Reply, json_reply
from drci.fake.views import Json

Listed = TypeVar("Listed", bound=Issue | Comment)
Topic = TypeVar("Topic", bound=Issue)

COMPARE_COMMITS, COMPARE_FILES, PULL_FILES = 250, 300, 3000
LONGEST_COMMENT = 65_536
REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")

route = Router()


@route("GET ~/pulls", "pull_requests")
def pulls(call: Call) -> Reply:
    found, head = _in_state(call, call.repo.pulls.values()), call.query.get("head")
    found = [pull for pull in found if head in (None, f"{pull.fork_owner or call.repo.owner}:{pull.branch}")]
    return call.page(_sorted(call, found, "asc" if call.query.get("sort") == "updated" else "desc"), views.pull)


@route("GET ~/pulls/{n}", "pull_requests")
def pull(call: Call, number: int) -> Json:
    return views.pull(call.repo.pulls[number])


@route("GET ~/pulls/{n}/files", "pull_requests")
def files(call: Call, number: int) -> Reply:
    return call.page(call.repo.pulls[number].files[:PULL_FILES], views.file)


@route("GET ~/compare/{s}...{s}", "contents")
def compare(call: Call, base: str, head: str) -> Json:
    tip = call.repo.resolve(head)
    ahead = tip.since(call.repo.resolve(base))
    return {
        "merge_base_commit": views.commit(list(tip.lineage())[len(ahead)]),
        "total_commits": len(ahead),
        "commits": [views.commit(commit) for commit in ahead[-COMPARE_COMMITS:]],
        "files": [views.file(name) for name in changed_files(ahead)[:COMPARE_FILES]],
    }


@route("GET ~/commits", "contents")
def commits(call: Call) -> Reply:
    return call.page(list(call.repo.resolve(call.query.get("sha", call.repo.trunk)).lineage()), views.commit)


@route("GET ~/issues", "issues")
def issues(call: Call) -> Reply:
    labels = set(filter(None, call.query.get("labels", "").lower().split(",")))
    found = _in_state(call, call.repo.issues.values())
    found = [issue for issue in found if labels <= {label.lower() for label in issue.labels}]
    return call.page(_sorted(call, found, "desc"), views.issue)


@route("GET ~/issues/{n}/comments", "pull_requests")
def comments(call: Call, number: int) -> Reply:
    return call.page(call.repo.issues[number].comments, views.comment)


@route("GET ~/issues/comments", "pull_requests")
def all_comments(call: Call) -> Reply:
    since = call.time("since")
    found = [comment for comment in list(call.repo.comments.values()) if comment.updated_at >= since]
    return call.page(_sorted(call, found, "asc"), views.comment)


@route("POST ~/issues/{n}/comments", "pull_requests")
def create_comment(call: Call, number: int) -> Reply:
    issue = call.repo.issues[number]
    if issue.locked:
        raise Refusal(403, "Unable to create comment because issue is locked")
    return json_reply(views.comment(issue.comment(call.who.login, _text(call))), 201)


@route("PATCH ~/issues/comments/{n}", "pull_requests")
def edit_comment(call: Call, key: int) -> Json:
    call.repo.comments[key].edit(_text(call))
    return views.comment(call.repo.comments[key])


@route("DELETE ~/issues/comments/{n}", "pull_requests")
def delete_comment(call: Call, key: int) -> Reply:
    call.repo.comments[key].delete()
    return Reply(204)


@route("POST ~/issues/comments/{n}/reactions", "issues")
def react(call: Call, key: int) -> Reply:
    reactions, content = call.repo.comments[key].reactions, call.body.get("content")
    if content not in REACTIONS:
        raise Refusal(422, "Validation Failed")
    status = 200 if (call.who.login, content) in reactions else 201
    reactions.add((call.who.login, content))
    return json_reply({"content": content, "user": views.user(call.who.login)}, status)


def _in_state(call: Call, issues: Iterable[Topic]) -> list[Topic]:
    state = call.query.get("state", "open")
    return [issue for issue in list(issues) if state in ("all", "open" if issue.open else "closed")]


def _sorted(call: Call, oldest_first: list[Listed], direction: str) -> list[Listed]:
    if call.query.get("sort") == "updated":
        oldest_first = sorted(oldest_first, key=lambda item: item.updated_at)
    return oldest_first[::-1] if call.query.get("direction", direction) == "desc" else oldest_first


def _text(call: Call) -> str:
    text: str = call.body.get("body", "")
    if not text.strip():
        raise Refusal(422, "Body cannot be blank")
    if len(text) > LONGEST_COMMENT:
        raise Refusal(422, f"Body is too long (maximum is {LONGEST_COMMENT} characters)")
    return text
