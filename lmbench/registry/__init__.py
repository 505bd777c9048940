"""Finding plugins, and routing each hook call to the right one."""

from lmbench.registry.loaded import NEEDS_SOURCE, LoadedModel
from lmbench.registry.plugins import Registry
from lmbench.registry.resolved import Model, Task
from lmbench.registry.saved import SAVED, check_destination

__all__ = [
    "NEEDS_SOURCE",
    "SAVED",
    "LoadedModel",
    "Model",
    "Registry",
    "Task",
    "check_destination",
]
