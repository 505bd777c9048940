"""The conformance kit: what every model plugin must get right."""

from lmbench.checks.kit import Verdict, check, format_verdicts

__all__ = ["Verdict", "check", "format_verdicts"]
