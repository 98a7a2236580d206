"""Settings for `drci serve`."""

from typing import Literal

from pydantic import Field, SecretStr

from drci.config.fields import Section, WebUrl


class ServiceSettings(Section):
    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8080, ge=0, le=65535)
    public_url: WebUrl | None = None
    password: SecretStr | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    retention_days: float = Field(30, gt=0, le=3650)
