"""The permissions to write on GitHub that a repository's settings call for."""

from drci.config.settings import RepoSettings


def needed_writes(settings: RepoSettings) -> dict[str, str]:
    """Maps GitHub's name for each such permission to a sentence that says what needs it."""
    wanted = {
        "pull_requests": (True, "`drci poll` and `drci serve` need it"),
        "checks": (settings.check_run.enabled, "check_run.enabled needs it, with an App or a workflow"),
        "actions": (settings.rerun.enabled or settings.bench.enabled, "Reruns and benchmarks need it"),
        "contents": (settings.revert.enabled, "revert.enabled needs it"),
        "issues": (settings.issues.breaks or settings.issues.flaky, "issues.breaks and issues.flaky need it"),
    }
    return {permission: why for permission, (is_needed, why) in wanted.items() if is_needed}
