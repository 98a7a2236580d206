import codecs
from pathlib import Path

import pytest

from drci.config import load
from drci.model.errors import DrciError

SAMPLE = "repositories:\n  - octo/widgets\nhistory:\n  days: 7\ncomment:\n  note: Grüße\n"


def problem(**options):
    with pytest.raises(DrciError) as raised:
        load(**options)
    assert "\n" not in str(raised.value)
    return str(raised.value)


def test_the_defaults():
    settings = load()
    assert (settings.sweep.interval_minutes, settings.sweep.active_days, settings.history.days) == (15, 14, 45)
    assert not settings.rerun.enabled


def test_the_example_config_changes_no_default():
    example = load(Path(__file__).parents[2] / "config.yaml")
    assert example.model_dump() == load().model_dump()


@pytest.mark.parametrize(
    "data",
    [
        SAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        codecs.BOM_UTF16_LE + SAMPLE.encode("utf-16-le"),
        f"---\n{SAMPLE}triage:\n  # ignore: [docs]\nlogs:\n  rules:\n".encode(),
        SAMPLE.replace("octo/widgets", "https://github.com/octo/widgets.git").encode(),
    ],
    ids=["Notepad", "PowerShell", "empty sections", "a URL"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(configure, data):
    path = configure(SAMPLE)
    clean = load()
    path.write_bytes(data)
    assert load().model_dump() == clean.model_dump()
    assert (clean.comment.note, list(clean.repositories)) == ("Grüße", ["octo/widgets"])


def test_the_environment_wins_over_the_file(configure, monkeypatch):
    configure("history: {days: 7, budget: 50}")
    monkeypatch.setenv("DRCI_HISTORY__DAYS", "3")
    monkeypatch.setenv("DRCI_RERUN__ENABLED", "true")
    monkeypatch.setenv("DRCI_REPOSITORIES", "a/b, c/d")
    monkeypatch.setenv("DRCI_TRIAGE__IGNORE", '["docs", "lint"]')
    monkeypatch.setenv("DRCI_GITHUB__WEBHOOK_SECRET", "12345")
    settings = load()
    assert (settings.history.days, settings.history.budget, settings.rerun.enabled) == (3, 50, True)
    assert (list(settings.repositories), settings.triage.ignore) == (["a/b", "c/d"], ("docs", "lint"))
    assert settings.github.webhook_secret.get_secret_value() == "12345"


def test_the_folders_config_is_read_only_when_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("config.yaml").write_text("history: {days: 7}")
    assert (load().history.days, load(here=True).history.days) == (45, 7)


def test_a_repository_overrides_single_settings_in_any_letter_case(configure):
    configure("history: {days: 7, budget: 50}\nrepositories:\n  - a/b\n  - {name: Octo/Widgets, history: {days: 3}}")
    own = load().for_repo("octo/WIDGETS").history
    assert (own.days, own.budget, load().for_repo("a/b").history.days) == (3, 50, 7)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("histroy: {days: 3}", "histroy: no such setting; did you mean history?"),
        ("rerun: {enable: true}", "rerun.enable: no such setting; did you mean enabled?"),
        ("repositories: [{name: a/b, comment: {nte: x}}]", "did you mean note?"),
        ("logs: {rules: [{name: a, patern: b}]}", "logs.rules.1.patern: no such setting; did you mean pattern?"),
        ("logs: {rules: [{name: a, pattern: '(x'}]}", "logs.rules.1.pattern: "),
        ("logs: {rules: [{name: a, pattern: '(?<=a)b'}]}", "(?<=; mend the pattern (RE2: no look-around"),
        ("triage: {flaky_rules: [{captures: '(?=x)'}]}", "triage.flaky_rules.1.captures.1: "),
        ("triage: {flaky_rules: [{captures: x, expires: 01/02/2027}]}", "expires: should be a date, written as"),
        ("history: {days: many}", "history.days: should be a valid number"),
        ("history: {days: 3}\nhistory: {budget: 9}", "line 2: 'history' is set twice"),
        ("history:\n\tdays: 3", "line 2"),
        ("repositories: [widgets]", "OWNER/NAME"),
        ("repositories: [a/b, A/B]", "listed twice"),
        ("comment: {links: [{title: a, url: 'https://x/{number}'}]}", "{owner}, {repo} and {pr}"),
        ("- a", "key: value"),
        ("a: " + "[" * 5000, "nested over 20"),
        ("#" * 2_000_000, "over the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_one_line_that_names_its_place(configure, text, words):
    path = configure(text)
    assert words in problem()
    assert str(path) in problem()


def test_a_mistake_in_the_environment_names_the_variable(monkeypatch):
    monkeypatch.setenv("DRCI_RERUN__ENABLED", "perhaps")
    assert problem().startswith("DRCI_RERUN__ENABLED: ")


def test_a_missing_file_is_an_error(tmp_path):
    assert "No such file" in problem(path=tmp_path / "gone.yaml")


def test_an_error_never_shows_a_secret(configure):
    configure("github: {tokn: ghp_secret, api_url: 'https://me:ghp_secret@x'}")
    assert "ghp_secret" not in problem()


@pytest.mark.parametrize(
    "text",
    [
        "service:\n  password: ${DRCI_PW}",
        "service:\n  password: $DRCI_PW",
        "service:\n  password: '%DRCI_PW%'",
        "service:\n  password: ${PW:-changeme}",
        "github:\n  webhook_secret: ${{ secrets.HOOK }}",
        "github:\n  webhook_secret: '{{ vault_secret }}'",
        "database_url: postgresql://drci:${PW}@db/drci",
        "triage:\n  never_excuse: [docs, '${JOB}']",
    ],
)
def test_a_placeholder_is_refused(configure, text):
    configure(text)
    assert "holds a placeholder" in problem()


def test_text_that_only_looks_like_a_placeholder_stays(configure):
    configure(
        "service: {password: 'pa$$w0rd'}\ncomment: {note: 'Set ${HOME}.'}\ntriage: {ignore: ['t (${{ matrix.os }})']}"
    )
    settings = load()
    assert (settings.service.password.get_secret_value(), settings.comment.note) == ("pa$$w0rd", "Set ${HOME}.")
    assert settings.triage.ignore == ("t (${{ matrix.os }})",)


@pytest.mark.parametrize(
    ("variable", "meant"),
    [
        ("DRCI_TRIAGE_NEVER_EXCUSE", "DRCI_TRIAGE__NEVER_EXCUSE"),
        ("DRCI_TRIAG__NEVER_EXCUSE", "DRCI_TRIAGE__NEVER_EXCUSE"),
        ("DRCI_NEVER_EXCUSE", "DRCI_TRIAGE__NEVER_EXCUSE"),
        ("DRCI_DATABASE__URL", "DRCI_DATABASE_URL"),
        ("DRCI_SERVICE_PORT", "DRCI_SERVICE__PORT"),
        ("DRCI_CONFG", "DRCI_CONFIG"),
        ("DRCI_TRIAGE__NEVER_EXCUSES", "never_excuse"),
    ],
)
def test_a_variable_that_nearly_names_a_setting_is_refused(monkeypatch, variable, meant):
    monkeypatch.setenv(variable, "1")
    assert problem() == f"{variable}: no such setting; did you mean {meant}?"


def test_other_variables_are_left_alone(monkeypatch):
    own = "DRCI_PW", "DRCI_TOKEN", "DRCI_SOURCE", "DRCI_BENCH_DEVICE", "DRCI_BENCH_SIDE"
    passed_on = "DRCI_WEBHOOK_SECRET", "DRCI_GITHUB__WEBHOOK_SECRET"
    in_a_pod = "KUBERNETES_SERVICE_HOST", "DRCI_SERVICE_HOST", "DRCI_SERVICE_PORT", "DRCI_SERVICE_PORT_HTTP"
    for name in (*own, *passed_on, *in_a_pod):
        monkeypatch.setenv(name, "1")
    assert load().service.port == 8080


def test_a_choice_reads_in_any_letter_case(configure, monkeypatch):
    configure("logs: {rules: [{name: A, pattern: B, kind: Lint}]}\nbench: {runners: {CUDA: Big}}")
    monkeypatch.setenv("DRCI_SERVICE__LOG_LEVEL", "DEBUG")
    settings = load()
    assert (settings.logs.rules[0].kind, settings.service.log_level) == ("lint", "debug")
    assert settings.bench.runners == {"cuda": ("Big",)}
