"""AdamW with clipped gradients."""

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
        self.decay = decay
        exempt = undecayed(module)
        self.decays = [p.ndim > 1 and p not in exempt for p in self.parameters]
        self.means = [torch.zeros_like(p) for p in self.parameters]
        self.squares = [torch.zeros_like(p) for p in self.parameters]
        self.steps = [torch.zeros((), device=p.device) for p in self.parameters]

    def step(self, loss: Tensor, rate: float | Tensor) -> None:
        found = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        gradients = [gradient.contiguous() for gradient in found]
        norm = nn.utils.get_total_norm(gradients, foreach=loss.device.type != "mps")
        excess = (norm / MAX_NORM).clamp(min=1).float()
        scales_itself = loss.device.type in SCALING_DEVICES
        if not scales_itself:
            gradients = [gradient / excess for gradient in gradients]
        for decay, wanted in (self.decay, True), (0.0, False):
            group = [n for n, decays in enumerate(self.decays) if decays == wanted]
            parameters, grads, means, squares, steps = (
                [tensors[n] for n in group]
                for tensors in (self.parameters, gradients, self.means, self.squares, self.steps)
            )
            with torch.no_grad():
                adamw(
                    parameters,
                    grads,
                    means,
                    squares,
                    [],
                    steps,
                    fused=True,
                    grad_scale=excess if scales_itself else None,
                    amsgrad=False,
                    beta1=0.9,
                    beta2=0.98,
                    lr=rate,
                    weight_decay=decay,
                    eps=1e-8,
                    maximize=False,
                )
