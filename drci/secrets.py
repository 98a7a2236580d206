"""Hides credentials. GitHub masks only those that it was told of, and a comment is mailed and outlives its log.

A value is a credential by its shape, by where it stands, or by its name. The less its name says, the more random it
must look. Every repeat in these patterns is bounded or possessive, so the time is linear in the text.
"""

import re
from base64 import urlsafe_b64decode
from functools import lru_cache
from typing import Any

HIDDEN = "***"
_JUDGED = 150  # characters of a named value that decide whether it is hidden

# By its shape: a token that its issuer marks, or any long stretch of random letters in both cases.
_WORD = re.compile(r"[\w+/.:=$-]{12,}+", re.ASCII)
_ISSUED = re.compile(
    r"(?:gh[oprsu]|github_pat)_[A-Za-z\d]{20}[\w.-]*+|xox[abeprs]-\d[\w-]{8,}+|pypi-AgE[\w-]++"  # GitHub, Slack, PyPI
    r"|eyJ[\w=-]{8,2000}+\.[\w.+/=-]++|(?<![A-Za-z\d])(?:"  # a JSON web token
    r"(?:A3T[A-Z\d]|ABIA|ACCA|AKIA|ASIA)[A-Z\d]{16}\b|AIza[\w-]{35}|ya29\.[\w-]{20,}+"  # AWS, Google
    r"|(?:sk-(?:proj|ant|svcacct|admin)|gl(?:pat|rt|dt|cbt))-[\w-]{16,}+"  # OpenAI, Anthropic, GitLab
    r"|(?:sk-|hf_|npm_|do[opr]_v1_|shp(?:at|ss|ca|pa)_|dapi|rubygems_|squ_|sq[ap]_)[A-Za-z\d]{32,}+"
    r"|(?:[rs]k_(?:live|test)|whsec)_[A-Za-z\d]{24,}+|sq0(?:csp|atp)-[\w-]{22,}+"  # Stripe, Square
    r"|SG\.[\w-]{22}\.[\w-]{43}|[a-z\d]{32}-us\d{1,2}\b|key-[a-z\d]{32}\b"  # SendGrid, Mailchimp, Mailgun
    r"|(?:AC|SK)[a-z\d]{32}\b|AKC(?=\w{0,40}[a-z])[A-Za-z\d]{10,}+"  # Twilio, Artifactory
    r"|[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,}+|\d{8,10}:AA[\w-]{33})",  # Discord, Telegram
    re.ASCII,
)
_BASE_64 = re.compile(r"[\w+/-]{24,}+={0,2}", re.ASCII)
_LETTERS_AND_DIGITS = re.compile(r"[A-Za-z\d]{24,}+")
_SAME_CLASS = re.compile(r"[a-z]++|[A-Z]++|\d++")
_DIGEST_OR_TEST = re.compile(r"[\da-f]{20}|[\dA-F]{20}|^[Tt]est|Tests?$")
_MANGLED_SYMBOL = re.compile(r"\b_{1,2}(?:Z[NTSL\d]|RN)|\$ss?\d")  # of C++, Rust or Swift
_SYLLABLES = re.compile(r"[A-Z]?[a-z]{3,}+")
_DIGEST_OR_ID = re.compile(
    r"(?:(?i:\bh1|sha-?\d*|md5|sum|digest|hash|integrity|etag|fingerprint|\bid|[_-]id(?:-\d)?)|[a-z]I[Dd])"
    r"[^\w\n]{1,5}\Z"
)
_PLAIN_TEXT = re.compile(rb"[ -~\s]* [ -~\s]*")
# Nine in ten pairs of neighbouring letters in English words and in names are among these, and few in random text.
_COMMON_PAIR = re.compile(
    r"(?=[Aa][bcdgiklmnprstuvxy]|[Bb][aeilorsuy]|[Cc][acehiklorstu]|[Dd][adeiorsu]|[Ee][acdefglmnpqrstvwxy]"
    r"|[Ff][aefiloru]|[Gg][aehinors]|[Hh][aeiot]|[Ii][abcdefglmnoprstvz]|[Jj][aos]|[Kk][ei]|[Ll][adeilostuy]"
    r"|[Mm][abeimopsu]|[Nn][acdefgiklnostuv]|[Oo][bcdfglmnoprstuvw]|[Pp][aehiloprstuy]|[Qq]u|[Rr][acdegiklmnorstuy]"
    r"|[Ss][acehilopstuy]|[Tt][acehilorstuy]|[Uu][abcefilmnprst]|[Vv][aeio]|[Ww][aehior]|[Xx][pt]|[Yy][np]|[Zz]e)"
)

