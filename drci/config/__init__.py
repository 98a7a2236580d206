"""Settings, from a YAML file and the environment."""

from drci.config.loading import load
from drci.config.settings import Settings

__all__ = ["Settings", "load"]
