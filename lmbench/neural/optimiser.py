"""AdamW with clipped gradients."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from lmbench.neural.declared import undecayed

MAX_NORM = 1.0
SCALING_DEVICES = ("cpu", "cuda")
"""Where fused AdamW divides the gradients itself. On `mps`, older torch ignores `grad_scale`."""


class Optimiser:
    """It calls the function behind `torch.optim.AdamW`, as that class takes a second to load."""

    def __init__(self, module: nn.Module, decay: float) -> None:
        self.parameters = [p for p in module.parameters() if p.requires_grad]
        exempt = undecayed(module)
        matrices = [p for p in self.parameters if p.ndim > 1 and p not in exempt]
        others = [p for p in self.parameters if p.ndim <= 1 or p in exempt]
        self.groups = [_Group(matrices, decay), _Group(others, 0.0)]

    def step(self, loss: Tensor, rate: float | Tensor) -> None:
        found = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        gradients = [gradient.to_dense().contiguous() for gradient in found]
        with torch.no_grad():
            norm = nn.utils.get_total_norm(gradients, foreach=loss.device.type != "mps")
            excess = (norm / MAX_NORM).clamp(min=1).float()
            divisor = excess if loss.device.type in SCALING_DEVICES else None
            if divisor is None:
                gradients = [gradient / excess for gradient in gradients]
            by_parameter = dict(zip(map(id, self.parameters), gradients, strict=True))
            for group in self.groups:
                group.update([by_parameter[id(p)] for p in group.parameters], rate, divisor)


class _Group:
    """Parameters with one weight decay, and their running moments."""

    def __init__(self, parameters: Sequence[Tensor], decay: float) -> None:
        self.parameters = list(parameters)
        self.decay = decay
        self.means = [torch.zeros_like(p) for p in parameters]
        self.squares = [torch.zeros_like(p) for p in parameters]
        self.steps = [torch.zeros((), device=p.device) for p in parameters]

    def update(self, gradients: list[Tensor], rate: float | Tensor, divisor: Tensor | None) -> None:
        adamw(
            self.parameters,
            gradients,
            exp_avgs=self.means,
            exp_avg_sqs=self.squares,
            max_exp_avg_sqs=[],
            state_steps=self.steps,
            fused=True,
            grad_scale=divisor,
            amsgrad=False,
            beta1=0.9,
            beta2=0.98,
            lr=rate,
            weight_decay=self.decay,
            eps=1e-8,
            maximize=False,
        )
