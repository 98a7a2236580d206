"""Ruby: RSpec, Minitest, RuboCop and Bundler."""

from drci.logs.detail import substance
from drci.logs.pattern import Pattern
from drci.logs.rule import Events, Rule, Skip, Toolchain, found, listed, nested, report, shell, tally
from drci.logs.text import BLANK, REACH, Hit
from drci.model.failure import Kind

_ENTRY = Pattern(r"^  \d+\) (?P<test>.+)")
_LIST_END = Pattern(r"^(Finished in|Failed examples:)")
_FINISHED = Pattern(r"^Finished in .*\(files took")
_DETAILS = Pattern(r"^(Failures:$|Pending: )")
_TREE = Pattern(r"^(  )+(?P<test>\S.*?)( \(FAILED - \d+\)|(?P<skipped> \(PENDING: .*))?$", r"^(?P<suite>\S.*)")
_BACKTRACE = Pattern(r"^\s+# \S+:\d", r"^# \S+:\d", r"^\s+\S+:\d+:in ", r"^(bin/)?rails test ", r"^\d+ runs, ")
_VERDICT = Pattern(r"(Failure|Error):$")
_RERUN = Pattern(r"^rspec '?(?P<target>(?P<file>[^\s:\[]+)[^\s']*)")


def _rspec(hit: Hit) -> Events:
    rest = hit.below(REACH)
    end = rest.find(_LIST_END)
    for entry in rest.until(_LIST_END).find_all(_ENTRY) if end and end.text.startswith("Finished") else ():
        body = entry.indented()
        lines = body.until(_BACKTRACE).lines(5)
        message = " ".join(lines[1:] if len(lines) > 1 and lines[0].startswith("Failure/Error: ") else lines)
        listed = rest.find_text(f" # {entry['test']}\n")
        rerun = listed and listed.find(_RERUN)
        file, command = (rerun["file"], shell("bundle", "exec", "rspec", rerun["target"])) if rerun else ("", "")
        yield found(entry, Kind.TEST, message, file=file, command=command, detail=substance(body))
        yield Skip(body)


def _rspec_ran(hit: Hit) -> Events:
    """The documentation format."""
    yield from nested(hit.above(REACH).since(_FINISHED).until(_DETAILS), _TREE, " ")


def _unloaded(hit: Hit) -> Events:
    yield found(hit, Kind.BUILD, hit.below().until(_BACKTRACE).words(4))


def _minitest(hit: Hit) -> Events:
    message = hit.below().until(_BACKTRACE).until(BLANK).words(3)
    command = shell("ruby", "-Itest", hit["file"], "-n", hit["test"].partition("#")[2]) if hit["file"] else ""
    if hit.above(40).find(_VERDICT):
        yield found(hit, Kind.TEST, message, command=command)


def _uncaught(hit: Hit) -> Events:
    yield found(hit, Kind.ERROR, detail=hit["source"])


TOOLCHAIN = Toolchain(
    rules=[
        Rule("rspec", _rspec, r"^Failures:$"),
        Rule("rspec", _unloaded, r"^An error occurred while loading (?P<file>\S+)\.$"),
        Rule("rspec", tally, r"^\d+ examples?, (?P<failed>\d+) failures?"),
        Rule("minitest", _minitest, r"^(?P<test>[A-Z][\w:]*#test_.*?)( \[(?P<file>\S+):\d+\])?:$"),
        Rule("minitest", tally, r"^\d+ runs, \d+ assertions, (?P<failed>\d+) failures, (?P<errors>\d+) errors"),
        Rule("rubocop", report(Kind.LINT), r"^(?P<file>\S+):(?P<place>\d+:\d+)§: [CWEF]: (?P<message>.+)"),
        Rule(
            "bundler",
            report(Kind.BUILD, fetching=True),
            r"^(Could not find (gem|compatible versions)|Bundler could not find|Your bundle is locked to).*",
        ),
    ],
    last_words=[
        Rule("ruby-exception", _uncaught, r"^(?P<source>\S+):\d+:in [`'].*': (?P<message>.+ \([A-Z][\w:]+\))$")
    ],
    roster=[
        Rule("rspec", _rspec_ran, *_FINISHED.alternatives),
        Rule("minitest", listed, r"^(?P<test>[A-Z][\w:]*#test_.*) = [\d.]+ s = ([.FE]|(?P<skipped>S))$"),
    ],
    runs=[(r"^Run options: ", r"^\d+ (runs|examples?), ")],
    wrappers=[r"^Failed examples:$|^rspec \S+ # ", r"^rake aborted!|^Tasks: TOP|^\(See full trace"],
    progress=[r"^Bundle complete!"],
)
