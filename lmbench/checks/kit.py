"""`lmbench check`: the list of checks, and how Hypothesis drives them."""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from lmbench.api import TaskSpec
from lmbench.building.devices import choose_device
from lmbench.building.naming import ModelLike, model_or_task
from lmbench.checks import copies, gradients, normalisation, references, scores
from lmbench.checks.specimen import (
    TOLERANCE,
    Case,
    Check,
    CheckFailedError,
    CheckPartialError,
    CheckSkippedError,
    Specimen,
    expect_same,
    require,
    show,
)
from lmbench.checks.tasks import TaskChecks
from lmbench.errors import InputError, NotApplicableError, explain
from lmbench.probes import Probe
from lmbench.progress import track
from lmbench.registry import LoadedModel, Task

LONGEST_TEXT, LONGEST_NEIGHBOUR = 10, 40
"""Words in the texts that Hypothesis draws. The long texts are fixed."""
GPU_TOLERANCE = 1e-3

Status = Literal["passed", "partial", "failed", "skipped"]


@dataclass(frozen=True)
class Verdict:
    check: str
    status: Status
    detail: str = ""
    """The smallest input that fails, or why the check was partial or skipped."""
    longest: int | None = None
    """The longest text that was tried, in words."""


def check(
    model: ModelLike | TaskSpec[Any] | Probe[Any],
    *,
    device: str = "auto",
    examples: int = 25,
    plugins: Iterable[object] = (),
) -> list[Verdict]:
    """Put a model through every check that its declared properties call for, or check a task."""
    resolve = partial(model_or_task, model, list(plugins))
    chosen = resolve()
    if isinstance(chosen, Task):
        controls = TaskChecks(chosen, resolve).all()
        return [Verdict(name, *_attempt(perform, [])) for name, perform in controls.items()]
    specimen = Specimen.of(chosen, choose_device(device, chosen))
    checks = _checks(specimen, examples)
    verdicts: list[Verdict] = []
    for name, perform in track(checks.items(), "checks", len(checks)):
        specimen.lengths.clear()
        status, detail = _attempt(perform, verdicts)
        longest = None if status == "skipped" else max(specimen.lengths, default=None)
        verdicts.append(Verdict(name, status, detail, longest))
    return verdicts


def _checks(specimen: Specimen, examples: int) -> dict[str, Callable[[], None]]:
    """Each check tries short texts first, as their failures are easier to read."""

    def search(examine: Check) -> None:
        _search(specimen, examples, examine)
        for case in specimen.long_cases:
            examine(specimen, case)

    def sums_to_one() -> None:
        _search(specimen, examples, normalisation.after_one_context)
        normalisation.at_every_position(specimen)

    def no_look_ahead() -> None:
        _search(specimen, examples, scores.no_look_ahead)
        scores.no_look_ahead_anywhere(specimen)

    def finite_differences() -> None:
        _search(specimen, examples // 5 + 1, gradients.finite_differences)
        gradients.finite_differences_on_long_texts(specimen)

    def same_as(copy: Callable[[Specimen], LoadedModel], tolerance: float = TOLERANCE) -> None:
        other = copy(specimen)

        def agrees(_: Specimen, case: Case) -> None:
            ours = specimen.score([case.text])
            theirs = specimen.score([case.text], by=other)
            expect_same(ours, theirs, show(case.text), tolerance)

        search(agrees)

    return {
        "valid scores": lambda: search(scores.valid_scores),
        "determinism": lambda: search(scores.determinism),
        "normalisation": sums_to_one,
        "no look-ahead": no_look_ahead,
        "chain rule": lambda: search(scores.chain_rule),
        "batch, order and padding": lambda: search(scores.batch_independence),
        "window": lambda: search(scores.window),
        "finite differences": finite_differences,
        "every parameter learns": lambda: gradients.every_parameter_learns(specimen),
        "step-by-step reference": lambda: references.fast_equals_plain(specimen),
        "same seed, same model": lambda: same_as(copies.retrained),
        "save and load": lambda: same_as(copies.reloaded),
        "CPU and GPU": lambda: same_as(copies.on_other_device, GPU_TOLERANCE),
    }


def _attempt(perform: Callable[[], None], earlier: list[Verdict]) -> tuple[Status, str]:
    try:
        # All later checks compare scores, which means nothing unless the first two hold.
        for basic in earlier[:2]:
            require(basic.status != "failed", f"the check of {basic.check} failed")
        perform()
    except (CheckSkippedError, NotApplicableError) as reason:
        return "skipped", str(reason)
    except CheckPartialError as gap:
        return "partial", str(gap)
    except CheckFailedError as fault:
        return "failed", str(fault)
    except InputError:
        raise
    except Exception as error:
        return "failed", explain(error)
    return "passed", ""


def _search(specimen: Specimen, examples: int, examine: Check) -> None:
    """Raise the error of the smallest case that fails. The cases are the same on every run."""
    import hypothesis
    from hypothesis import configuration, strategies

    words = strategies.sampled_from(specimen.words)

    def texts_of_up_to(most: int) -> Any:
        return strategies.integers(1, most).flatmap(lambda n: strategies.tuples(*[words] * n))

    errors: list[Exception] = []

    @hypothesis.seed(0)
    @hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(
        texts_of_up_to(LONGEST_TEXT),
        strategies.lists(texts_of_up_to(LONGEST_NEIGHBOUR), min_size=1, max_size=3),
        strategies.integers(0, LONGEST_TEXT),
    )
    def holds(text: tuple[str, ...], others: list[tuple[str, ...]], cut: int) -> None:
        try:
            examine(specimen, Case(text, others, cut % len(text)))
        except Exception as error:
            errors.append(error)
            raise

    with tempfile.TemporaryDirectory() as home:  # Hypothesis would leave a folder where we stand.
        configuration.set_hypothesis_home_dir(home)
        try:
            holds()
        except Exception as error:  # A fault that comes and goes arrives wrapped as flaky.
            raise (errors[-1] if errors else error) from None
        finally:
            configuration.set_hypothesis_home_dir(None)
