"""The choice of kernels. All use of operators that are private to torch stays in this file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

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


def fast_linear(weight: Tensor, bias: Tensor | None) -> Callable[[Tensor], Tensor]:
    """`x @ weight.T + bias`, for inference. With oneDNN the weight is laid out once, beforehand."""
    if not suits_onednn(weight):
        return lambda x: functional.linear(x, weight, bias)
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), 256)
    return lambda x: torch.ops.mkldnn._linear_pointwise(x, packed, bias, "none", [], "")
