"""Hides credentials. GitHub masks only those that it was told of, and a comment is mailed and outlives its log."""

import re
from collections.abc import Iterator
from functools import cache
from string import ascii_uppercase

from drci.logs.pattern import Pattern, bare, check_pattern

HIDDEN = "***"

_SHAPES = Pattern(  # beside those of detect-secrets
    r"(?P<secret>(gh[oprsu]|github_pat)_[A-Za-z\d]{20}[\w.-]*|xox[abeprs]-\d[\w-]{20,}|hf_[A-Za-z\d]{34,})",
    r"\b(?P<secret>(sk-(proj|ant|svcacct|admin)|gl(pat|rt|dt|cbt))-[\w-]{16,}|sk-[A-Za-z\d]{32,}|AIza[\w-]{35})",
    r"(?P<secret>pypi-AgE[\w-]+)",
    r"://[^\s/:@]*:(?P<secret>[^\s/]+|\d*[^\d\s/]\S*)@",  # the password in a URL, up to its last @
    r"[Aa]uthorization\W{1,4}(?i:bearer|basic|token) (?P<secret>[\w.~+/=-]{8,})",
    r"BEGIN [A-Z ]*PRIVATE KEY-+(?P<secret>[\w+/=\\ ]{16,})",
    r"^\s*(?P<secret>[A-Za-z\d+/]{64,76})$",  # a line of a private key
)
_NAME = r"(?i:key|token|secret|passw(?:or)?d|passphrase|credentials?)"
_NAMED = re.compile(
    rf"(?P<name>{_NAME})"
    r"""(?P<sign>\\?["']? ?(?:=>?|:) {0,8}+| )"""
    r"""(?P<value>"[^"\n]{1,500}+"|'[^'\n]{1,500}+'|\\?["']?[^\s"'=:,;&(){}\[\]<>$][^\s"',;&)\]}]*+)"""
)
_MAY_NAME = Pattern(rf"{_NAME}\W{{0,3}}[=:]", rf"--[\w-]*{_NAME} ")
_AS_RUNS = bytes(ord("a" if bytes([byte]).isalnum() else " ") for byte in range(256))
_LONG_RUN = re.compile(b"a" * 16 + b"a*+")
_CAPITALS = ascii_uppercase.encode()
_PREFIX = re.compile(r"[\w.-]*$")
_SECRET_NAME = re.compile(
    r"(?i:secret|pass|credential|(?:api|access|private|auth|signing|deploy|license|master|encryption).?key|.token)"
    r"|[A-Z]_KEY"
)
_NO_VALUE = re.compile(r"(?i)none|null|nil|true|false|undefined|\*+|\W*|[\w.]*(?:error|exception):?")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{8,}|[A-Za-z\d+/=]{20,}")


def without_secrets(text: str) -> str:
    """With `***` in place of whatever is shaped like a credential, or named like one."""
    maintained, raw = _maintained_shapes(), text.encode(errors="replace")
    if _has_random_run(raw):
        lines = _SHAPES.replace(text, HIDDEN).split("\n")
        text = "\n".join(
            maintained.replace(line, HIDDEN) if _has_random_run(line.encode(errors="replace")) else line
            for line in lines
        )
    elif b"@" in raw or b"uthorization" in raw or b"sk-" in raw or b"glpat-" in raw:
        text = _SHAPES.replace(text, HIDDEN)
    if not _MAY_NAME.matches(text):
        return text
    return "\n".join(_NAMED.sub(_hide_value, line) if _MAY_NAME.matches(line) else line for line in text.split("\n"))


def _has_random_run(raw: bytes) -> bool:
    """Of letters and digits. A token of any shape has one, and few names do, so most text is spared the patterns."""
    runs = (raw[run.start() : run.end()] for run in _LONG_RUN.finditer(raw.translate(_AS_RUNS)))
    return any(
        len(run.translate(None, _CAPITALS)) < 0.75 * len(run) or (len(run) >= 20 and not run.isalpha()) for run in runs
    )


def _hide_value(match: re.Match[str]) -> str:
    """Errors also name the keys of maps and the tokens of parsers, which are hidden only if they look random."""
    before = match.string[max(0, match.start() - 60) : match.start()]
    prefix, value = _PREFIX.findall(before)[0], match["value"].strip("\\\"'")
    name, sign = prefix + match["name"], match["sign"].strip()
    if _NO_VALUE.fullmatch(value) or not (sign or name.startswith("--")):
        return f"{match['name']}{match['sign']}{_NAMED.sub(_hide_value, match['value'])}"
    in_prose = sign == ":" and value == match["value"] and before.removesuffix(prefix).rpartition("\n")[2].strip()
    if _RANDOM.fullmatch(value) or (_SECRET_NAME.search(name) and not (in_prose and value.isalpha())):
        return f"{match['name']}{match['sign']}{match['value'].replace(value, HIDDEN)}"
    return match[0]


@cache
def _maintained_shapes() -> Pattern:
    """Run by RE2, which takes linear time. The few that it cannot run match by a name, as `_NAMED` does."""
    return Pattern(*_usable_patterns(), unicode=True)


def _usable_patterns() -> Iterator[str]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class  # slow to import
    from detect_secrets.plugins.base import RegexBasedDetector
    from detect_secrets.plugins.basic_auth import BasicAuthDetector

    for detector in get_mapping_from_secret_type_to_class().values():
        if issubclass(detector, RegexBasedDetector) and detector is not BasicAuthDetector:  # it stops at the first @
            for each in detector().denylist:
                source = f"(?P<secret>(?{'i' if each.flags & re.IGNORECASE else ''}:{bare(each.pattern)}))"
                try:
                    check_pattern(source)
                except ValueError:
                    continue
                yield source
