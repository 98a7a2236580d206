"""Evidence to verdicts, each with its reason. Pure. docs/triage.md gives the rules."""

from drci.triage.assess import Assessment, assess

__all__ = ["Assessment", "assess"]
