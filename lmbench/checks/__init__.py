"""The conformance kit: what every model plugin must get right."""

from lmbench.checks.kit import Verdict, check

__all__ = ["Verdict", "check"]