# By where it stands. Each has a text that every match holds, in lower case, and a pattern whose group is the secret.
_GAP = r"""(?:["']?,? ["']?|=["']?)"""  # between two words of a command, also where it is printed as a list
_ARGUMENT = r"""([^\s"'$*<-][^\s"']{0,500}+)"""
_POSITIONS = (
    ("@", r"://[^\s/:@]{0,200}+:([^\s/]{1,500}|\d{0,5}+[^\d\s/]\S{0,500})@"),  # a URL's password, up to its last @
    ("@", r"://((?=[a-z]{0,200}+[A-Z\d])[\w%+=-]{16,500}+)(?::[\w*-]{0,20}+)?@"),  # a token as a URL's user
    ("@", r":(?<=\w:)([^\s:@]{1,200}+)@(?:tcp|unix)\("),  # Go's MySQL driver
    ("@", r"\b(?:thin:|sqlplus )\w{1,60}+/([^\s@]{1,200}+)@"),  # Oracle
    ("@", r"(?<![\w/:.-])[\w.-]{1,60}+:((?=[A-Za-z]{0,60}+\d)[\w-]{16,200}+)@[\w-]++\."),  # a URL without its scheme
    ("slack.com", r"(?a)hooks\.slack\.com/services/([\w/]++)"),
    ("softlayer.com", r"(?a)softlayer\.com/soap/(v[\d.]++/\w{64})"),
    ("code=", r"[?&]code=([\w.%=-]{16,}+)"),  # of OAuth
    ("authorization", r"(?i)authorization\W{1,6}(?:bearer|basic|token|digest|apikey) ([\w.~+/=-]{8,}+)"),
    ("bearer ", r"[Bb]earer ((?=[A-Za-z.-]{0,500}+\d)[\w.~+/=-]{12,}+)"),
    ("cookie", r"""(?i)\bcookie[^\w\n]{1,6}[\w.-]{1,80}+=((?=[^\s;"']{8}|\w{0,7}+; \w++=)[^\n"']{1,2000}+)"""),
    ("curl", rf"""\bcurl\b.{{0,300}}?[ "'](?:-[a-zA-Z]{{0,5}}u|--(?:proxy-)?user){_GAP}?[^\s:"']++:{_ARGUMENT}"""),
    ("-p", rf"""\b(?:mysql\w{{0,5}}|mariadb)\b.{{0,300}}?[ "']-p["']?(?!,){_ARGUMENT}"""),
    ("-p", rf"""\b(?:login|sshpass|mongo(?:sh)?|twine)\b[^\n;&|]{{0,300}}?[ "']-p{_GAP}{_ARGUMENT}"""),
    ("redis-cli", rf"""\bredis-cli\b.{{0,300}}?[ "']-a{_GAP}{_ARGUMENT}"""),
    ("auth", r"""(?i)auth=?\(["'][^"'\n]{0,200}+["'], ?["']([^"'\n]{1,500}+)["']\)"""),
    ("password '", r"(?:PASSWORD|(?i:with password)) '([^'\n]{1,500}+)'"),  # SQL
    ("identified by", r"IDENTIFIED BY '([^'\n]{1,500}+)'"),
    ("login ", rf"\blogin \S{{1,200}}+ password {_ARGUMENT}"),  # .netrc
    ("private key", r"BEGIN [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-++([\w+/=\\\s]{10,}+)"),
    ("jfrog", r"(?i:jfrog).{0,200}?\b(AP[\dA-F][A-Za-z\d]{8,}+)"),
    ("artif", r"(?i:artif).{0,200}?\b(AP[\dA-F](?=\w{0,40}[a-z])[A-Za-z\d]{8,}+)"),
)

