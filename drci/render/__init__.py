"""A Report as a PR comment, terminal text, JSON or a check run's output. Pure."""
