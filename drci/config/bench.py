"""Settings for benchmarking PRs on a repository's runners. docs/benchmark-runners.md says what each one means."""

from typing import Annotated, Literal

from pydantic import Field

from drci.config.fields import Names, Section
from drci.model.bench import DEFAULT_THRESHOLD


class BenchSettings(Section):
    runners: dict[Literal["cpu", "cuda"], Annotated[Names, Field(min_length=1)]] = Field(default_factory=dict)
    label: str = "benchmark"
    paths: Names = ()
    always: bool = False
    workflow: str = Field("drci-bench.yml", min_length=1)
    threshold: float = Field(DEFAULT_THRESHOLD, gt=0, lt=1)
    timeout_minutes: float = Field(180, gt=0, le=7 * 24 * 60)
    retries: int = Field(2, ge=0, le=10)
    trunk_interval_hours: float | None = Field(None, gt=0, le=365 * 24)

    @property
    def enabled(self) -> bool:
        return bool(self.runners)

    @property
    def devices(self) -> list[str]:
        return sorted(self.runners)
