import pytest

from drci.model.failure import Kind
from tests.logs.builders import kinds, read_steps, reading_of, step

URL = "https://registry.example/tax"
PIP_RETRY = "WARNING: Retrying (Retry(total={})) after connection broken by 'Temporary failure in name resolution'\n"
PIP_NONE = "ERROR: Could not find a version that satisfies the requirement tax (from versions: {})\n"

OUTAGES = [
    (PIP_RETRY.format(0) + PIP_NONE.format("none") + "ERROR: No matching distribution found", "name resolution"),
    (f"CondaHTTPError: HTTP 000 CONNECTION FAILED for url <{URL}>\nAn HTTP error occurred.", "CONNECTION FAILED"),
    (f"error: Failed to fetch: `{URL}`\n  Caused by: Request failed after 3 retries\n  Caused by: dns error", "dns"),
    ("OSError: [Errno 28] No space left on device", "No space left"),
    ("cart.c:9:1: fatal error: error writing to cart.s: No space left on device", "No space left"),
    ("/usr/bin/ld: final link failed: No space left on device\ncollect2: error: ld returned 1 exit status", "No space"),
    (
        f'go: example.com/tax@v1.0.0: Get "{URL}": dial tcp: lookup x.org on 127.0.0.11:53: server misbehaving',
        "misbehav",
    ),
    (f"cart.go:4:2: example.com/tax@v1.0.0: reading {URL}: 502 Bad Gateway\nFAIL\tshop [setup failed]", "502"),
    (f'verifying go.mod: example.com/tax@v1.0.0: Get "{URL}": net/http: TLS handshake timeout', "TLS handshake"),
    (
        "warning: spurious network error (1 tries remaining): [28] Timeout was reached\n"
        f"error: failed to download from `{URL}`\n\nCaused by:\n  [28] Timeout was reached",
        "Timeout was reached",
    ),
    (f"error: failed to get `tax`\n\nCaused by:\n  failed to get HTTP response from `{URL}`, got 503", "503"),
    (
        f"npm error code ECONNRESET\nnpm error network request to {URL} failed, reason: socket hang up\n"
        "npm error network This is a problem related to network connectivity.",
        "ECONNRESET",
    ),
    (f"npm ERR! code E503\nnpm ERR! 503 Service Unavailable - GET {URL}", "503 Service Unavailable"),
    (f'error An unexpected error occurred: "{URL}: ESOCKETTIMEDOUT".\ninfo Visit https://example.com', "TIMEDOUT"),
    (f" ERR_PNPM_META_FETCH_FAIL  GET {URL}: request failed, reason: getaddrinfo EAI_AGAIN", "EAI_AGAIN"),
    (
        "[ERROR] Failed to execute goal on project shop: Could not resolve dependencies for project shop:shop:jar:1: "
        + "Failed to collect dependencies at shop:tax:jar:1: " * 5
        + f"Could not transfer artifact from {URL}: Connection reset -> [Help 1]\n[ERROR] \n[ERROR] Re-run Maven",
        "Connection reset",
    ),
    (
        "* What went wrong:\nCould not resolve all files.\n> Could not download tax.jar\n"
        f"   > Could not GET '{URL}'. Received status code 502 from server: Bad Gateway\n\n* Try:\nBUILD FAILED in 1s",
        "502",
    ),
    ('Exception in thread "main" java.net.SocketTimeoutException: Read timed out\n\tat Wrapper.download(W)', "timed"),
    (
        "CMake Error at tax.cmake:9 (message):\n  error: downloading 'tax.zip' failed\n"
        '  status_string: "Couldn\'t resolve host name"\n-- Configuring incomplete, errors occurred!',
        "resolve host",
    ),
    (f"a.csproj : error NU1301: Unable to load {URL}: Resource temporarily unavailable (x:443)", "NU1301"),
    (f"Gem::RemoteFetcher::FetchError: bad response Service Unavailable 503 ({URL})", "503"),
    (f"E: Failed to fetch {URL}  Connection failed\nE: Unable to fetch some archives", "Connection failed"),
    (f"fatal: unable to access '{URL}': Failed to connect to example.com port 443 after 9 ms", "Failed to connect"),
    ("error: RPC failed; curl 56\nfatal: early EOF\nfatal: fetch-pack: invalid index-pack output", "RPC failed"),
    ("curl: (22) The requested URL returned error: 504\ntar: Error is not recoverable\n+ rm -f x\n+ exit 2", "504"),
    ("Error response from daemon: toomanyrequests: You have reached your pull rate limit.", "toomanyrequests"),
    (f'ERROR: failed to solve: shop:1: failed to do request: Head "{URL}": dial tcp: i/o timeout', "i/o timeout"),
    ("fatal: Could not resolve host: x.org\nCMake Error at a.cmake:3 (message):\n  Failed to clone", "host: x.org"),
    ("Downloading tax\nError: read ECONNRESET\nci: step deps failed after 12s", "ECONNRESET"),
    ("read tcp 172.17.0.2:45678->203.0.113.1:443: read: connection reset by peer", "connection reset"),
    (f"+ curl -f {URL}\ncurl: (92) HTTP/2 stream 1 was not closed cleanly", "not closed cleanly"),
    ("E: Could not get lock /var/lib/dpkg/lock\nE: Unable to acquire the dpkg frontend lock", "get lock"),
    (f"tool: could not retrieve {URL}: server said (503)\ntool: giving up after 3 attempts", "503"),
    ("Pushing to charts.example.org\nError: upstream error, try again later", "try again later"),
    (f"Error: GET {URL}\n  caused by: deadline exceeded", "deadline exceeded"),
    ("Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is it running?", "Docker daemon"),
    ("RuntimeError: CUDA error: uncorrectable ECC error encountered", "ECC"),
    ("probe.c:1:1: error: no zip\nCloning into 'zip'...\nfatal: Could not resolve host: x.org", "resolve host"),
    ("You have exceeded a secondary rate limit.", "secondary rate limit"),
    ("##[error]The runner has received a shutdown signal.", "shutdown signal"),
]

