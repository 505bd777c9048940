"""The checks of `lmbench check`, for a plugin's own test suite."""

from collections.abc import Iterable
from typing import Any

from lmbench.api import TaskSpec
from lmbench.building.naming import ModelLike
from lmbench.checks import Verdict, check
from lmbench.probes import Probe
from lmbench.render.checks import format_verdicts

__all__ = ["assert_conforms"]


def assert_conforms(
    model: ModelLike | TaskSpec[Any] | Probe[Any],
    *,
    device: str = "auto",
    examples: int = 25,
    plugins: Iterable[object] = (),
) -> list[Verdict]:
    """Fail the calling test if a model or task fails a check. The verdicts show partial ones."""
    __tracebackhide__ = True
    verdicts = check(model, device=device, examples=examples, plugins=plugins)
    if any(verdict.status == "failed" for verdict in verdicts):
        raise AssertionError(f"it fails its checks\n{format_verdicts(verdicts)}")
    return verdicts
