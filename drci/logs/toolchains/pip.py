"""Python's installers: pip, uv, Poetry and conda."""

from drci.logs.pattern import Pattern
from drci.logs.rule import Events, Installed, Rule, Skip, Toolchain, found, installed, report
from drci.logs.text import Hit
from drci.model.failure import Kind

_UV_CAUSE = Pattern(r"^ *(╰─▶|cause:|Caused by:) (?P<message>.+)")
_EXCEPTION = Pattern(r"^ +(?P<message>[\w.]*(Error|Exception): .+)")
_BLANK = Pattern(r"^ *$")


def _installed(hit: Hit) -> Events:
    for package in hit.groups["packages"].split():
        name, _, version = package.rpartition("-")
        if name:
            yield Installed(name.lower().replace("_", "-"), version)


def _no_version(hit: Hit) -> Events:
    """The list of versions grows with each release, so it stays out of the failure."""
    none = " (from versions: none)" if "versions: none" in hit.text else " (no such version)"
    yield found(hit, Kind.BUILD, hit["message"] + none, fetching=True)


def _uv(hit: Hit) -> Events:
    cause = hit.below().find(_UV_CAUSE)
    exception = hit.indented().find_last(_EXCEPTION)
    reason = exception["message"] if exception else f"{cause['message']} {cause.indented().words(3)}" if cause else ""
    yield found(hit, Kind.BUILD, f"{hit['message']} {reason}", fetching=True, unless=hit.indented().numbers())


def _conda(hit: Hit) -> Events:
    reasons = hit.below().until(Pattern(r"^(Current channels|Process completed)")).words(3)
    yield found(hit, Kind.BUILD, f"{hit.text} {reasons}", fetching=True)
    yield Skip(hit.below().until(_BLANK))


TOOLCHAIN = Toolchain(
    facts=[
        Rule("pip", _installed, r"^ *Successfully installed (?P<packages>.+)"),
        Rule(
            "uv-poetry-conda",
            installed,
            r"^ \+ (?P<name>[\w.-]+)==(?P<version>\S+)",
            r"^  (-|•) Installing (?P<name>[\w.-]+) \((?P<version>[^\s)]+)\)",
            r"^  (?P<name>[\w.-]+) +\S+::[\w.-]+-(?P<version>\d[^\s-]*)-\S+ *$",
            r"^  \+ (?P<name>[\w.-]+) +(?P<version>\d\S*) +\w+ +\S+",
        ),
    ],
    rules=[
        Rule("pip", _no_version, r"ERROR: (?P<message>Could not find a version that satisfies the requirement \S+)"),
        Rule(
            "pip",
            report(Kind.BUILD, fetching=True),
            r"^ *ERROR: (Cannot install .* conflicting|Package .* requires a different Python|Invalid requirement).*",
            r"^ *ERROR: (Could not open requirements file|THESE PACKAGES DO NOT MATCH|.* is not a (valid|supported)).*",
            r"^(Because .* version solving failed|pyproject.toml changed significantly|error: The lockfile at).*",
        ),
        Rule("uv", _uv, r"^ *× (?P<message>(No solution found|Failed to (build|download)) .*)"),
        Rule(
            "conda",
            _conda,
            r"^(PackagesNotFoundError|ResolvePackageNotFound|(LibMamba)?UnsatisfiableError)",
            r"^(error|critical) +libmamba Could not solve",
        ),
    ],
    wrappers=[
        r"subprocess-exited-with-error|metadata-generation-failed|did not run successfully|See above for",
        r"Encountered error while",
        r"^ *(ERROR: )?Failed (building (wheel|editable)|to build (one or more|installable|\S+$))",
        r"finished with status 'error'|\[end of output\]|pip's dependency resolver does not|which is incompatible\.$",
    ],
    progress=[r"^ *(Successfully installed|Installed \d+ packages?) "],
)
