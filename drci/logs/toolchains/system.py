"""What any job uses: shells, git, docker, apt, and errors that many languages print alike."""

from itertools import islice

from drci.logs.pattern import Pattern
from drci.logs.rule import WHOLE_STEP, Events, Restarted, Rule, Toolchain, found, gave_up, report
from drci.logs.script import STOPS_EARLY
from drci.logs.text import REACH, UNINDENTED, Hit
from drci.model.failure import Kind

_SIGNAL = r"Segmentation fault|Aborted|Bus error|Illegal instruction|Floating point exception|Killed|Abort trap"
_EXIT = r"(exit(ed)?|returned)( with)?( a)?( non-?zero)?( (exit|error|return))? (code|status|value)\W{1,3}\d+"
_STACK = Pattern(r"^\s+at \S")
_CAUSE = Pattern(r"^Caused by: .")
_HEADING = Pattern(r"^(?i:error): ")
_POWERSHELL_MESSAGE = Pattern(r"^ +\| (?P<message>[^~\s].*)")
_UNMET = Pattern(r"^ .* (Depends|PreDepends|Breaks|Conflicts): ")
_STACK_END = Pattern(r"^([^\sC]|C[^a])")


def _exception(hit: Hit) -> Events:
    """A bare `Error:`, or a type with no message, is an exception only above a stack."""
    stack = hit.below().until(_STACK_END)
    frame = hit.below(300).find(_STACK)
    if frame or (hit["type"] and ": " in hit["message"]):
        sequel = hit.below().until(_STACK).words(2) if hit["message"].endswith(":") else ""
        cause = stack.find_last(_CAUSE)
        message = f"{hit['message']} {sequel} {cause.text if cause else ''}"
        yield found(hit, Kind.ERROR, message, detail=frame.text if frame else "")


def _signal(hit: Hit) -> Events:
    yield found(hit, Kind.CRASH, detail=hit["program"])


def _broken_packages(hit: Hit) -> Events:
    unmet = [line.text for line in islice(hit.above().find_all(_UNMET), 3)]
    yield found(hit, Kind.BUILD, " ".join([hit.text, *unmet]), fetching=True, final=True)


def _chain(hit: Hit) -> Events:
    """An error with a list of causes, as Rust programs print it."""
    heading = hit.above(400).find_last(_HEADING)
    if heading and (cause := hit.below(REACH).until(UNINDENTED).last_lines(1)):
        yield found(heading, Kind.ERROR, f"{heading.text}: {cause[0].lstrip('0123456789: ')}")


def _powershell(hit: Hit) -> Events:
    """The message stands below the quoted line of the script."""
    lines = [line["message"] for line in hit.indented().find_all(_POWERSHELL_MESSAGE)]
    if lines:
        heading = next(hit.above(500).backwards(), hit)
        yield found(hit, Kind.ERROR, " ".join(lines), detail=heading.text)


TOOLCHAIN = Toolchain(
    rules=[
        Rule("retry", lambda hit: [Restarted(hit.number)], r"^Warning: Attempt \d+ failed\. Reason"),
        Rule("fail-fast", gave_up, rf"^(\++|>|\$) .*{STOPS_EARLY}"),  # a command as a script or npm echoes it
        Rule(
            "signal",
            _signal,
            rf"^\S+§: line \d+: +\d+ (?P<message>{_SIGNAL})((: \d+)? +(\(core dumped\) )?(?P<program>\S+))?",
            rf"^(?P<message>{_SIGNAL})(: \d+| +\(core dumped\))? *$",
            r"(?P<message>Segmentation fault) \(core dumped\)",
        ),
        Rule(
            "apt",
            report(Kind.BUILD, fetching=True, final=True),
            r"^E: (Unable to locate package|Version .* was not found).*",
            r"^E: Package .* has no installation candidate",
        ),
        Rule("apt", _broken_packages, r"^E: Unable to correct problems"),
        Rule("git", report(Kind.ERROR, unless=WHOLE_STEP), r"^CONFLICT \(.*"),
    ],
    last_words=[
        Rule(
            "exception",
            _exception,
            r'^\s*(Exception in thread ".*" |Unhandled exception\. |Uncaught )?'
            r"(?P<message>((?P<type>[\w.$]+(Error|Exception))|Error)( \[\w+\])?(: .+|$))",
        ),
        Rule("powershell", _powershell, r"^Line \|$"),
        Rule("error-chain", _chain, r"^Caused by:$"),
        Rule(
            "docker",
            report(Kind.BUILD),
            r"^(docker: )?Error response from daemon: .*",
            r"^ERROR: (failed to build: )?(?P<message>failed to solve: .*)",
        ),
    ],
    progress=[r"^Fetched .* in \d", r"^Cloning into '", r"^#\d+ (writing image|naming to) "],
    wrappers=[
        rf"(?i)\b{_EXIT}\W*$",
        rf"(?i)\b(process|command|script|step|job|task|container)\b.*\b({_EXIT}|non-?zero|exited \(?\d)",
        r"(?i)^\W*(\w+: )?(command failed|(some |the )?(build|tests?|job|step|checks?) (has )?failed\W*$)|^FAILED\W*$",
        r"(?i)\b(task|step|stage|target|recipe|script|job|shard|test execution)s?([^\w/:][^:]*)?"
        r" failed( (after|in|on|with) [^:]*)?\W*$",
        r"^(The operation|A task) was cancell?ed|^The (action|step) .*timed out|^Executing the custom container",
        r"^(Cleaning up orphan|Terminate orphan|Post job cleanup|Uploading runner diagnostic)|^ *-{5,}$",
        r"^No (files were found with the provided path|test (report files|results) (were )?found)",
        r"^ *└> |^\$ melos |^tar: (Error is not recoverable|Exiting with failure|Child returned)",
        r"^ *> \[.*\] .*:$|^Dockerfile:\d+$|^#\d+ (CANCELED|DONE|CACHED)|^buildx (bake )?failed with",
    ],
)
