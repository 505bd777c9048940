"""The fast paths for the known architectures of transformers."""

from collections.abc import Callable
from typing import Any, Literal

from torch import Tensor, nn
from torch.nn import functional
from transformers.pytorch_utils import Conv1D

from lmbench.neural.kernels import fast_linear
from lmbench.subword import trees

CPU_COLUMNS = 2**11
"""Tokens of the vocabulary whose logits are taken at once, so that they stay in the cache."""
GPU_COLUMNS = 2**14

_FEED_FORWARD = {
    "BertIntermediate": ("dense", "intermediate_act_fn"),
    "FFN": ("lin1", "activation"),
    "GPT2MLP": ("c_fc", "act"),
    "GPTNeoXMLP": ("dense_h_to_4h", "act"),
    "RobertaIntermediate": ("dense", "intermediate_act_fn"),
}
_GELUS: dict[str, Literal["none", "tanh"]] = {"GELUActivation": "none", "NewGELUActivation": "tanh"}


class Fixed(nn.Module):
    """A layer whose weights can no longer change."""

    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


def accelerate(model: Any) -> list[Callable[[Tensor], Tensor]]:
    """Rewrite the model, and take off its output layer, which is returned in parts.

    The model's "logits" are then the states that lead to that layer.
    """
    head = model.get_output_embeddings()
    columns = CPU_COLUMNS if head.weight.is_cpu else GPU_COLUMNS
    weights = head.weight.detach().split(columns)
    biases = [None] * len(weights) if head.bias is None else head.bias.detach().split(columns)
    [path] = (name for name, module in model.named_modules() if module is head)
    model.set_submodule(path, nn.Identity())
    _pack_layers(model)
    if model.can_generate():
        model.set_attn_implementation(trees.ATTENTION)
    return list(map(_output_part, weights, biases))


def _output_part(weight: Tensor, bias: Tensor | None) -> Callable[[Tensor], Tensor]:
    """It works in float32 whatever the weights are. A GPU keeps no float32 copy of them."""
    bias = None if bias is None else bias.float()
    if weight.is_cpu:
        return fast_linear(weight.float(), bias)
    return lambda x: functional.linear(x, weight.float(), bias)


def _pack_layers(model: nn.Module) -> None:
    """Replace each linear layer, with any GELU that follows it, by its fastest kernel."""
    for parent in [module for module in model.modules() if list(module.children())]:
        before, activation = _FEED_FORWARD.get(type(parent).__name__, ("", ""))
        gelu = _GELUS.get(type(getattr(parent, activation, None)).__name__)
        for name, layer in list(parent.named_children()):
            if isinstance(layer, nn.Linear | Conv1D):
                weight = layer.weight if isinstance(layer, nn.Linear) else layer.weight.T
                fused = fast_linear(weight, layer.bias, gelu if name == before else None)
                setattr(parent, name, Fixed(fused))
            elif name == activation and gelu:
                setattr(parent, name, nn.Identity())
