"""The checks of a model's gradients."""

import copy
from typing import Any

from lmbench.checks.specimen import Case, CheckFailedError, Specimen, require, show
from lmbench.text import Words

STEP, ABSOLUTE, RELATIVE = 1e-6, 1e-6, 1e-5


def _gradients(specimen: Specimen, texts: list[Words]) -> tuple[Any, dict[str, Any]]:
    """A float64 copy of the model on the CPU, and its parameters with their gradients set."""
    built, requests = specimen.built, specimen.requests(texts)
    module = built.model.call("differentiable", model=built.built, requests=requests)
    require(module is not None, "its plugin does not implement lmbench_differentiable")
    module = copy.deepcopy(module).cpu().double().eval()
    module.zero_grad()
    module().backward()
    return module, dict(module.named_parameters())


def finite_differences(specimen: Specimen, case: Case) -> None:
    """Along a random direction in each parameter, the gradient gives the measured slope."""
    module, parameters = _gradients(specimen, [case.text])
    import torch

    generator = torch.Generator().manual_seed(case.cut)
    for name, parameter in parameters.items():
        if parameter.grad is None:
            continue
        direction = torch.randn(parameter.shape, generator=generator, dtype=parameter.dtype)
        direction /= direction.norm()
        centre, ends = parameter.detach().clone(), []
        with torch.no_grad():
            for step in STEP, -STEP, 0:
                parameter.copy_(centre + step * direction)
                ends += [float(module())] if step else []
        measured, claimed = (
            (ends[0] - ends[1]) / (2 * STEP),
            float((parameter.grad * direction).sum()),
        )
        if not abs(measured - claimed) <= ABSOLUTE + RELATIVE * abs(measured):
            raise CheckFailedError(
                f"on {show(case.text)}, the slope along {name} is {measured:.6g}, "
                f"but its gradient gives {claimed:.6g}"
            )


def every_parameter_learns(specimen: Specimen) -> None:
    _, parameters = _gradients(specimen, [specimen.words, specimen.words[::-1]])
    idle = [
        name
        for name, parameter in parameters.items()
        if parameter.requires_grad and (parameter.grad is None or not parameter.grad.any())
    ]
    if idle:
        raise CheckFailedError(f"no gradient reaches {', '.join(idle)}")
