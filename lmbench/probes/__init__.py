"""The kit for generated tasks: ladders, rows that avoid the test items, and shortcuts."""

from lmbench.kinds import Labelled
from lmbench.probes.ladders import Ladder, ladder_episode, level
from lmbench.probes.options import (
    MAX_LEVEL,
    MAX_SETS,
    Options,
    check_size,
    levels_option,
    objective_option,
    sets_option,
    steps_option,
    trained_option,
)
from lmbench.probes.probe import Probe
from lmbench.probes.shortcuts import majority
from lmbench.probes.training import DEV_ROWS, LeakGuard, episode, in_blocks

__all__ = [
    "DEV_ROWS",
    "MAX_LEVEL",
    "MAX_SETS",
    "Labelled",
    "Ladder",
    "LeakGuard",
    "Options",
    "Probe",
    "check_size",
    "episode",
    "in_blocks",
    "ladder_episode",
    "level",
    "levels_option",
    "majority",
    "objective_option",
    "sets_option",
    "steps_option",
    "trained_option",
]