NO_OUTAGES = [
    PIP_RETRY.format(4) + PIP_NONE.format("none"),
    PIP_RETRY.format(0) + PIP_NONE.format("0.8, 1.0"),
    "FAILED tests/test_a.py::test_b - ConnectionResetError: Connection reset by peer",
    f'--- FAIL: TestGet (0.00s)\n    get_test.go:9: Get "{URL}": i/o timeout',
    "fetches the price: connection reset by peer\n3 passed, 1 failed",
    "curl: (7) Failed to connect to localhost port 80: Connection timed out",
    "cart.c:3:9: error: 'ETIMEDOUT' undeclared\n    3 | return ETIMEDOUT;",
    "curl: (28) Operation timed out\nWarning: Will retry in 1 second\nE: Unable to locate package tax",
    "curl: (56) Connection reset by peer\nError: the licence header is missing",
    "curl: (56) Connection reset by peer\n+ ./check.sh",
    "curl: (56) Connection reset by peer\nSuccessfully installed tax-1.0",
    "warning: spurious network error: Timeout was reached\nerror: failed to select a version for `tax`",
    f"npm warn fetch {URL} ETIMEDOUT\nnpm error code ETARGET\nnpm error notarget No matching version found for tax@9.",
    f"curl: (22) The requested URL returned error: 404\nfailed to download {URL}",
    "Error response from daemon: pull access denied for shpo, repository does not exist",
    "Killed",
    "Error: read ECONNRESET",
    "curl: (22) The requested URL returned error: 503",
    "Downloading tax\nListening on port 80 at localhost\ncurl: (22) The requested URL returned error: 503",
    f"ok 3 survives a connection reset by {URL}\nThe manual has no title",
    f"Fetched 503 items from {URL}\nerror: no licence",
    'Traceback (most recent call last):\n  File "/src/fill.py", line 3, in f\nOSError: No space left on device',
    "curl: (6) Could not resolve host: db",
    'OperationalError: could not translate host name "db" to address: Temporary failure in name resolution',
    "GET http://shop:3000/cart returned 500 Internal Server Error",
    "Error: connect ETIMEDOUT 172.18.0.3:5432",
    "+ curl -f http://localhost:8080/health\ncurl: (52) Empty reply from server",
    "* What went wrong:\n> Could not find shop:tax:9.\n> Could not GET 'a'. Received status code 503\n* Try:",
]


@pytest.mark.parametrize(("output", "words"), OUTAGES, ids=[words for _, words in OUTAGES])
def test_outage(output, words):
    reading = reading_of(output)
    assert kinds(reading) == [Kind.INFRA]
    assert words in reading.failures[0].headline
    assert reading.cut_short


@pytest.mark.parametrize("output", NO_OUTAGES, ids=range(len(NO_OUTAGES)))
def test_no_outage(output):
    assert Kind.INFRA not in kinds(reading_of(output))


@pytest.mark.parametrize(("url", "outage"), [(URL, True), ("localhost:8080", False), ("http://shop/health", False)])
def test_a_server_error_is_no_outage_if_the_script_asked_its_own_server(url, outage):
    reading = reading_of("curl: (22) The requested URL returned error: 500", script=f"curl -f {url}")
    assert (kinds(reading) == [Kind.INFRA]) == outage


def test_an_outage_does_not_hide_an_earlier_step():
    reading = read_steps(step("cart.py:1:1: F401 'os' is unused"), step("Error: read ECONNRESET", "upload"))
    assert kinds(reading) == [Kind.LINT, Kind.INFRA]


def test_steps_after_a_lost_runner_do_not_count():
    lost = step("", end="##[error]The runner has received a shutdown signal.")
    assert kinds(read_steps(lost, step("TypeError: no pod", "report"))) == [Kind.INFRA]


def test_a_wrappers_traceback_after_a_full_disk_does_not_make_it_the_projects():
    log = """ERROR: Could not install packages due to an OSError: [Errno 28] No space left on device
Traceback (most recent call last):
  File "/srv/wrap.py", line 9, in run
RuntimeError: Command docker exec -t 5be1c09a77d2 /exec failed with exit code 1"""
    assert [failure.kind for failure in reading_of(log).failures] == ["infra"]
