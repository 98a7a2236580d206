"""Settings for `drci serve`."""

from pydantic import Field, SecretStr

from drci.config.fields import Section, WebUrl


class ServiceSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(8080, ge=0, le=65535)
    public_url: WebUrl | None = None
    password: SecretStr | None = None
