"""Credentials are hidden in whatever form a log has them, and what only looks like one is not."""

import uuid
from base64 import b64encode
from random import Random
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drci.secrets import document_without_secrets, without_secrets

HEX, BASE_62 = "0123456789abcdef", ascii_letters + digits


def made_of(alphabet, size, seed=0):
    return "".join(Random(seed).choices(alphabet, k=size))


SAYS_SO = [  # the name or the position says that it is a credential, whatever the value looks like
    "DB_PASS={}",
    "SECRET_KEY_BASE={}",
    "STRIPE_KEY={}",
    "PGPASSWORD={} psql",
    "npm_token={}",
    "Server=db;Uid=sa;Pwd={};",
    "password   = '{}'",
    "password: str = '{}'",
    'dbPassword := "{}"',
    "environ['DB_PASSWORD'] = '{}'",
    '{{"user": "a", "client_secret": "{}"}}',
    '{{\\"password\\":\\"{}\\"}}',
    ":password => '{}'",
    "-Dspring.datasource.password={}",
    "<password>{}</password>",
    '<add key="ApiKey" value="{}"/>',
    '{{"name": "API_TOKEN", "value": "{}"}}',
    "[('X-Api-Key', '{}')]",
    "[(b'x-auth-token', b'{}')]",
    "Command '['deploy', '--password', '{}']' failed",
    "login --token {} failed",
    "//registry.example/:_authToken={}",
    "url=/a?apiKey={}&b=1",
    "postgres://bot:{}@db/a",
    "bot:{}@tcp(db:3306)/a",
    "jdbc:oracle:thin:bot/{}@db",
    "curl -sS -u admin:{} https://git.example",
    "['curl', '--user', 'admin:{}']",
    "mysql -uroot -p{} shop",
    "docker login -u bot -p {} registry.example",
    "redis-cli -h db -a {} ping",
    "get(url, auth=('bot', '{}'))",
    "CREATE USER bot IDENTIFIED BY '{}'",
    "machine git.example login bot password {}",
    "Authorization: Basic {}",
    "Cookie: session={}",
    "{{'Cookie': 'theme=dark; id={}'}}",
]
MAY_SAY_SO = [  # it is a credential if the value looks generated
    "https://{}@git.example/x.git",
    "https://{}:x-oauth-basic@git.example/x.git",
    "https://files.example/c?sv=2020&sig={}",
    "https://files.example/k?X-Amz-Signature={}&a=1",
    "https://maps.example/?key={}",
    "JSESSIONID={}; Path=/",
    "invalid token: {}",
    '{{"auth": "{}"}}',
    "sent Bearer {}",
    "wrong password {}",
    "the password is {}",
    "Incorrect API key provided: {}.",
    "oauth2:{}@git.example/x.git",
    "/callback?code={}&state=1",
    "GH_PAT={}",
    "invalid key: {}",
]


@pytest.mark.parametrize("form", SAYS_SO + MAY_SAY_SO)
@pytest.mark.parametrize("secret", [made_of(HEX, 32), made_of(BASE_62, 16, seed=3)])
def test_a_generated_value_is_hidden(form, secret):
    hidden = without_secrets(f"failed: {form.format(secret)}")
    assert secret not in hidden
    assert without_secrets(hidden) == hidden


@pytest.mark.parametrize("form", SAYS_SO)
def test_a_chosen_password_is_hidden(form):
    assert "swordfish" not in without_secrets(form.format("swordfish"))


@pytest.mark.parametrize(
    "token",
    [
        "ghp_" + made_of(HEX, 36),
        "github_pat_" + made_of(HEX, 22) + "_" + made_of(HEX, 59),
        "glpat-" + made_of(HEX, 20),
        "AKIA" + made_of(ascii_uppercase + digits, 16),
        "AIza" + made_of(HEX, 35),
        "xoxb-1234-5678-" + made_of(HEX, 24),
        "sk_live_" + made_of(HEX, 24),
        "sk-ant-" + made_of(HEX, 40),
        "npm_" + made_of(HEX, 36),
        "hf_" + made_of(ascii_lowercase, 34),
        "pypi-AgE" + made_of(HEX, 60),
        "SK" + made_of(HEX, 32),
        made_of(HEX, 32) + "-us12",
        "SG." + made_of(HEX, 22) + "." + made_of(HEX, 43),
        "sq0csp-" + made_of(HEX, 43),
        "AKC" + made_of(HEX, 20),
        "M" + made_of(HEX, 23) + "." + made_of(HEX, 6) + "." + made_of(HEX, 27),
        "eyJ" + made_of(HEX, 20) + ".eyJ" + made_of(HEX, 20) + "." + made_of(HEX, 20),
        b64encode(Random(1).randbytes(30)).decode(),
        b64encode(Random(1).randbytes(64)).decode(),
    ],
)
def test_a_token_is_hidden_by_its_shape_alone(token):
    assert without_secrets(f"cannot use {token} here") == "cannot use *** here"


