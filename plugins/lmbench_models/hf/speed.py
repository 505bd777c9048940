"""The fast paths, and the architectures for which the tests show them to be exact."""

from collections.abc import Callable
from typing import Any, Literal

from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from lmbench.neural.kernels import fast_linear

TREE_TYPES = frozenset(
    {
        "gemma",
        "gpt2",
        "gpt_neox",
        "llama",
        "mistral",
        "olmo",
        "olmo2",
        "opt",
        "phi",
        "phi3",
        "qwen2",
        "qwen3",
        "smollm3",
    }
)
"""Causal models that obey a mask and position ids, and whose logits are one linear layer."""
ENCODER_TYPES = frozenset({"bert", "distilbert", "roberta", "xlm-roberta"})
"""Masked models whose logits are the result of their output layer, with nothing after it."""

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


def is_known(model: Any) -> bool:
    own_code = type(model).__module__.startswith("transformers.")
    known = TREE_TYPES if model.can_generate() else ENCODER_TYPES
    return own_code and model.config.model_type in known


def pack_layers(model: nn.Module) -> None:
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
