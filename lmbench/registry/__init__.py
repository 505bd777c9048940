"""Finding plugins, and routing each hook call to the right one."""

from lmbench.registry.built import NEEDS_SOURCE, Built
from lmbench.registry.plugins import Registry
from lmbench.registry.resolved import Model, Task
from lmbench.registry.saved import SAVED, check_destination

__all__ = [
    "NEEDS_SOURCE",
    "SAVED",
    "Built",
    "Model",
    "Registry",
    "Task",
    "check_destination",
]
