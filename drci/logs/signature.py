"""Makes fingerprints that are equal for repeats of one failure, on any machine, and differ for another failure."""

import hashlib
import re
import zlib
from functools import lru_cache

from drci.logs.pattern import Pattern

_LONGEST = 1000  # masks need look-behind, which RE2 lacks; this bound keeps their time constant
COMPARED = 300  # characters of a message

_WORKSPACE = re.compile(
    r"(?:file://)?(?:(?:/home/[\w.-]+|/Users/[\w.-]+|[A-Za-z]:)(?:/[\w.-]+)?/(?:_?work|a)|/__w)/[\w.-]+/[\w.-]+/"
    r"|/github/workspace/"
)
_PART = r"""[^\s/'"`:,;()\[\]<>]"""
_STATUS = r"(?:20[0-4]|30[1278]|40[0-59]|42[29]|50[0-4])"
_POD = "[bcdfghjklmnpqrstvwxz24-9]"
_UNIT = r"(?:[nµum]?s|secs?|(?:milli)?seconds?|m|min|minutes?|h|[kKMGT]i?B|bytes?)\b|%"
_LABELLED_NUMBER = (
    r"(?i)\b(line|port|process|thread|goroutine|worker|gw|rank|gpu|attempt|seed|[a-z]?id|seq|index|shard|node)"
    r"([ #=:(\[-]{0,3})\d+"
)
# Each mask is a cue, a pattern and its replacement. A search for the cue costs far less, and mostly finds nothing.
_MASKS = [
    (cue.matches if isinstance(cue, Pattern) else re.compile(cue).search, re.compile(pattern), replacement)
    for cue, pattern, replacement in (
        (  # A temporary path keeps only a plain file name that lies below the random folder.
            r"/(?:tmp|_?[tT]emp|var/folders)/",
            rf"(?<![\w.])(?:[A-Za-z]:)?(?:/{_PART}++){{0,8}}?/(?:tmp|_?[tT]emp|var/folders)/{_PART}++"
            rf"(?:/(?![A-Za-z_-]+\.[a-z]+(?!{_PART}|/)){_PART}++)*+",
            "<tmp>",
        ),
        # Any other absolute path keeps its last part.
        (r"/(?<![\w./>]/)(?!/)", rf"(?<![\w.:/>])(?:[A-Za-z]:)?(?:/{_PART}++(?=/))++/", ""),
        # What differs between Python's versions, and between systems.
        (
            r"AssertionError|Did you mean|\[(?:Errno|WinError)|\(os error|\.exe",
            r"^AssertionError: (?=assert )|\.? Did you mean:? .*|\[(?:Errno|WinError) -?\d+\] "
            r"|\(os error \d+\)|\.exe\b",
            "",
        ),
        (r"\(\) ", r"(?<=Error: )(?:[\w<>]++\.)++(?=\w+\(\) )", ""),
        (r"tmp", r"\btmp(?=\w{0,7}[\d_A-Z])\w{6,10}\b", "#"),
        # The ending that Kubernetes gives a pod's name has no vowels.
        (rf"-{_POD}{{5}}", rf"(?<=[a-z\d])(?:-{_POD}{{6,10}})?-{_POD}{{5}}(?![A-Za-z\d])", "-#"),
        # A place in a file.
        (r"[:(\[]\d", r"(\.[a-z]{1,5})(?:(?::\d+){1,2}|\(\d+(?:,\d+)?\)|:\[\d+,\d+\])", r"\1"),
        (
            r"[@\d]",
            r"@(?<=\w@)[\da-f]{5,8}\b|(?<![A-Za-z\d])(?=[A-Za-z]*+[\d-])(?:"  # the rest start a word with a digit in it
            r"\b[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}\b|\b0x[\da-fA-F]+"
            r"|\b\d{4}-\d\d-\d\d(?:[T ][\d:.,]+Z?)?|\b\d\d?:\d\d:\d\d[\d.]*|\b\d+(?:\.\d+){3}(?::\d+)?"
            r"|(?<!\d\.)(?=\d*+[a-f])(?=[a-f]*+\d)[a-f\d]{7,}(?![A-Za-z\d])"  # a hash
            r"|(?=\d*+[A-F])(?=[A-F]*+\d)[A-F\d]{10,}(?![A-Za-z\d])"
            r"|(?=[A-Za-z\d]{8})[A-Za-z]*+(?:\d++[A-Za-z]++){2,}\d*"  # a random name
            rf"|(?<![\w.])(?:\d+[hm])*\d+(?:\.\d+)? ?(?:{_UNIT}))",
            "#",
        ),
        (Pattern(_LABELLED_NUMBER), _LABELLED_NUMBER, r"\1\2#"),
    )
]
# Versions, names such as E501 or float32, single digits, and constants that a test expects stay. Other numbers go.
_NUMBER = re.compile(
    r"(?P<kept>\D+(?=\D{11})"  # nothing below starts farther from a digit, so such text is passed at one stroke
    rf"|(?:\bv|@|[=<>~^]=|[\^~])\d+(?:\.\d+)+|\b\d+\.\d+\.\d+\b|\b[A-Z]{{1,4}}\d{{3,5}}\b|[A-Za-z]\d{{1,2}}(?!\d)"
    rf"|(?:(?i:expected|want(?:ed)?|right|to (?:be|equal)|code|status|signal)\W{{1,3}}|[=!]= )(?:\d\d|{_STATUS})"
    r"(?!\.?\d)|(?:^|[,:=|(] ?|[Ff]ound |with )\d+ (?i:(?:tests? )?(?:failed|failing|failures|errors|problems))"
    rf"|(?i:HTTP|got|was|received|actual|left|assert)\W{{1,3}}{_STATUS}(?!\.?\d))"
    r"|(?:(?<![\w#])-)?(?:\d+\.\d+(?:e[-+]?\d+)?|\d+e[-+]?\d+|\d{1,3}(?:,\d{3})+(?!\d)|\d{2,})"
)
_MEASURED = re.compile(r"(?P<kept>\d{1,6}+(?:\.\d{1,3}+)?+(?![\de]|\.\d))|\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_EQUALITY = re.compile(r"(?i)[=!]=|\b(?:expected|want|got|received|actual|left|right|equals?|was)\b|^[-+] ")
_INEQUALITY = re.compile(r"(?i) [<>]=? |±|\b(?:less|greater|more|fewer|than|least|most|within|close|between|under)\b")
_COVERED = re.compile(r"(?<![\d.])(\d{1,3})(?:(?:\.\d+)?%|\.\d+(?![\w.]))")
_PIECE = re.compile(rf"(?s).{{1,{_LONGEST}}}(?=\s|$)|.{{{_LONGEST}}}")
_BRACES = re.compile(r"\{([^{}]*+)\}")
_DEEPEST = 3
_VOLATILE_IN_A_TEST = re.compile(
    r"0x[\da-fA-F]{9,}|(?<= at )0x[\da-fA-F]+|(?<=\w@)[\da-f]{6,8}\b|/tmp/[\w./-]+|^(?:\.\.?/)+"
    r"|[\da-fA-F]{8}([-_]?)[\da-fA-F]{4}\1[1-7][\da-fA-F]{3}\1[89abAB][\da-fA-F]{3}\1[\da-fA-F]{12}"  # a UUID
    r"|\d{4}-\d\d-\d\d[T _]\d\d:\d\d:\d\d\.\d+|(?<![\d.])1[5-9]\d{8}(?:\d{3}|\.\d+)(?!\d)"  # the time of the run
    r"|(?:(?<=localhost:)|(?<=127\.0\.0\.1:))[3-6]\d{4}"
)
# A counter in an id is left out only beside a label that names the input: `[pdf-case3]`, `case_3_pdf`, `[3] pdf`.
_COUNTER = re.compile(
    r"(?<=[a-z\d][-/ ]case)[_ ]?\d{1,3}\b|(?<=\bcase)[_ ]?\d{1,3}(?=[-_: ]+[a-z]{2})"
    r"|(?<=[ /][\[#])\d{1,3}(?=\]?[ _:]+[a-z])"
)
_NUMBERED_PARAMETER = re.compile(r"(?!(?:u?int|b?float|complex|cuda|python|http|base)\d)([a-z_]{4,})\d\d?")
_URL = re.compile(r"\b[a-z]++://[^\s'\")]++")
_DIGITS = re.compile(r"(?<![A-Za-z\d])\d++")
_SAYS_NOTHING = re.compile(
    r"(?i)(?:[\w.]*assert\w*+|expected|actual|but|was|got|want|true|false|null|none|error|failed|[^a-z])*+"
)
_LONG_NUMBER = re.compile(r"\d(?:[.,]|e[-+]?)?\d")


def forward_slashes(text: str) -> str:
    return text.replace("\\\\", "/").replace("\\", "/")


@lru_cache(maxsize=1024)
def in_workspace(path: str) -> str:
    """Removes the runner's folder for the checkout from a path."""
    return _WORKSPACE.sub("", forward_slashes(path[:_LONGEST]), 1).removeprefix("./")


@lru_cache(maxsize=1024)
def mask(text: str) -> str:
    """Gives a text's start without what changes from run to run: addresses, paths, ids, lines and measurements."""
    return _in_order(_without_numbers(text[:_LONGEST], _NUMBER))[:COMPARED]


@lru_cache(maxsize=1024)
def mask_the_rest(text: str) -> str:
    """Masks a whole text as `mask` does, but keeps the values that a test found unequal."""
    if "overage" in text:  # how far it falls short matters, to a whole percent
        text = _COVERED.sub(r"V\1", text)
    numbers = _MEASURED if _EQUALITY.search(text) and not _INEQUALITY.search(text) else _NUMBER
    pieces = [text] if len(text) <= _LONGEST else _PIECE.findall(text)
    return _in_order(" ".join(_without_numbers(piece, numbers) for piece in pieces))


@lru_cache(maxsize=1024)
def _without_ids(text: str) -> str:
    text = " ".join(forward_slashes(text).replace("‘", "'").replace("’", "'").split())
    for cue, pattern, replacement in _MASKS:
        text = pattern.sub(replacement, text) if cue(text) else text
    return text


@lru_cache(maxsize=1024)
def _without_numbers(text: str, numbers: re.Pattern[str]) -> str:
    text = _without_ids(text)
    return numbers.sub(lambda number: number["kept"] or "#", text) if _LONG_NUMBER.search(text) else text


def _in_order(text: str) -> str:
    """Sorts the items of the sets and maps in a text, the innermost first."""
    for _ in range(_DEEPEST if "{" in text else 0):
        text = _BRACES.sub(lambda items: f"⟨{';'.join(sorted(map(str.strip, items[1].split(','))))}⟩", text)
    return text


@lru_cache(maxsize=1024)
def mask_test(test: str) -> str:
    """Removes random values from a test's id, and counters that shift when an input is added. Other inputs stay."""
    name, bracket, rest = _COUNTER.sub("", _VOLATILE_IN_A_TEST.sub("", in_workspace(test))).partition("[")
    parameters = [(text, _NUMBERED_PARAMETER.fullmatch(text)) for text in rest.removesuffix("]").split("-")]
    if all(numbered for _, numbered in parameters) or not any(numbered for _, numbered in parameters):
        return name + bracket + rest
    return f"{name}[{'-'.join(numbered[1] if numbered else text for text, numbered in parameters)}]"


@lru_cache(maxsize=1024)
def mask_error(message: str, test: str) -> str:
    """Masks a message further, removing its test's name and URLs. A bare comparison gives the empty string."""
    for name in re.findall(r"\w{6,}", test.partition("[")[0])[-2:]:
        message = message.replace(name, "") if not name.islower() or "_" in name else message
    error = mask(_URL.sub("", message[:_LONGEST]) if "://" in message else message)
    if _SAYS_NOTHING.fullmatch(error):
        return ""
    return error if _EQUALITY.search(error) else _DIGITS.sub("#", error)


@lru_cache(maxsize=1024)
def mask_file(path: str) -> str:
    """Gives the end of a path, which stays the same wherever the checkout lies."""
    parts = [part for part in in_workspace(path).split("/") if part not in ("", ".", "..")]
    return mask("/".join(parts[-3:])) if "tmp" in parts else "/".join(parts[-3:])


def sign(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=8).hexdigest()


def mark(line: str) -> int:
    """A line's 32-bit fingerprint."""
    return _mark(line[:_LONGEST])


@lru_cache(maxsize=8192)  # a job prints much the same lines on every green run
def _mark(line: str) -> int:
    return zlib.crc32(mask(line).encode(errors="replace"))
