"""The choice of kernels. All use of operators that are private to torch stays in this file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional

LEAST_PRODUCTS, LEAST_IF_SHAPES_VARY = 2**21, 2**26
"""From this size oneDNN pays. It compiles a kernel for each new shape, which small ones cannot."""


@contextmanager
def exact(*, cudnn: bool = True) -> Iterator[None]:
    """Full float32. By default cuDNN rounds to TF32, which moves scores by more than 0.001.

    Torch has older switches and newer ones for this. Reading an older one raises an error while
    they disagree, so both are set, the older first, as that also changes the newer.
    """
    backends: Any = torch.backends
    layers = (backends.cudnn.rnn, backends.cudnn.conv, backends.cuda.matmul, backends.mkldnn.matmul)
    precisions = [layer.fp32_precision for layer in layers]
    had_cudnn = backends.cudnn.enabled
    # If the caller has set only the newer switches, the older ones have their defaults.
    had_tf32 = True
    had_matmul = "highest"
    with suppress(RuntimeError):
        had_tf32 = backends.cudnn.allow_tf32
    with suppress(RuntimeError):
        had_matmul = torch.get_float32_matmul_precision()

    def switch(enabled: bool, tf32: bool, matmul: str, by_layer: list[str]) -> None:
        backends.cudnn.enabled = enabled
        backends.cudnn.allow_tf32 = tf32
        torch.set_float32_matmul_precision(matmul)
        for layer, precision in zip(layers, by_layer, strict=True):
            layer.fp32_precision = precision

    switch(cudnn and had_cudnn, False, "highest", ["ieee"] * len(layers))
    try:
        yield
    finally:
        switch(had_cudnn, had_tf32, had_matmul, precisions)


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


@cache
def has_bfloat16() -> bool:
    return has_onednn() and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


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


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, least: int = LEAST_PRODUCTS) -> Tensor:
    """`functional.linear` with gradients, through oneDNN if it takes `least` products or more."""
    products = x.numel() * len(weight)
    if products < least or x.dtype != weight.dtype or not suits_onednn(weight):
        return functional.linear(x, weight, bias)
    flat: Tensor = _Linear.apply(x.reshape(-1, x.shape[-1]), weight, bias)  # type: ignore[no-untyped-call]
    return flat.unflatten(0, x.shape[:-1]) if x.ndim > 1 else flat[0]


def rough_linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`linear` for an estimate that is noisy anyway: in bfloat16, where the CPU has that."""
    if not has_bfloat16():
        return linear(x, weight, bias)
    return functional.linear(x.bfloat16(), weight.bfloat16(), bias.bfloat16())


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return product


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(x, weight)
        return _product(x, weight.contiguous(), bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        x, weight = context.saved_tensors
        gradient = gradient.contiguous()
        by_input = _product(gradient, weight.contiguous().T)
        by_bias = gradient.sum(0) if context.needs_input_grad[2] else None
        # oneDNN copies its first operand if that is transposed, so the narrower one goes first.
        if x.shape[1] < gradient.shape[1]:
            by_weight = _product(x.T, gradient.T).T
        else:
            by_weight = _product(gradient.T, x.contiguous().T)
        return by_input, by_weight, by_bias


def causal_conv(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """A depthwise convolution of [batch, time, channels], by weights [channels, oldest first]."""
    if x.is_cpu and x.dtype == weight.dtype:
        convolved: Tensor = _CausalConv.apply(x, weight, bias)  # type: ignore[no-untyped-call]
        return convolved
    return _depthwise(x, weight, bias)[:, : x.shape[1]]


def _depthwise(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """With zeros on both sides. As an image with its channels last, `x` needs no copy."""
    channels, size = weight.shape
    image = x[:, None].permute(0, 3, 1, 2)  # [batch, channels, 1, time]
    kernel = weight[:, None, None]
    convolved = functional.conv2d(image, kernel, bias, padding=(0, size - 1), groups=channels)
    return convolved[:, :, 0].mT


class _CausalConv(torch.autograd.Function):
    """On a CPU, torch's own backward pass of this convolution takes ten times its forward pass."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        return _depthwise(x, weight, bias)[:, : x.shape[1]].contiguous()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, weight = context.saved_tensors
        time = x.shape[1]
        size = weight.shape[1]
        by_input = _depthwise(gradient, weight.flip(1))[:, size - 1 :]
        by_weight = torch.zeros_like(weight)
        for lag in range(min(size, time)):
            by_weight[:, -1 - lag] = (gradient[:, lag:] * x[:, : time - lag]).sum((0, 1))
        return by_input, by_weight, gradient.sum((0, 1))
