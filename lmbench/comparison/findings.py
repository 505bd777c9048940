"""What the gate reports."""

from dataclasses import dataclass, field

from lmbench.api import Metric
from lmbench.results import Size


@dataclass(frozen=True)
class Drop:
    slice: str
    metric: str
    base: float
    new: float
    p: float
    """Corrected for the number of tests of this model and task."""
    flipped: list[str]
    declared: Metric


@dataclass(frozen=True)
class Finding:
    """What became of one model on one task."""

    model: str
    task: str
    method: str = ""
    faults: list[str] = field(default_factory=list)
    """Runs or metrics that are missing, failed, NaN or infinite."""
    drops: list[Drop] = field(default_factory=list)
    unseen: dict[str, float] = field(default_factory=dict)
    """The drops that could have passed unseen: in the overall metric, and in the noisiest."""
    undecided: str = ""
    """Why it cannot be judged."""
    sizes: dict[str, Size] = field(default_factory=dict)
    """The model in the `base` and in the `new` results."""

    @property
    def regressed(self) -> bool:
        return bool(self.faults or self.drops)


@dataclass(frozen=True)
class Comparison:
    passed: bool
    findings: list[Finding]
