"""drci tells the author of a pull request which CI failures are theirs."""

__version__ = "0.1.0"
