"""Python's installers: pip, uv, Poetry and conda."""

from drci.logs.pattern import Pattern
from drci.logs.rule import Claim, Events, Rule, Toolchain, found, report
from drci.logs.text import NEAR, UNINDENTED, Hit
from drci.model.failure import Kind

_UV_CAUSE = Pattern(r"^ *(╰─▶|cause:|Caused by:) (?P<message>.+)")
_EXCEPTION = Pattern(r"^ +(?P<message>[\w.]*(Error|Exception): .+)")
_CONDA_END = Pattern(r"^(Current channels|Process completed)")


def _no_version(hit: Hit) -> Events:
    """The list of versions grows with each release, so it stays out of the failure."""
    none = " (from versions: none)" if "versions: none" in hit.text else " (no such version)"
    yield found(hit, Kind.BUILD, hit["message"] + none, fetching=True)


def _no_distribution(hit: Hit) -> Events:
    """It mostly repeats the line above."""
    if hit.above(NEAR).find_text("Could not find a version"):
        yield Claim(hit)
    else:
        yield found(hit, Kind.BUILD, hit["message"], fetching=True)


def _uv(hit: Hit) -> Events:
    body = hit.below().until(UNINDENTED)
    cause, exception = body.find(_UV_CAUSE), body.find_last(_EXCEPTION)
    reason = exception["message"] if exception else f"{cause['message']} {cause.indented().words(3)}" if cause else ""
    yield found(hit, Kind.BUILD, f"{hit['message']} {reason}", fetching=True, unless=body.numbers())


def _conda(hit: Hit) -> Events:
    reasons = hit.below().until(_CONDA_END).words(3)
    yield found(hit, Kind.BUILD, f"{hit.text} {reasons}", fetching=True)


TOOLCHAIN = Toolchain(
    rules=[
        Rule("pip", _no_version, r"ERROR: (?P<message>Could not find a version that satisfies the requirement \S+)"),
        Rule(
            "pip",
            report(Kind.BUILD, fetching=True),
            r"^ *ERROR: (Cannot install .* conflicting|Package .* requires a different Python|Invalid requirement).*",
            r"^ *ERROR: (Could not open requirements file|THESE PACKAGES DO NOT MATCH|.* is not a (valid|supported)).*",
            r"^(Because .* version solving failed|pyproject.toml changed significantly|error: The lockfile at).*",
        ),
        Rule("pip", _no_distribution, r"ERROR: (?P<message>No matching distribution found.*)"),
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
