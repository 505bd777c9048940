"""Running torch's own layers through faster functions that compute the same."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from torch import Tensor, nn

from lmbench.neural.kernels import linear
from lmbench.neural.recurrences import recurrent_forward


def _linear_forward(layer: nn.Linear, input: Tensor) -> Tensor:
    return linear(input, layer.weight, layer.bias)


_FORWARDS: dict[type, Callable[..., Any]] = {
    nn.Linear: _linear_forward,
    nn.RNN: recurrent_forward,
    nn.GRU: recurrent_forward,
}


@contextmanager
def fast_layers(module: nn.Module) -> Iterator[None]:
    """Within, each plain layer of these types has the faster `forward`.

    The layers are changed in place, so that a plugin's module gains as much as a built-in one.
    """
    layers = [m for m in module.modules() if type(m) in _FORWARDS and "forward" not in vars(m)]
    for layer in layers:
        vars(layer)["forward"] = partial(_FORWARDS[type(layer)], layer)
    try:
        yield
    finally:
        for layer in layers:
            del vars(layer)["forward"]
