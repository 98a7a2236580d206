"""Reads the workflow files, to learn which of them a PR should start."""

import logging
from pathlib import Path

from drci.config.files import parse_yaml
from drci.github import Forbidden, NotFound, Rejected
from drci.model.ci import Changes, Pull
from drci.model.errors import DrciError
from drci.model.triggers import Trigger, applies, for_pulls, triggers_in
from drci.project import Project
from drci.store import records

FOLDER = ".github/workflows"
MOST_FILES = 3000  # GitHub lists no more of a PR's files

log = logging.getLogger(__name__)


def expected_workflows(project: Project, pull: Pull, changes: Changes | None) -> tuple[Trigger, ...] | None:
    """Returns the triggers that the PR should set off, or None if that is unknown or no workflow is for PRs."""
    if changes is None or len(changes.files) >= MOST_FILES:
        return None
    edits_one = any(file.startswith(f"{FOLDER}/") for file in changes.files)
    try:
        files = [(ref, *file) for ref in (pull.target, pull.head_sha)[: 1 + edits_one] for file in _files(project, ref)]
        disabled = project.api.disabled_workflows() if files else set()
        by_file = project.each(
            lambda file: _triggers(project, *file), [file for file in files if file[1] not in disabled]
        )
    except (Forbidden, NotFound, Rejected) as error:
        log.info("the workflows could not be read: %s", error)
        return None
    triggers = [trigger for of_file in by_file for trigger in for_pulls(of_file or ())]
    if None in by_file or not triggers:
        return None
    return tuple(dict.fromkeys(trigger for trigger in triggers if applies(trigger, pull, changes.files)))


def sync_path_filters(project: Project, branch: str) -> None:
    """Stores the path filter that each of the branch's workflows has for pushes."""
    try:
        files = _files(project, branch)
        triggers = project.each(lambda file: _triggers(project, branch, *file), files)
    except (Forbidden, NotFound, Rejected) as error:
        log.info("the workflows could not be read: %s", error)
        return
    of_files = ((path, trigger) for (path, _), own in zip(files, triggers, strict=True) for trigger in own or ())
    paths = {path: trigger.paths for path, trigger in of_files if trigger.event == "push" and trigger.paths}
    if paths != (records.PATH_FILTERS.get(project.store, branch) or {}):
        records.PATH_FILTERS.save(project.store, paths, branch)
        project.store.announce()


def _files(project: Project, ref: str) -> list[tuple[str, str]]:
    return [file for file in project.api.files_in(FOLDER, ref).items() if file[0].endswith((".yml", ".yaml"))]


def _triggers(project: Project, ref: str, path: str, content_id: str) -> tuple[Trigger, ...] | None:
    """Returns a workflow file's triggers, or None if drci cannot parse it, since GitHub may still be able to."""
    if (known := records.WORKFLOW_TRIGGERS.get(project.store, content_id)) is None:
        content = project.api.file(path, ref)
        try:
            workflow = parse_yaml(content, Path(path))
        except DrciError:
            return None
        if not workflow:
            return None
        records.WORKFLOW_TRIGGERS.save(project.store, known := tuple(triggers_in(workflow, path)), content_id)
    return known
