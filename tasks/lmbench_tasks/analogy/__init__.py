"""Analogies among word vectors: a is to b as c is to the word nearest to b - a + c."""

from dataclasses import dataclass
from pathlib import Path

from lmbench import probes
from lmbench.api import ACCURACY, Episode, Metric, Objective, Setting, TaskSpec, hookimpl, option
from lmbench_tasks.analogy import generated
from lmbench_tasks.analogy.questions import Questions

METRICS = (ACCURACY, Metric("coverage", "share of questions covered", "higher"))


@dataclass(frozen=True)
class Options:
    path: Path | None = option(None, "a file like questions-words.txt (generated analogies)")
    sets: int = option(200, "generated crossed sets in each family", 1, probes.MAX_SETS)
    steps: int = probes.steps_option(600)
    objective: Objective = probes.objective_option("all")


def episodes(options: Options, setting: Setting) -> list[Episode]:
    if options.path:
        return [Episode([Questions.read(options.path)])]
    items = generated.Analogies.draw(setting.random("items"), options.sets)
    return [probes.episode([items], lambda rng, _: generated.example(rng), options, setting)]


def _is_generated(options: Options) -> bool:
    return not options.path


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    summary = "king - man + woman, on generated words or from a file"
    return [TaskSpec("analogy", 1, summary, Options, episodes, _is_generated, METRICS)]
