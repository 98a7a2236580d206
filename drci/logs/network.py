"""Knows the words in which tools say that the network, a remote service or the disk failed."""

from collections.abc import Sequence

from drci.logs.pattern import Pattern

_SERVER_ERROR = r"(50[0234]|52[0-4]|429|408)"
_LOOPBACK = r"localhost|127\.0\.0\.1|0\.0\.0\.0"
_BARE_HOST = r"https?://[\w-]+(:\d+)?([/\s\"']|$)"  # with no domain, it is one of the job's containers

DISK_FULL = Pattern(r"(?i)no space left on device|not enough space on the disk|disk quota exceeded|\bENOSPC: no")

HARDWARE = Pattern(
    r"(?i)GPU is lost|fallen off the bus|uncorrectable (ECC|NVLink)|ECC error|double.bit ECC|NVRM: Xid",
    r"(?i)determine the device handle for GPU|couldn't communicate with the NVIDIA driver|GPU requires reset",
)

_NO_ADDRESS = Pattern(
    r"(?i)temporary failure (in name resolution|resolving)|(could not|couldn't|unable to) resolve (host|proxy)",
    r"(?i)name or service not known|nodename nor servname|no such host|server misbehaving|dns error|unknown ?host",
    r"(?i)failed to lookup address|getaddrinfo (failed|ENOTFOUND)|NameResolutionError",
)

# Faults of the machine, of name servers and of quotas, which no server of the job's own can cause.
NEVER_THE_JOBS = Pattern(
    *DISK_FULL.alternatives,
    *HARDWARE.alternatives,
    r"(?i)(cannot|could not|couldn't|failed to|unable to) connect to (the )?docker (daemon|API)",
    r"(?i)docker daemon (is not )?running",
    r"(?i)error during connect: .*docker|Failed to initialize NVML|nvidia-container-cli: (init|device|detection)",
    r"Could not get lock /var/lib/(dpkg|apt)|Hash Sum mismatch|Mirror sync in progress|Artifact download failed after",
    r"exceeded a secondary rate limit|Please reduce your request rate|API rate limit exceeded|toomanyrequests",
    *_NO_ADDRESS.alternatives,
)

FAULT = Pattern(
    *NEVER_THE_JOBS.alternatives,
    # Connections
    r"\b(EAI_AGAIN|ECONNRESET|E(SOCKET)?TIMEDOUT|ENETUNREACH|EHOSTUNREACH|ERR_SOCKET_TIMEOUT|UND_ERR_\w*TIMEOUT)\b",
    r"(?i)connection (was )?(reset|timed? ?out|aborted|broken|closed (by|before|prematurely)|failed)|forcibly closed",
    r"(?i)(read|connect|operation|request|download( has)?|handshake|i/o|socket|network) (timed out|timeout\b)",
    r"(?i)timeout was reached|Client\.Timeout exceeded|network is unreachable|no route to host|socket hang up",
    r"(?i)(failed to|could not|couldn't|unable to) connect to ((the )?(server|host)|'?https?:|[\w-]+\.[\w.-]+)",
    r"(?i)(https?://|\bregistry\b|\bproxy\b).*(connection refused|ECONNREFUSED|\bEOF\b|context deadline exceeded)",
    r"(?i)remote end (hung up|closed)|early EOF|RPC failed|unexpected disconnect|IncompleteRead",
    r"(?i)premature end of Content|unexpected end of stream|end of file from server",
    r"(?i)stream error: stream ID|http2: server sent GOAWAY|transfer closed with|empty reply from server",
    r"was not closed cleanly",
    r"(?i)all mirrors were (already )?tried|no more mirrors to try|unable to contact .*(store|registry)",
    r"(?i)SSL_ERROR_SYSCALL|SSL connect error|EOF occurred in violation|gnutls_handshake\(\) failed|GnuTLS recv error",
    r"(?i)remote host terminated the handshake|failure when receiving data",
    r"(Read|Connect)Timeout($|[^=])|\bCONNECTION FAILED\b|Resource temporarily unavailable \(\S+:443\)",
    # Servers
    rf"(?i)(\bHTTP(/[\d.]+| ?error)?|status( code)?|returned( error)?|response( code)?|\bgot|code E)"
    rf"\W{{0,3}}{_SERVER_ERROR}\b",
    rf"(?i)\b{_SERVER_ERROR}\W{{1,3}}(internal )?server error|too many {_SERVER_ERROR} error|\b{_SERVER_ERROR} from\b",
    rf"(?i)\b(http|response|status) code \({_SERVER_ERROR}\)",
    r"(?i)bad gateway|service (temporarily )?unavailable|gateway time-?out|too ?many ?requests|rate limit (exce|reach)",
)

