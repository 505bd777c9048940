"""A model that was saved from a generated task must not be tested on its own training rows."""

from lmbench.api import NotApplicableError, Setting
from lmbench.api.options import option_values
from lmbench.probes.leaks import blocks_of, held_out, leaks, with_prompts
from lmbench.registry import Model, Task
from lmbench.registry.locating import items_of
from lmbench.runner.seeded import SeededTask


def require_unseen(model: Model, seeded: SeededTask) -> None:
    """Its rows avoided the items of one seed and one set of options. Others may be among them."""
    source = model.saved.manifest.trained_on if model.saved else None
    if source is None or source.task != seeded.task.spec.name:
        return
    if (source.options, source.seed) == (option_values(seeded.task.options), seeded.setting.seed):
        return
    task = Task.resolve(model.registry, source.task, changes=source.options)
    [episode] = task.spec.episodes(task.options, Setting(source.seed))
    items = held_out(with_prompts(items_of(seeded.episodes)))
    if any(leaks(items, blocks_of(episode))):
        raise NotApplicableError(
            "some of these test items were among its training rows; test it with the seed "
            f"({source.seed}) and the task options that it was trained with, or on higher levels"
        )
