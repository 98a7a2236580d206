"""Every setting, with its default. docs/configuration.md says what each one means."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AnyHttpUrl, Field, PositiveInt, SecretStr, TypeAdapter, field_validator

from drci.config.fields import AnyCase, File, Names, OneOrMany, Pattern, Section, WebUrl
from drci.model.bench import DEFAULT_THRESHOLD
from drci.model.failure import Kind, UserRule

Days = Annotated[float, Field(gt=0, le=400)]  # GitHub keeps runs for 400 days at the most
Device = Annotated[Literal["cpu", "cuda"], AnyCase]


class GitHubSettings(Section):
    api_url: WebUrl = "https://api.github.com"
    token: SecretStr | None = None
    app_id: str | None = None
    private_key: SecretStr | None = None
    private_key_file: File | None = None
    webhook_secret: SecretStr | None = None
    earlier_logins: Names = ()
    write_interval: float = Field(1.0, ge=0)
    concurrency: int = Field(4, ge=1, le=32)


class SweepSettings(Section):
    interval_minutes: float = Field(15, gt=0, le=7 * 24 * 60)
    active_days: Days = 14
    thrifty: bool | None = None


class ServiceSettings(Section):
    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8080, ge=0, le=65535)
    public_url: WebUrl | None = None
    password: SecretStr | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    retention_days: float = Field(30, gt=0, le=3650)


class HistorySettings(Section):
    days: Days = 45
    budget: PositiveInt = 160
    branch: str | None = None


class LogRule(Section):
    name: str
    pattern: Pattern
    kind: Kind = Kind.ERROR


class LogSettings(Section):
    rules: tuple[LogRule, ...] = ()

    @property
    def user_rules(self) -> tuple[UserRule, ...]:
        return tuple(UserRule(rule.name, rule.pattern, rule.kind) for rule in self.rules)


class FlakyRuleSettings(Section):
    name: str = ""
    captures: Annotated[tuple[Pattern, ...], OneOrMany, Field(min_length=1)]
    expires: date | None = None


class TriageSettings(Section):
    ignore: Names = ()
    never_excuse: Names = ()
    unstable: Names = ()
    suppress: dict[str, Names] = Field(default_factory=dict)
    flaky_rules: tuple[FlakyRuleSettings, ...] = ()
    flaky_rules_file: File | None = None
    unstable_label: str = "unstable"
    disabled_label: str = "skipped"
    quarantine_label: str = "drci: quarantine"
    sev_label: str = "ci: sev"
    block_untested: bool = False


def _link_template(url: str) -> str:
    bare = url.replace("{owner}", "").replace("{repo}", "").replace("{pr}", "")
    if "{" in bare or "}" in bare or not url.startswith(("https://", "http://")):
        raise ValueError("should start with https://, and may hold only {owner}, {repo} and {pr} in braces")
    return url


class LinkSettings(Section):
    title: str
    url: Annotated[str, AfterValidator(_link_template)]


class CommentSettings(Section):
    when: Literal["always", "failures"] = "always"
    drafts: bool = True
    skip_authors: Names = ()
    template: File | None = None
    links: tuple[LinkSettings, ...] = ()
    note: str = ""
    rebase_branch: str | None = None


class CheckRunSettings(Section):
    enabled: bool = False
    name: str = Field("drci", min_length=1)
    conclusive: bool = False

    @property
    def decides(self) -> bool:
        """Whether there is a check that passes or fails, which a branch may require."""
        return self.enabled and self.conclusive


class RerunSettings(Section):
    enabled: bool = False
    per_job: int = Field(2, ge=0)
    per_pull: int = Field(10, ge=0)
    per_hour: int = Field(100, ge=0)


class IssueSettings(Section):
    breaks: bool = False
    flaky: bool = False
    labels: Names = ()
    per_day: int = Field(5, ge=0)
    webhook_url: SecretStr | None = None

    @field_validator("webhook_url")
    @classmethod
    def _is_an_address(cls, url: SecretStr | None) -> SecretStr | None:
        try:
            return url and SecretStr(str(TypeAdapter(AnyHttpUrl).validate_python(url.get_secret_value())))
        except ValueError:
            raise ValueError("should be an address such as https://hooks.example.org/PATH") from None

    @property
    def wanted(self) -> bool:
        return self.breaks or self.flaky or self.webhook_url is not None


class RevertSettings(Section):
    enabled: bool = False
    per_day: int = Field(2, ge=0)


class BenchSettings(Section):
    runners: dict[Device, Annotated[Names, Field(min_length=1)]] = Field(default_factory=dict)
    label: str = "benchmark"
    paths: Names = ()
    always: bool = False
    workflow: str = Field("drci-bench.yml", min_length=1)
    threshold: float = Field(DEFAULT_THRESHOLD, gt=0, lt=1)
    timeout_minutes: float = Field(180, gt=0, le=7 * 24 * 60)
    retries: int = Field(2, ge=0, le=10)
    trunk_interval_hours: float | None = Field(None, gt=0, le=365 * 24)
    bisect_runs: int = Field(8, ge=0, le=100)

    @property
    def enabled(self) -> bool:
        return bool(self.runners)

    @property
    def devices(self) -> list[str]:
        return sorted(self.runners)


class RepoSettings(Section):
    """The sections that each repository may set for itself."""

    history: HistorySettings = HistorySettings()
    logs: LogSettings = LogSettings()
    triage: TriageSettings = TriageSettings()
    comment: CommentSettings = CommentSettings()
    check_run: CheckRunSettings = CheckRunSettings()
    rerun: RerunSettings = RerunSettings()
    issues: IssueSettings = IssueSettings()
    revert: RevertSettings = RevertSettings()
    bench: BenchSettings = BenchSettings()


class Settings(RepoSettings):
    database_url: SecretStr | None = None
    github: GitHubSettings = GitHubSettings()
    sweep: SweepSettings = SweepSettings()
    service: ServiceSettings = ServiceSettings()
    repositories: dict[str, RepoSettings] = Field(default_factory=dict)

    def for_repo(self, *names: str) -> "Settings":
        """These settings with the repository's own laid over them. A renamed repository goes by several names."""
        wanted = {name.lower() for name in names}
        own = next((own for name, own in self.repositories.items() if name.lower() in wanted), RepoSettings())
        sections: dict[str, Any] = {}
        for section in own.model_fields_set:
            values = getattr(own, section)
            changed = {key: getattr(values, key) for key in values.model_fields_set}
            sections[section] = getattr(self, section).model_copy(update=changed)
        return self.model_copy(update=sections)


def needed_writes(settings: RepoSettings) -> dict[str, str]:
    """Maps GitHub's name for each such permission to a sentence that says what needs it."""
    wanted = {
        "pull_requests": (True, "`drci poll` and `drci serve` need it"),
        "checks": (settings.check_run.enabled, "check_run.enabled needs it, with an App or a workflow"),
        "actions": (settings.rerun.enabled or settings.bench.enabled, "Reruns and benchmarks need it"),
        "contents": (settings.revert.enabled, "revert.enabled needs it"),
        "issues": (settings.issues.breaks or settings.issues.flaky, "issues.breaks and issues.flaky need it"),
    }
    return {permission: why for permission, (is_needed, why) in wanted.items() if is_needed}
