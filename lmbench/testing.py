"""The checks of `lmbench check`, for a plugin's own test suite."""

from collections.abc import Iterable

from lmbench.building.naming import ModelLike
from lmbench.checks import Verdict, check
from lmbench.render.checks import format_verdicts

__all__ = ["assert_conforms"]


def assert_conforms(
    model: ModelLike, *, device: str = "auto", examples: int = 25, plugins: Iterable[object] = ()
) -> list[Verdict]:
    """Fail the calling test if the model fails a check. The verdicts show any partial one."""
    __tracebackhide__ = True
    verdicts = check(model, device=device, examples=examples, plugins=plugins)
    if any(verdict.status == "failed" for verdict in verdicts):
        raise AssertionError(f"the model fails its checks\n{format_verdicts(verdicts)}")
    return verdicts
