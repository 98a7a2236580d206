"""Writes that share a page with people: a comment that is posted once, and drci's part of an issue's text."""

import re

from drci.project import Project

END = "\n<!-- drci-end -->"  # like the markers, it counts only at the start of a line, where no log text can be


class Refused(Exception):
    """A command cannot be carried out. The message, in Markdown, tells its author why."""


def has_comment(project: Project, number: int, marker: str) -> bool:
    """Whether drci has a comment there that starts with the marker."""
    api = project.api
    return any(comment.body.startswith(marker) and api.is_own(comment.author) for comment in api.comments(number))


def comment_once(project: Project, number: int, marker: str, text: str) -> None:
    if not has_comment(project, number, marker):
        project.api.create_comment(number, f"{marker}\n{text}")


def reply(project: Project, number: int, command_id: int, text: str) -> None:
    comment_once(project, number, reply_marker(command_id), text)


def reply_marker(command_id: int) -> str:
    return f"<!-- drci-reply: {command_id} -->"


def with_own_part(body: str, marker: re.Pattern[str], own: str) -> str:
    """Replaces drci's part of an issue's text, which runs from the marker to END. What people added around it stays."""
    start = marker.search(body)
    before, after = (body[: start.start()], body[start.end() :].partition(END)[2]) if start else (body, "")
    return f"{before}{own}\n{END}{after}"


def with_last_line(body: str, line: str) -> str:
    """Adds a paragraph at the end of drci's part of an issue's text."""
    own, _, after = body.partition(END)
    return f"{own.rstrip()}\n\n{line}\n{END}{after}"
