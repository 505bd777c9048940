"""One way to call a transformers model, or any other module from ids to logits."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmbench.api import InputError
from lmbench.subword.borrowing import borrowed, evaluating

TRIAL_SHAPE = (2, 3)
COLUMNS_AT_ONCE = 2**14
"""Rows of a 16-bit output layer that are in float32 at one time."""


def unwrapped(network: Any) -> Any:
    """The module within the wrappers of `torch.compile` and of data parallelism."""
    if not isinstance(network, nn.Module):
        raise InputError(f"the network must be a torch module, not a {type(network).__name__}")
    if isinstance(network, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(network.module)
    compiled = dict(network.named_children()).get("_orig_mod")
    return network if compiled is None else unwrapped(compiled)


def device_of(network: nn.Module) -> torch.device:
    tensors = chain(network.parameters(), network.buffers())
    return next((tensor.device for tensor in tensors), torch.device("cpu"))


def looks_masked(network: nn.Module) -> bool:
    """XLM has one class for both kinds, and a switch in its config."""
    has_masked_head = any("MaskedLM" in type(module).__name__ for module in network.modules())
    return has_masked_head or getattr(getattr(network, "config", None), "causal", None) is False


class Network:
    """A module, with what one trial call shows of it. Call it only within `in_use`."""

    def __init__(self, module: nn.Module, *, masked: bool) -> None:
        self.module: Any = unwrapped(module)
        self.masked = masked
        self.device = device_of(self.module)
        self.is_transformers = hasattr(self.module, "can_generate")
        self.config = self.module.config.get_text_config() if self.is_transformers else None
        self.parameters = sum(weights.numel() for weights in self.module.parameters())
        dtypes = {w.dtype for w in self.module.parameters() if w.is_floating_point()}
        self.dtype = max(dtypes, key=lambda dtype: torch.finfo(dtype).eps, default=torch.float32)
        """The least precise type among its weights."""

        self._wants_targets = False
        ids = torch.zeros(TRIAL_SHAPE, dtype=torch.long, device=self.device)
        with evaluating(self.device), borrowed(self.module):
            if self._call(ids).shape[:2] != ids.shape:
                # nanoGPT and its kin give all positions' logits only when they have targets.
                self._wants_targets = "targets" in inspect.signature(self.module.forward).parameters
            self.size = self.logits(ids).shape[2]
        """How many tokens it has."""

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with evaluating(self.device), borrowed(self.module):
            layer = self.output_layer() if self.dtype.itemsize < 4 else None
            if layer is not None and "forward" not in vars(layer):
                vars(layer)["forward"] = lambda x: _in_float32(layer, x)
            yield

    def logits(self, ids: Tensor, **inputs: Tensor) -> Tensor:
        """[batch, time, token]. Only a transformers model is given the further `inputs`."""
        logits = self._call(ids, **inputs)
        if logits.shape[:2] != ids.shape:
            raise InputError(
                f"for ids of shape {list(ids.shape)} the network returns {list(logits.shape)}; "
                "it must return the logits of every position, [batch, time, token]"
            )
        return logits

    def _call(self, ids: Tensor, **inputs: Any) -> Tensor:
        if self.is_transformers:
            no_cache = {"use_cache": False} if self.module.can_generate() else {}
            return _logits_in(self.module(input_ids=ids, **inputs, **no_cache))
        targets = {"targets": ids} if self._wants_targets else {}
        return _logits_in(self.module(ids, **targets))

    def output_layer(self) -> nn.Linear | None:
        if self.is_transformers:
            layer = self.module.get_output_embeddings()
            return layer if type(layer) is nn.Linear else None
        layers = [m for m in self.module.modules() if type(m) is nn.Linear]
        as_wide = [m for m in layers if self.size in (m.in_features, m.out_features)]
        return as_wide[0] if len(as_wide) == 1 and as_wide[0].out_features == self.size else None

    def embeddings(self) -> Tensor | None:
        """The table of input embeddings, if it can be told from the other layers."""
        if self.is_transformers:
            table: Tensor = self.module.get_input_embeddings().weight
            return table.detach()
        layers = [m for m in self.module.modules() if isinstance(m, nn.Embedding)]
        tables = [layer.weight.detach() for layer in layers if layer.num_embeddings == self.size]
        return tables[0] if len(tables) == 1 else None


def _logits_in(output: Any) -> Tensor:
    """The output itself, its `logits`, or the first member of a tuple that has three dimensions."""
    found = getattr(output, "logits", output)
    if isinstance(found, Mapping):
        found = found.get("logits")
    for part in found if isinstance(found, tuple | list) else [found]:
        if isinstance(part, Tensor) and part.ndim == 3:
            return part
    raise InputError("the network returns no logits of the shape [batch, time, token]")


def _in_float32(layer: nn.Linear, x: Tensor) -> Tensor:
    """Logits near 100 are 0.5 apart in bfloat16, which is more than many pairs differ by."""
    x = x.float()
    parts = [functional.linear(x, rows.float()) for rows in layer.weight.split(COLUMNS_AT_ONCE)]
    logits = torch.cat(parts, -1)
    return logits if layer.bias is None else logits + layer.bias.float()
