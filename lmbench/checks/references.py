"""The check of a module's fast form against its own `step_by_step` method."""

from typing import Any

from lmbench.checks.gradients import module_copy
from lmbench.checks.specimen import LONG_CASES, CheckFailedError, Specimen, require
from lmbench.text import Words

LENGTHS = sorted({1, 2, 17, 33, 64, 65, *LONG_CASES})
"""Words: a part of a chunk, whole chunks, and a little more, for chunks of up to 256."""
IN_FLOAT64, IN_FLOAT32 = 1e-8, 1e-3
"""The largest difference, as a share of the largest entry, or of 1 if that is more."""


def fast_equals_plain(specimen: Specimen) -> None:
    """On the inputs that it gets in the model, in outputs and in every gradient."""
    tolerance = IN_FLOAT64 if specimen.runs_on_cpu else IN_FLOAT32
    for length in LENGTHS:
        texts = [specimen.long_text(seed)[:length] for seed in range(2)]
        calls = _calls(specimen, texts)
        require(calls, "no module of it has a step_by_step method")
        for name, (module, inputs) in calls.items():
            fast, plain = (_results(module, form, inputs) for form in (module, module.step_by_step))
            for what, expected in plain.items():
                place = f"{name} ({type(module).__name__}), at length {length}: {what}"
                _expect_close(fast[what], expected, tolerance, place)


def _calls(specimen: Specimen, texts: list[Words]) -> dict[str, tuple[Any, tuple[Any, ...]]]:
    """Each module that has a reference, with the arguments that it gets on these texts."""
    model = module_copy(specimen, texts).eval()
    names = {part: name for name, part in model.named_modules() if hasattr(part, "step_by_step")}
    calls = {}

    def record(module: Any, inputs: tuple[Any, ...]) -> None:
        calls[names[module]] = module, inputs

    hooks = [module.register_forward_pre_hook(record) for module in names]
    model()
    for hook in hooks:
        hook.remove()
    return calls


def _results(module: Any, form: Any, inputs: tuple[Any, ...]) -> dict[str, Any]:
    """The output, and the gradients of a fixed random sum over it."""
    import torch

    x = inputs[0].detach().requires_grad_()
    output = form(x, *inputs[1:])
    weights = torch.randn(output.shape, generator=torch.Generator().manual_seed(0)).to(output)
    trained = {name: value for name, value in module.named_parameters() if value.requires_grad}
    leaves = {"the input": x} | trained
    total = (weights * output).sum()
    gradients = torch.autograd.grad(total, list(leaves.values()), materialize_grads=True)
    labels = (f"the gradient of {name}" for name in leaves)
    return {"the output": output.detach()} | dict(zip(labels, gradients, strict=True))


def _expect_close(fast: Any, plain: Any, tolerance: float, place: str) -> None:
    if fast.shape != plain.shape:
        shapes = f"{tuple(fast.shape)}, but {tuple(plain.shape)}"
        raise CheckFailedError(f"{place} has the shape {shapes} in step_by_step")
    difference = float((fast - plain).abs().max())
    if not difference <= tolerance * max(float(plain.abs().max()), 1):
        raise CheckFailedError(f"{place} differs from step_by_step by {difference:.3g}")
