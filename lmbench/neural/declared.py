"""What a module may declare of itself, by optional methods.

They belong to the module, not to its family, so that a mixer brings them along into a hybrid.
"""

from typing import Any

from torch import nn

from lmbench.errors import PluginError


def carried(module: Any, words: int) -> int | None:
    """`carries(words)`: how many numbers it keeps between two words of a text of this length."""
    size = module.carries(words) if hasattr(module, "carries") else None
    return None if size is None else int(size)


def undecayed(network: nn.Module) -> set[nn.Parameter]:
    """`no_weight_decay()`: the names of parameters, within any module of the network."""
    found = set()
    for module in network.modules():
        own = dict(module.named_parameters(remove_duplicate=False))
        for name in getattr(module, "no_weight_decay", list)():
            if name not in own:
                raise PluginError(
                    f"{type(module).__name__}.no_weight_decay names {name!r}, "
                    f"but its parameters are {', '.join(own)}"
                )
            found.add(own[name])
    return found