# By its name. A name surely is a secret's, or may be one, or is known for another thing's.
_NAME_END = re.compile(  # in lower case
    r"(?:key|token|secret|pass|pw|cred|auth|sig|sess|sid|cookie|salt|dsn|jwt|pat\b)"
    r"""[\w.-]{0,40}+(?=[\\"'\]=> \t]|:(?!:))"""
)
_NAME_START = re.compile(r"(?<![\w.$-])[\w.-]*+\Z")
_NAMED = re.compile(
    r"(?P<name>[\w.-]++)"
    r"""(?P<sign>\\?["']?\]?(?:: ?str(?= ?=))?[ \t]{0,40}+(?:=>|:=|=(?:=(?= ?["']))?|:(?!:))[ \t]{0,40}+"""
    r"""|["']?,? ++["']?value["']?[=:] ?|\\?["'], ?(?=b?\\?["'])|>(?=[^<\s]{1,500}+</)"""
    r"| (?P<words>(?:is|was|provided|given):? )?)"
    r"""(?:b?(?P<quote>\\?["'])(?P<quoted>[^\n]{0,500}?)(?P=quote)"""
    r"""|(?:b?\\?["'])?(?P<bare>[^\s"'=:,;&(){}\[\]<>$][^\s"',;&)\]}<]{0,2000}+))"""
)
_WORD_START = re.compile(r"(?<=[a-z\d])(?=[A-Z])|[.-]")
_SECRET_NAME = re.compile(
    r"(?:pass(?:w(?:or)?d|_?phrase|code)|secret|credentials?|(?:^|_)pwd?|(?:store|key|ssh)pass"
    r"|(?:db|sql|pg|postgres|redis|mongo|smtp|mail|ftp|ssh|proxy|ldap|admin|root|user|auth|key|store)_pass"
    r"|(?:api|access|private|secret|auth|signing|deploy|license|master|encryption|account|subscription)_?key(?:_base)?"
    r"|(?:_|api|auth|access)token)(?:_(?:\d++|prod|test|dev|value|b64|base64))?$"
)
_SECRET_VARIABLE = re.compile(r"[A-Z\d]_(?:KEY|PASS)$|^-{1,2}(?:token|pass)$|^TOKEN$")
_MAY_BE_SECRET = re.compile(
    r"passw|secret|credential|(?:token|key|sessid|session_?id|(?:^|_)(?:pass|auth|authorization|sig|signature|session"
    r"|sid|cookie|salt|dsn|jwt|pat|creds?|auth_code|authorization_code))s?(?:_(?:\d++|[a-z]{1,6}))?$"
)
_INNOCENT_NAME = re.compile(
    r"(?:^|_)(?:cache|restore|primary|foreign|sort|partition|public|idempotency|object|s3|in|out)_keys?$"
    r"|(?:^|_)(?:[be]os|pad|unk|sep|cls|mask|start|end|stop|special|image|last|per|max|num|unexpected)_tokens?$"
)
_NO_VALUE = re.compile(
    r"(?i)none|null|nil|true|false|undefined|yes|no|await|new|required|str(?:ing)?|\W*|[\w.]*(?:error|exception):?"
    r"|(?:self|this|os|args|config|settings|process|secrets|env)\.[a-z_.]+\W*|[a-z_.]+[(\[].*|<.*>|\$?\{.*\}"
    r"|\$\(.*|(?-i:\$[A-Z_\d]+)"
    r"|(?:[A-Z]:|~|\.{1,2})?[/\\](?:home|tmp|var|etc|run|usr|opt|src|app|a|work\w*|users|__w|github|root)\b.*"
    r"|(?:~/)?\.[a-z]+/.*"
)
_PLAIN_WORD = re.compile(r"(?:[A-Za-z]++|[A-Z_]++)[.:]?")  # or the name of a variable
_NEXT_WORD = re.compile(r" [a-z]")
_UUID = re.compile(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_PIECE = re.compile(r"[A-Za-z\d]{8,}+")
_FILE_PATH = re.compile(r"(?:^|/)[a-z_-]{3,}+/|\.[a-z]{2,7}$")
_NAME_WITH_A_DIGEST = re.compile(r"(?:[A-Za-z][a-z]{0,15}+\d{0,2}+[-_]){2}|sha\d++:")  # as a cache's key is
_DIGIT_PAIR = re.compile(r"\d(?=\d)")

# The fields of stored documents that quote a log, a report or a check.
_QUOTING = {
    *("headline", "test", "message", "file", "path", "command", "excerpt", "step", "text"),  # of a failure
    *("running", "running_test", "tests", "skipped_tests", "rosters", "gap", "summary", "note"),
}


def without_secrets(text: str) -> str:
    """The text with `***` in place of each credential. Hiding it again changes nothing."""
    lowered = text.lower()
    for cue, position in _POSITIONS:
        if cue in lowered:
            text = re.sub(position, _hide_group, text)
    text = _hide_named(text)
    words = _WORD.findall(text)
    return text if words == list(map(_word_without_secrets, words)) else _WORD.sub(_hide_shaped, text)


def document_without_secrets(document: Any, quoting: bool = False) -> Any:
    """A parsed JSON document, with credentials hidden in the fields that quote logs. Names and ids stay as they are."""
    if isinstance(document, dict):
        return {key: document_without_secrets(part, quoting or key in _QUOTING) for key, part in document.items()}
    if isinstance(document, list):
        return [document_without_secrets(part, quoting) for part in document]
    return _remembered(document) if quoting and isinstance(document, str) else document


_remembered = lru_cache(maxsize=1 << 16)(without_secrets)  # a history repeats the same tests and errors


def _hide_group(match: re.Match[str]) -> str:
    return f"{match.string[match.start() : match.start(1)]}{HIDDEN}{match.string[match.end(1) : match.end()]}"


def _hide_shaped(word: re.Match[str]) -> str:
    hidden = _word_without_secrets(word[0])
    return _ISSUED.sub(HIDDEN, word[0]) if hidden != word[0] and _is_labelled(word) else hidden


@lru_cache(maxsize=4096)
def _word_without_secrets(word: str) -> str:
    word = _ISSUED.sub(HIDDEN, word)
    hidden = _BASE_64.sub(_hide_random, word)
    return word if hidden != word and _MANGLED_SYMBOL.search(word) else hidden


def _hide_random(stretch: re.Match[str]) -> str:
    """A stretch that is not random as a whole, such as a URL's path, may still have a random part."""
    text = stretch[0]
    if text.islower() or text.startswith(("sha1-", "sha256-", "sha384-", "sha512-")):
        return text
    if _is_random(text) and _is_random(_UUID.sub("", text)):  # beside a word in capitals, a UUID would look random
        hidden = text if _encodes_words(text) else HIDDEN
    else:
        hidden = _LETTERS_AND_DIGITS.sub(lambda part: HIDDEN if _is_random(part[0]) else part[0], text)
    return text if hidden != text and _is_labelled(stretch) else hidden


def _is_labelled(match: re.Match[str]) -> bool:
    """Whether the text before it calls it a digest or an id."""
    return bool(_DIGEST_OR_ID.search(match.string[max(0, match.start() - 20) : match.start()]))


def _is_random(text: str) -> bool:
    """Random text has both cases, changes often between them and digits, and has few of English's pairs of letters."""
    size = len(text.rstrip("="))
    return (
        sum(map(text.count, "_-+/")) <= 0.13 * size
        and len(_SAME_CLASS.findall(text)) >= 0.34 * size
        and min(sum(map(str.isupper, text)), sum(map(str.islower, text))) >= 0.1 * size
        and len(_COMMON_PAIR.findall(text)) < 0.36 * size
        and not _DIGEST_OR_TEST.search(text)
        and sum(map(len, _words_in(text))) < max(10, 0.2 * size)
    )


def _words_in(text: str) -> list[str]:
    return [word for word in _SYLLABLES.findall(text) if len(_COMMON_PAIR.findall(word)) == len(word) - 1]


def _encodes_words(text: str) -> bool:
    return bool(_PLAIN_TEXT.fullmatch(urlsafe_b64decode(text[: min(len(text.rstrip("=")), 200) // 4 * 4])))


def _hide_named(text: str) -> str:
    """A value that stays is searched in its turn, since it may hold other names and values."""
    kept, copied, start = [], 0, 0
    lowered = text.replace("İ", "i").lower()  # the one letter that would become two
    while end := _NAME_END.search(lowered, start):
        start = end.end()
        name = _NAME_START.search(text, max(copied, end.start() - 80), end.start())
        if name and (match := _NAMED.match(text, name.start())):
            value = "bare" if match["quoted"] is None else "quoted"
            if _is_named_secret(match, match[value][:_JUDGED]):
                kept += [text[copied : match.start(value)], HIDDEN]
                copied = start = match.end(value)
    return "".join([*kept, text[copied:]])


def _is_named_secret(match: re.Match[str], value: str) -> bool:
    """Errors also name the keys of maps and the tokens of parsers, so those are hidden only if they look generated."""
    name, sign = match["name"], "" if match["words"] else match["sign"].strip()
    words = _WORD_START.sub("_", name).lower()
    before = match.string[max(0, match.start() - 40) : match.start()].rpartition("\n")[2]
    with_word_before = f"{before.removesuffix(' ').rpartition(' ')[2].lower()}_{words}"
    if _NO_VALUE.fullmatch(value) or _INNOCENT_NAME.search(with_word_before):
        return False
    if _SECRET_NAME.search(words) or _SECRET_VARIABLE.search(name):
        is_flag = name.startswith("-") and not value.startswith("-")
        in_a_sentence = before.strip(" -") or _NEXT_WORD.match(match.string, match.end())
        is_prose = sign == ":" and match["bare"] and in_a_sentence and _PLAIN_WORD.fullmatch(value)
        is_list = sign[-1:] == "," and not before.rstrip("b\\\"'").endswith("(")
        is_count = value.isdigit() and len(value) < 6 and words.endswith("token")
        if (is_flag or (sign and not is_list)) and not (is_prose or is_count or value == name):
            return True
        return _looks_generated(value)
    if _SECRET_NAME.search(with_word_before):
        return _looks_generated(value)
    if words.rstrip("s").endswith("key") and _NAME_WITH_A_DIGEST.match(value):
        return False
    return bool(_MAY_BE_SECRET.search(words)) and (bool(sign) or name.startswith("-")) and _looks_generated(value)


def _looks_generated(value: str) -> bool:
    """It is a UUID, or has eight letters and digits in a row that read as no words. Paths and code do not count."""
    if " " in value or _FILE_PATH.search(value) or value.startswith("0x"):
        return False
    return bool(_UUID.fullmatch(value)) or not all(map(_reads_as_words, _PIECE.findall(value)))


def _reads_as_words(piece: str) -> bool:
    pairs = len(piece) - 1 - len(_DIGIT_PAIR.findall(piece))
    in_one_case = piece.lower() if piece.isupper() else piece
    return (pairs < 3 and len(piece) < 16) or len(_COMMON_PAIR.findall(in_one_case)) > 0.5 * pairs