def test_nearly_any_long_random_value_is_hidden_without_a_name():
    shown = sum(without_secrets(f"got {made_of(BASE_62, 32, seed)}") != "got ***" for seed in range(2000))
    assert shown <= 6


def test_a_file_name_with_a_uuid_stays():
    for seed in range(200):
        name = f"repodata/{uuid.UUID(made_of('0123456789abcdef', 32, seed))}-MODULES.yaml.gz"
        assert without_secrets(name) == name


def test_a_random_value_beside_a_uuid_is_hidden():
    assert without_secrets(f"got {uuid.UUID(int=7)}-{made_of(BASE_62, 40, 1)}") == "got ***"


def test_a_quoted_password_may_hold_any_character():
    assert without_secrets("password='$ec;ret (1)' user='a'") == "password='***' user='a'"


def test_a_private_key_is_hidden_to_its_end():
    body = "\n".join(made_of(BASE_62, size, size) for size in (64, 64, 9))
    key = "-----BEGIN RSA {0}-----\n{1}\n-----END RSA {0}-----".format("PRIVATE KEY", body)
    assert not any(line in without_secrets(key) for line in body.splitlines())


@pytest.mark.parametrize(
    "text",
    [
        "unknown key: observation_0",
        "KeyError: key='layer12.attention.weight'",
        "eos_token=2, pad_token='<pad>', bos_token=start, max_tokens=4096, next_token=17",
        "Key=reports/2024/q1.csv",
        f"Key=reports/{made_of(HEX, 32)}.csv",
        f"cache key: Linux-pip-{made_of(HEX, 64)}",
        f"restored from key: setup-go-{made_of(HEX, 64)}",
        'tiktoken==0.7.0 -v "$PWD":/shop',
        "KcOidcBrokerJWEEcdhEsA128KwP256A128CbcHs256Test",
        "api_key: Field required",
        "missing secret: NPM_TOKEN, and SECRET_KEY is not set",
        "no public key 52BB7E3DE28A71BE",
        "unexpected token: identifier123",
        "bad password: too short, missing key: price",
        "password=None, token=null, secret=True, api_key=${API_KEY}, password=<password>",
        "connect(password=password, secret=self.secret, api_key=load_key())",
        "fields ['username', 'password', 'email']",
        "min_password_length=12 password_file=/run/secrets/db secret_name=shop-db",
        "PWD=/home/runner/work/app",
        "--- PASS: TestCart12345 (0.00s), pass=12, first_pass=forward",
        "signature=(x: int) -> str, session=<Session at 0x7f3a5c1d2740>",
        "docker run -u 1000:1000 -p 80:80 && mkdir -p build",
        "ssh://git@git.example:22/a ghs_count hf_hub_download",
        f"commit {made_of(HEX, 40)}, image sha256:{made_of(HEX, 64)}",
        f"example.com/a v1.0.0 h1:{b64encode(Random(1).randbytes(32)).decode()}",
        f"integrity sha512-{b64encode(Random(1).randbytes(64)).decode()}",
        f"request_id={made_of(BASE_62, 32)} 123e4567-e89b-12d3-a456-426614174000",
        f"assert '{b64encode(b'The quick brown fox jumps').decode()}' == ''",
        "TestS3MultipartUploadWithFSO2 test_mm_CUDA_BxMxN_4x8x16_bfloat16 NS_ERROR_X86_64_V2_NOT_AVAILABLE",
        "undefined symbol: _ZN3c106detail14torchCheckFailEPKcS2_jRKSs",
        "D:/a/app/Build/x64/Release/ARM64EC/CMakeFiles",
    ],
)
def test_a_look_alike_stays(text):
    assert without_secrets(text) == text


@given(
    st.lists(st.sampled_from([*SAYS_SO, *MAY_SAY_SO, " ", "'", "\n"]), max_size=4),
    st.text(BASE_62 + "-_/", max_size=40),
)
def test_hiding_keeps_the_lines(forms, value):
    text = "".join(form.format(value) for form in forms)
    assert without_secrets(text).count("\n") == text.count("\n")


def test_a_document_loses_only_what_it_quotes():
    line = "DB_PASS=swordfish"
    document = {"name": line, "failures": [{"message": line, "line": 3}], "tests": [line]}
    hidden = "DB_PASS=***"
    assert document_without_secrets(document) == {
        "name": line,
        "failures": [{"message": hidden, "line": 3}],
        "tests": [hidden],
    }
