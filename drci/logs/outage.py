"""Decides whether a step ended in a fault of the network, the disk or the runner, and not of the code under test."""

from collections.abc import Sequence

from drci.logs import network
from drci.logs.pattern import Pattern
from drci.logs.rule import Candidate, found
from drci.logs.signature import mask
from drci.logs.text import Region
from drci.logs.wording import PASSING, WARNING, LogLine
from drci.model.failure import Kind

_NEARBY = 3  # lines over which the parts of one error may be spread
_TRACED = Pattern(r"^\++ \S")
_WINDING_UP = Pattern(r"^\++ ((sudo )?(exit|return|echo|rm|kill|chown|set|trap|cd|popd|docker|true|false)\b|\w+=|'?\[)")
_TESTS_FAILED = Pattern(
    r"(?i)(^|[,:=|(]) *[1-9]\d* (tests? )?(failed|failing|failures?)\b", r"^\W*(not ok \d|FAIL(ED)?:? .*(?i:test|spec))"
)
_FRAME = Pattern(
    r'^\s*File "(?P<file>[^"]+)", line \d', r"^\s+at .*?(?P<file>[/\\]\S+):\d+", r"panicked at (?P<file>\S+)"
)
_NOT_THE_PROJECTS = Pattern(
    r"(site|dist)-packages|node_modules|node:|^<|[/\\](lib|Lib|bin|_actions|\.cargo|hostedtoolcache)[/\\]"
)
_RUNNER_IS_FULL = Pattern(r"You are running out of disk space")


def outage(lines: Sequence[LogLine], tail: Region, downloads: Sequence[Candidate], script: str) -> Candidate | None:
    """Gives the fault among a step's last `lines`, if nothing comes after it but its consequences.

    `tail` is the output since the work last went on.
    """
    faults = [line for index, line in enumerate(lines) if _is_fault(line.text, lines[max(0, index - _NEARBY) :])]
    if not faults or tail.find(_TESTS_FAILED) or not _is_outside(faults, tail, script):
        return None
    if any(network.MISSING.matches(download.message) for download in downloads):
        return None
    last, explained = faults[-1], {download.line for download in downloads}
    later = [line for line in lines if line.hit.start > last.hit.start and line.hit.number not in explained]
    later = [line for line in later if not any(line.text in download.message for download in downloads)]
    if any(_outlives(line, last) for line in later):
        return None
    if not all(command.find(_WINDING_UP) for command in tail.after(last.hit).find_all(_TRACED)):
        return None
    return found(last.hit, Kind.INFRA, _in_brief([line.text for line in faults]), rule="outage")


def _in_brief(faults: Sequence[str]) -> str:
    """Joins the two shortest lines, one of which names the host if any does. The longer ones mostly quote those."""
    shortest = sorted({mask(text): text for text in faults}.values(), key=len)
    with_host = [text for text in shortest if network.REMOTE.matches(text)][:1]
    return " ".join(sorted([*dict.fromkeys(with_host + shortest)][:2], key=faults.index))


def _is_fault(text: str, onward: Sequence[LogLine]) -> bool:
    """Whether a line has a known fault's words, or a temporary error with a transfer and a remote host near it."""
    if not network.FAULT.matches(text):
        if not network.PASSES.matches(text) or not any(line.weight for line in onward[: 2 * _NEARBY]):
            return False
        nearby = "\n".join(line.text for line in onward[: 2 * _NEARBY])
        if not (network.TRANSFER.matches(nearby) and network.REMOTE.matches(nearby)):
            return False
    if network.NO_FAULT.matches(text) or PASSING.matches(text):
        return False
    return network.LAST_TRY.matches(text) or not (network.RETRYING.matches(text) or WARNING.matches(text))


def _is_outside(faults: Sequence[LogLine], tail: Region, script: str) -> bool:
    """Whether the fault lies outside the job. If it names no host, the nearest host or download decides."""
    last = faults[-1]
    if network.DISK_FULL.matches(last.text):
        its_trace = Region(tail.buffer, tail.start, max(last.hit.end, last.hit.indented().end))  # and not a wrapper's
        files = (frame["file"] for frame in its_trace.find_all(_FRAME))
        return all(map(_NOT_THE_PROJECTS.matches, files)) or bool(tail.find(_RUNNER_IS_FULL))
    if any(network.NEVER_THE_JOBS.matches(line.text) or network.REMOTE.matches(line.text) for line in faults):
        return True
    if host := tail.before(last.hit).find_last(network.ANY_HOST):
        return not host.find(network.OWN_SERVER)
    if network.OWN_SERVER.matches(script):
        return False
    is_an_action = bool(script) and "\nshell: " not in script
    return is_an_action or any(
        source.matches(script) or tail.find(source) for source in (network.REMOTE, network.DOWNLOAD)
    )


def _outlives(line: LogLine, fault: LogLine) -> bool:
    """Whether the line shows that the step went on, and failed for another reason."""
    if network.RETRYING.matches(line.text):
        return True
    goes_on_the_fault = line.hit.end <= fault.hit.indented().end
    return bool(line.weight) and not (goes_on_the_fault or line.sums_up or network.AFTERMATH.matches(line.text))
