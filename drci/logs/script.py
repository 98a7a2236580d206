"""Tells what a step does from its script, as the runner echoes it."""

import re
from functools import lru_cache

from drci.logs.pattern import Pattern

STOPS_EARLY = r" (-failfast|--(fail-?fast|bail|stop-on-(failure|error|defect)|gtest_fail_fast))(=true|=[1-9]\d*)?( |$)"

_STOPS_EARLY = Pattern(STOPS_EARLY)
_RUNS_TESTS = Pattern(
    r"^\s*(\w+=\S* )*((python\S* -m|npx|bundle exec|(uv|poetry|coverage) run( -m)?) )?"
    r"(pytest|unittest|tox|jest|vitest|mocha|rspec|ctest|gotestsum|phpunit|cargo nextest run"
    r"|(go|cargo|dotnet|swift|mix|meson|bazel|make|playwright|(npm|yarn|pnpm)( run)?) test)([ :]|$)"
)
_CALLS_TESTS = Pattern(
    r"^\s*(\./)?(mvnw?|gradlew?|sbt|g?make|ninja|rake|just)( .*)? (\S*:)?(test\w*|\w+Test|check|verify|spec)( |$)",
    r"^\s*((ba)?sh |python3? )?\S*[/_-]tests?([_-][\w-]+)?(\.(sh|py|ps1|bat))?( |$)",
)
_MAY_RUN_ALL = Pattern(r"^\s*(if|case) |\|\||set \+e")
_MAKE = Pattern(r"^\s*g?make (-\S+ |\w+=\S+ )*([\w:./-]+ )*(?P<goal>[a-z][\w:./-]*) *$")
_TOLERATES = Pattern(r"\|\| *(true|:|echo|\w+=)|set \+e")
_COMPOUND = Pattern(r"^(if|for|while|until|case|function)\b|\|\||<<| #|[|&;({]$")
_LONGEST_COMMAND = 1000
# The runner hides each line of a secret wherever it appears, so a secret in JSON hides all braces.
_MASKED_BRACES = re.compile(r"\$\*\*\*([^*\s]{1,80})\*\*\*")
_KEEPS_GOING = Pattern(r"\|\| *(\w+=|\(\()|set \+e|make.* -k\b|--(continue|keep-going|no-bail)\b")
_SET_UP_ACTION = Pattern(
    r"(?i)^\S*(checkout|set-?up|cache|download|upload|install|log-?in|auth|credentials|toolchain|kind-action|k3[sd]"
    r"|minikube|codecov|coveralls)"
)
_SETS_UP = Pattern(
    r"\b(apt(-get)?|yum|dnf|apk|brew|choco|snap|conda|(micro)?mamba|rustup|curl|wget|minikube|kind|k3d|systemctl) ",
    r"\b(pip3?|pipx|uv|uv pip|poetry|npm|pnpm|yarn|bun|gem|bundle|composer|cargo|go( mod)?|dotnet|playwright|pub|helm)"
    r" (install|ci|sync|add|fetch|download|get|restore|repo)\b",
    r"\b(git (clone|fetch|submodule|lfs)|(docker|podman) (pull|push|login)|compose( -\S+ \S+)* (up|pull))\b",
    r"(?i)(^|/|(source|bash|sh) )[\w.-]*(set-?up|install|bootstrap|provision|download|fetch|create|start)"
    r"[\w-]*\.(sh|ps1)",
)
_ON_THE_PROJECT = Pattern(r"install.* [\"']?\.(\[|[\"' ]|$)|--(exit-code-from|abort-on|build)|localhost|127\.0\.0\.1")
_DOES_THE_WORK = Pattern(
    *_ON_THE_PROJECT.alternatives,
    *_RUNS_TESTS.alternatives,
    r"(?i)(^|[ /_-])(tests?|build|check|lint|verify|e2e|make|mvnw?|gradlew?|diff)([ .:_-]|$)",
)
_WINDS_UP = Pattern(
    r"(?i)(^|[ /_-])(logs|describe|inspect|dump|diagnos\w+|upload|(test|junit)-(report|result)\w*"
    r"|delete|destroy|clean-?up|tear-?down|down|stop)([ .@_-]|$)",
    r"\b(kubectl|oc) get |\bdocker (ps|rm|cp)\b",
)


