"""The choice of kernels. All use of operators that are private to torch stays in this file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional


@contextmanager
def exact() -> Iterator[None]:
    """Full float32. By default cuDNN rounds to TF32, which moves scores by more than 0.001."""
    backends: Any = torch.backends
    layers = (backends.cudnn.rnn, backends.cudnn.conv, backends.cuda.matmul)
    before = [layer.fp32_precision for layer in layers]
    for layer in layers:
        layer.fp32_precision = "ieee"
    try:
        yield
    finally:
        for layer, precision in zip(layers, before, strict=True):
            layer.fp32_precision = precision


@cache
def has_onednn() -> bool:
    """Whether oneDNN's linear layer exists here, on a processor where it beats the default."""
    return (
        torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() in {"AVX2", "AVX512"}
        and all(
            hasattr(torch.ops.mkldnn, op) for op in ("_linear_pointwise", "_reorder_linear_weight")
        )
    )


def suits_onednn(weight: Tensor) -> bool:
    return weight.is_cpu and weight.dtype == torch.float32 and has_onednn()


def fast_linear(
    weight: Tensor, bias: Tensor | None, gelu: Literal["none", "tanh"] | None = None
) -> Callable[[Tensor], Tensor]:
    """`x @ weight.T + bias` for inference, then GELU in the named approximation, if any.

    With oneDNN the weight is laid out once, beforehand, and GELU is part of the same kernel.
    """
    if suits_onednn(weight):
        packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), 1024)
        after: tuple[str, list[float], str] = ("gelu", [], gelu) if gelu else ("none", [], "")
        return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, *after)
    if gelu:
        return lambda x: functional.gelu(functional.linear(x, weight, bias), approximate=gelu)
    return lambda x: functional.linear(x, weight, bias)
