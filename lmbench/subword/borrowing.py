"""Using someone else's network, so that its training goes on as if it had not been touched."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from types import MethodType
from typing import Any, NamedTuple

import torch
from torch import nn

from lmbench.neural.kernels import exact


@contextmanager
def evaluating(device: torch.device) -> Iterator[None]:
    """No gradients, no autocast and no TF32. Torch's random state is put back afterwards."""
    accelerators = [] if device.type == "cpu" else [device]
    with (
        torch.random.fork_rng(accelerators, device_type=device.type),
        torch.autocast(device.type, enabled=False),
        torch.no_grad(),  # A tensor that a network cached in inference mode would stop training.
        exact(),
    ):
        yield


class _Snapshot(NamedTuple):
    training: bool
    attributes: dict[str, Any]
    buffers: dict[str, Any]


@contextmanager
def borrowed(network: nn.Module) -> Iterator[None]:
    """Within, the network is in evaluation mode. Then all its attributes and buffers are put back.

    `eval()` is not called, as some layers merge weights in it, which rounds them.
    """
    modules = list(network.modules())
    snapshots = [_Snapshot(m.training, dict(vars(m)), dict(m._buffers.items())) for m in modules]
    try:
        for module in modules:
            module.training = False
            _use_own_forward(module)
        yield
    finally:
        for module, (training, attributes, buffers) in zip(modules, snapshots, strict=True):
            vars(module).clear()
            vars(module).update(attributes)
            module.training = training
            for name, buffer in buffers.items():
                module._buffers[name] = buffer


def _use_own_forward(module: nn.Module) -> None:
    """Set aside `compile()`, which would run again for each shape, and Accelerate's autocast."""
    attributes = vars(module)
    attributes.pop("_compiled_call_impl", None)
    if original := attributes.pop("_original_forward", None):
        attributes["forward"] = original
        if original == MethodType(type(module).forward, module):
            del attributes["forward"]


def shadow(network: Any) -> Any:
    """A copy of a transformers network's modules and config, which shares all its tensors."""
    config = copy(network.config)

    def copied(module: Any) -> Any:
        twin = copy(module)
        twin._buffers = dict(module._buffers)
        children = module._modules.items()
        twin._modules = {name: None if m is None else copied(m) for name, m in children}
        if vars(module).get("config") is network.config:
            twin.config = config
        return twin

    return copied(network)