def commands(echo: str) -> list[str]:
    """Gives the lines of a shell script. An action has none."""
    script, shell, _ = echo.partition("\n")[2].rpartition("\nshell: ")
    return _MASKED_BRACES.sub(r"${\1}", script).replace("\\\n", "").splitlines() if shell else []


def as_command(echo: str) -> str | None:
    """Gives the script as a command on one line, unless it is too long."""
    lines = [line.strip() for line in commands(echo) if line.strip() and not line.lstrip().startswith("#")]
    if len(lines) > 1 and any(_COMPOUND.matches(line) or line.count('"') % 2 or line.count("'") % 2 for line in lines):
        quoted = "\n".join(commands(echo)).replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n")
        lines = [f"bash -ec $'{quoted}'"]
    command = " && ".join(lines)
    return command if 0 < len(command) <= _LONGEST_COMMAND else None


@lru_cache(maxsize=256)
def runs_tests(echo: str) -> bool:
    """Whether a script calls a test tool, a build tool's goal that tests, or a script that is named for tests."""
    lines = "\n".join(commands(echo))
    return bool(lines) and (_RUNS_TESTS.matches(lines) or _CALLS_TESTS.matches(lines))


def sets_up(echo: str) -> bool:
    """Whether the step fetches, installs or starts something, and neither builds nor checks the project's code."""
    return _only(_SETS_UP, echo) if commands(echo) else _SET_UP_ACTION.matches(echo.partition("\n")[0])


def winds_up(echo: str) -> bool:
    """Whether the step gathers logs or cleans up, as steps do that run after a failure."""
    return _only(_WINDS_UP, echo) if commands(echo) else _WINDS_UP.matches(echo.partition("\n")[0])


def _only(purpose: Pattern, echo: str) -> bool:
    """Whether a command of the script has this purpose, and no other command builds or checks the code."""
    parts = [part.strip() for line in commands(echo) for part in re.split(r"&&|;", line)]
    parts = [part for part in parts if not part.startswith(("#", "echo "))]
    others = [part for part in parts if not purpose.matches(part) or _ON_THE_PROJECT.matches(part)]
    return len(others) < len(parts) and not any(map(_DOES_THE_WORK.matches, others))


def tolerates_errors(echo: str) -> bool:
    return _TOLERATES.matches(echo)


def keeps_going(echo: str) -> bool:
    """Whether the script goes on after a command has failed, in order to fail at its end."""
    return _KEEPS_GOING.matches(echo)


def left_work_undone(echo: str, test_runs: int, targets: set[str]) -> bool:
    """Whether a failure kept a script from running everything, given how many test runs ended and what failed.

    `targets` are those of make or the tasks of Gradle.
    """
    lines = commands(echo)
    if any(map(_STOPS_EARLY.matches, lines)):
        return True
    if keeps_going(echo):
        return False
    goals = {line.split()[-1] for line in lines if _MAKE.matches(line)}
    tasks = {target for target in targets if target.startswith(":")}
    if any(task.count(":") > 1 and task not in echo for task in tasks):  # one subproject of several
        return True
    if goals and targets - tasks and not goals & targets:  # a prerequisite
        return True
    return not any(map(_MAY_RUN_ALL.matches, lines)) and _has_later_tests(lines, test_runs)


def _has_later_tests(lines: list[str], test_runs: int) -> bool:
    """Whether the script has more test commands than ended. One that only tests ran them, even if silently."""
    tests = sum(map(_RUNS_TESTS.matches, lines))
    return tests > max(test_runs, tests == len(lines))
