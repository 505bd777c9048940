"""The checks of a model's gradients."""

import copy
from typing import Any

from lmbench.checks.specimen import Case, CheckFailedError, Specimen, require, show
from lmbench.text import Words

STEP, ABSOLUTE, RELATIVE = 1e-6, 1e-6, 1e-5
LONG_TEXTS = 4


def module_copy(specimen: Specimen, texts: list[Words]) -> Any:
    """A copy of the differentiable model: in float64 on the CPU, if it runs there."""
    built = specimen.built
    requests = specimen.requests(texts)
    module = built.call("differentiable", requests=requests)
    require(module is not None, "its plugin does not implement lmbench_differentiable")
    module = copy.deepcopy(module)
    # cuDNN differentiates a recurrent layer only in training mode.
    return module.cpu().double().eval() if specimen.runs_on_cpu else module.train()


def _gradients(specimen: Specimen, texts: list[Words]) -> tuple[Any, dict[str, Any]]:
    """A copy of the model, and its parameters with their gradients set."""
    module = module_copy(specimen, texts)
    module.zero_grad()
    module().backward()
    return module, dict(module.named_parameters())


def finite_differences(specimen: Specimen, case: Case) -> None:
    """Along a random direction in each parameter, the gradient gives the measured slope."""
    for fault in _wrong_slopes(specimen, case.text, case.cut).values():
        raise CheckFailedError(fault)


def finite_differences_on_long_texts(specimen: Specimen) -> None:
    """A slope must be wrong on several texts, as on any one a step may cross a ReLU's kink."""
    faults = _wrong_slopes(specimen, specimen.long_text(), 0)
    for seed in range(1, LONG_TEXTS):
        if faults:
            again = _wrong_slopes(specimen, specimen.long_text(seed), seed)
            faults = {name: fault for name, fault in faults.items() if name in again}
    for fault in faults.values():
        raise CheckFailedError(fault)


def _wrong_slopes(specimen: Specimen, text: Words, seed: int) -> dict[str, str]:
    """Each parameter whose gradient is wrong, with a message."""
    require(specimen.runs_on_cpu, "it needs float64 on the CPU, which the model does not declare")
    module, parameters = _gradients(specimen, [text])
    import torch

    generator = torch.Generator().manual_seed(seed)
    faults = {}
    for name, parameter in parameters.items():
        if parameter.grad is None:
            continue
        direction = torch.randn(parameter.shape, generator=generator, dtype=parameter.dtype)
        direction /= direction.norm()
        centre = parameter.detach().clone()
        with torch.no_grad():
            parameter.copy_(centre + STEP * direction)
            above = float(module())
            parameter.copy_(centre - STEP * direction)
            below = float(module())
            parameter.copy_(centre)
        measured = (above - below) / (2 * STEP)
        claimed = float((parameter.grad * direction).sum())
        if not abs(measured - claimed) <= ABSOLUTE + RELATIVE * abs(measured):
            faults[name] = (
                f"on {show(text)}, the slope along {name} is {measured:.6g}, "
                f"but its gradient gives {claimed:.6g}"
            )
    return faults


def every_parameter_learns(specimen: Specimen) -> None:
    _, parameters = _gradients(specimen, [specimen.words, specimen.long_text()])
    idle = [
        name
        for name, parameter in parameters.items()
        if parameter.requires_grad and (parameter.grad is None or not parameter.grad.any())
    ]
    if idle:
        raise CheckFailedError(f"no gradient reaches {', '.join(idle)}")
