"""How far back gradients reach, before and after training on `agreement`. A diagnostic.

The gradient is that of the right verb's logit minus the wrong one's, with respect to the embedding
at each lag. The gradient of the loss would not do, as it vanishes once a model is confident.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from lmbench import probes
from lmbench.api import (
    ALL,
    Budget,
    Episode,
    Measurement,
    Metric,
    Objective,
    Requests,
    Setting,
    Slice,
    Subject,
    Tally,
    TaskSpec,
    hookimpl,
    option,
)
from lmbench.kinds import fingerprint
from lmbench.text import Texts, Words, spell
from lmbench_tasks import agreement

METRICS = (
    Metric("gradient_slope", "slope of the log gradient norm, in nats a word", None),
    Metric("log10_gradient", "log10 of the gradient norm", None, digits=2),
)


@dataclass(frozen=True)
class Options:
    lags: tuple[int, ...] = option(
        (1, 2, 3, 4, 6, 8, 12, 16, 24, 32),
        "words back; the subject is at the last",
        1,
        probes.MAX_LEVEL,
    )
    sets: int = option(64, "sentences", 1, 1024)
    steps: int = probes.steps_option(600)
    objective: Objective = probes.objective_option("all")


@dataclass(frozen=True, eq=False)
class Gradients:
    contexts: Sequence[Words]
    """Of one length. Their subjects are singular and plural in turn."""
    lags: Sequence[int]
    training: str

    def __iter__(self) -> Iterator[str]:
        return map(spell, self.contexts)

    def fingerprint(self) -> str:
        return fingerprint(self.contexts, self.lags)

    def _requests(self, verbs: Words) -> Requests:
        rows = [(*words, verb) for words, verb in zip(self.contexts, cycle(verbs))]
        given = np.full(len(rows), len(self.contexts[0]))
        return Requests(Texts.spelled(rows), given, given)

    def measure(self, model: Subject) -> Measurement:
        lags = np.array(self.lags)
        right = self._requests(agreement.VERBS)
        wrong = self._requests(agreement.VERBS[::-1])
        with np.errstate(divide="ignore"):
            logs = np.log(model.gradients(right, wrong)[:, -lags])
        tallies = [
            Tally(Slice.of(training=self.training, lag=lag), "log10_gradient", column / np.log(10))
            for lag, column in zip(self.lags, logs.T, strict=True)
        ]
        reached = np.isfinite(logs).all(0)
        if reached.sum() > 1:
            slopes = np.polyfit(lags[reached], logs[:, reached].T, 1)[0]
            parts = [Slice.of(training=self.training)] + ([ALL] if self.training == "after" else [])
            tallies = [Tally(part, "gradient_slope", slopes) for part in parts] + tallies
        return Measurement(tallies)


def episodes(options: Options, setting: Setting) -> list[Episode]:
    rng = setting.random("items")
    lags = sorted(set(options.lags))
    far = max(*lags, agreement.SHORTEST)
    contexts = []
    for n in range(options.sets):
        singular, plural = agreement.contexts_at(rng, far, [rng.random() < 0.5])
        words = plural if n % 2 else singular
        contexts.append(("the", *words[-far:]))
    training = agreement.Options(steps=options.steps, objective=options.objective)
    items = Gradients(contexts, lags, "after")
    after = probes.episode([items], agreement.example, training, setting, avoid=contexts)
    return [replace(after, items=[Gradients(contexts, lags, "before")], budget=Budget(0)), after]


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    summary = "How fast gradients fade with distance (a diagnostic)"
    return [TaskSpec("gradient-flow", 1, summary, Options, episodes, metrics=METRICS)]
