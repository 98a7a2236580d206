"""Whether a step ended in a fault of the network, the disk or the runner, and not of the code under test."""

from collections.abc import Sequence

from drci.logs import network
from drci.logs.failures import printable
from drci.logs.pattern import Pattern
from drci.logs.rule import Candidate, found
from drci.logs.signature import mask
from drci.logs.text import Region
from drci.logs.wording import PASSING, WARNING, LogLine
from drci.model.failure import HEADLINE_LIMIT, Kind

_FAULTS_QUOTED = 3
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
    """A fault among a step's last `lines`, if it is the last word but for what follows from it.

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
    texts = list({mask(line.text): line.text for line in faults[-_FAULTS_QUOTED * 2 :]}.values())[-_FAULTS_QUOTED:]
    message = " ".join(_around_fault(printable(text), HEADLINE_LIMIT // len(texts) - 1) for text in texts)
    return found(last.hit, Kind.INFRA, message, rule="outage")


def _is_fault(text: str, onward: Sequence[LogLine]) -> bool:
    """In words that are known, or by its parts: a transfer, a remote host, and a status or an error that passes."""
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
    """A fault that names no host is judged by the nearest word of one, or of a transfer."""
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
    return is_an_action or any(each.matches(script) or tail.find(each) for each in (network.REMOTE, network.DOWNLOAD))


def _outlives(line: LogLine, fault: LogLine) -> bool:
    """Whether the line shows that the step went on, and failed for another reason."""
    if network.RETRYING.matches(line.text):
        return True
    goes_on_the_fault = line.hit.end <= fault.hit.indented().end
    return bool(line.weight) and not (goes_on_the_fault or line.sums_up or network.AFTERMATH.matches(line.text))


def _around_fault(text: str, limit: int) -> str:
    """The line, shortened so that the fault's own words stay."""
    raw = text.encode()
    start = max(pattern.end(raw, 0, len(raw)) for pattern in (network.FAULT, network.PASSES)) - limit // 2
    if len(text) <= limit or start < limit // 3:
        return text[:limit]
    return f"{text[: limit // 3]}…{raw[start:].decode(errors='ignore')}"[:limit]
