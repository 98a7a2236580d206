"""Settings for benchmarking PRs on a repository's runners."""

from drci.config.fields import Section


class BenchSettings(Section):
    pass