# The parts of an outage in words that FAULT does not know.
PASSES = Pattern(
    rf"(^|[\s(\[=:'\"]){_SERVER_ERROR}($|[\s)\],;'\"]*($|[:A-Z(])|[)\],;'\"]|\.($|\s))",
    rf"\b{_SERVER_ERROR} (for|from|when|while|on)\b",
    r"(?i)timed out|(^|[^-_])timeout($|[^=\w])|deadline exceeded|\bEOF\b|reset by|broken pipe|unreachable|unavailable",
    r"(?i)try again later|temporary (failure|error)|throttl|slow ?down|overloaded|internal (server )?error",
    r"(?i)handshake|hung up|hang up|closed (unexp|by)",
    r"(?i)(connection|network|socket|transport|gateway|upstream|server) ?"
    r"(error|failure|issue|problem|closed|lost|refused)",
)
DOWNLOAD = Pattern(
    r"(?i)download|upload|\b(pull|push|clon|fetch|publish|install)(e|ed|ing)?\b|registry|mirror|artifact|\b(tar|unzip)\b",
    r"(?i)\b(pip3?|uv|conda|apt|apt-get|brew|npm (ci|error|ERR)|yarn|cargo|git|gem|bundle|nuget|restore|daemon)\b",
    r"RPC failed|early EOF",
)
TRANSFER = Pattern(
    *DOWNLOAD.alternatives, r"(?i)\b(get|head|put|post|request\w*|retriev\w+|connect\w*|dial|resolv\w+|curl|wget)\b"
)
REMOTE = Pattern(
    r"\b[a-z][a-z+\d]*://([^\s/@]+@)?([\w-]+\.)+[a-z]{2,}\b",
    r"\b([a-z\d-]+\.)+(com|org|net|io|dev|co|ai|cloud|example)($|[^\w.]|\.($|\s))",
    r"(->|connect\w* (to )?|tcp |E[A-Z]{7,} )(\d{1,3}\.){3}\d{1,3}:443\b",
    r"(host |://)\*\*\*",  # a secret
)
_HOST = Pattern(
    r"://([^\s/@]+@)?(?P<host>([\w-]+\.)+[a-z]{2,})\b",
    r"(^|[\s'\"(=])(?P<host>([a-z\d-]+\.)+(com|org|net|io|dev|co|ai|cloud|example))($|[^\w.]|\.($|\s))",
)
OWN_SERVER = Pattern(_LOOPBACK, _BARE_HOST, r"(?i)\b(listening|serving|server (is )?(running|started)) (on|at)\b")
ANY_HOST = Pattern(*OWN_SERVER.alternatives, *REMOTE.alternatives)

# What is missing or refused, or served by the job itself, is no outage. Nor are words in a test's verdict or in code.
NO_FAULT = Pattern(
    rf"({_LOOPBACK}|\[::1\])($|[^\d:]|:([^5]|5[^3]|53\d))",  # port 53 is the machine's resolver
    _BARE_HOST,
    r"(resolve host:|ENOTFOUND|EAI_AGAIN|lookup) [\w-]+( on |:|$)|(host name|server at) \"[\w-]+\"",
    r"\b172\.(1[7-9]|2\d|3[01])\.\d+\.\d+(:\d{3,5})?($|[^\d:-])",  # Docker's addresses, unless as the source
    r"(?i)\b40[134] (not found|forbidden|unauthorized)|manifest unknown",
    r"(?i)assert($|[^ij]|ion($|[^s]))",
    r"(?i)\bexpected .*\b(got|but)\b|^(raise|throw|return|except|catch|echo|import) |^\d* *\||^\+ |^- [^A-Z]",
)

# The tool is going to try again, so this line is not its last word.
RETRYING = Pattern(r"(?i)\bretrying\b|will retry|tries remaining|retries left|before retry|trying again")
LAST_TRY = Pattern(r"Retry\(total=0\b", r"^W: Failed to fetch")

# What a tool goes on to say when a download has failed.
AFTERMATH = Pattern(
    r"(?i)(fail(ed|ure)?( to)?|could ?n[o']t|unable to|cannot|error( while| during)?) "
    r"(fetch|download|resolv|install|get\b|load|pull|clon|transfer|retriev|connect|read|access|updat|quer|writ|solv"
    r"|push|upload|publish|restor|log ?in|reach)",
    r"(?i)\(from versions: none\)|No matching distribution|Unable to locate package",
    r"(?i)fetch-pack|index-pack|network|proxy|error occurred while installing|acquire the dpkg|\d packages failed",
    r"(?i)after \d+ (attempts|retries|tries)|giving up|retries exceeded|try again",
    r"(?i)(check|verify) your (internet|connection)",
    r"(?i)files failed to download|could not be (resolved|downloaded|fetched|retrieved)|reboot|is not recoverable",
    r"(?i)HTTP error|(download|fetch|request|install|pull|clone)\w* (has )?failed|^npm (error|ERR!)|^(tar|gzip): ",
)

# The registry answered, and does not have what was asked for.
MISSING = Pattern(
    r"\(no such version\)|unknown revision|invalid version|failed to select a version|no matching (package|version)",
    r"(?i)No matching version|Could not find artifact|manifest unknown|\b404\b|conflicting dependencies|ERESOLVE",
    r"Could not find \S+:\S+:\S|Failure to find \S+:|Unable to find package|not found in registries",
)


def fault_among(causes: Sequence[str]) -> str | None:
    """Gives the line in a failed download's chain of causes that tells of an outage, if one does.

    A second repository that lacks the same package does not gainsay it, but another package that is missing does.
    """
    faults = [line for line in causes if FAULT.matches(line) and not NO_FAULT.matches(line)]
    named = {word for line in faults for word in line.split() if ":" in word.strip(":") and "//" not in word}
    if any(MISSING.matches(line) and line not in faults and named.isdisjoint(line.split()) for line in causes):
        return None
    return min(faults, key=len, default=None)


def outage_of(message: str) -> tuple[str, str] | None:
    """Says which host failed and how, in words that are equal for every download that one outage stops."""
    host = _HOST.groups(raw := message.encode(errors="replace"), 0, len(raw)).get("host", "")
    if DISK_FULL.matches(message):
        return "", "the disk is full"
    if _NO_ADDRESS.matches(message):
        return host, "a name was not resolved"
    return (host, "a server failed") if host else None
