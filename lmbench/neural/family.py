"""A neural family: a module and its options, made into a whole plugin."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from lmbench.api import (
    Description,
    ModelSpec,
    Properties,
    Requests,
    Scores,
    State,
    Training,
    hookimpl,
)
from lmbench.neural.options import Options, automatic
from lmbench.text import Floats, Vocabulary

if TYPE_CHECKING:
    from torch import nn

    from lmbench.neural.model import NeuralModel

O = TypeVar("O", bound=Options)  # noqa: E741


@dataclass(frozen=True, eq=False)
class Family(Generic[O]):
    """The plugin of an architecture. Embeddings, the output layer and training are supplied."""

    name: str
    summary: str
    body: "str | Callable[[O], nn.Module]"
    """Makes the module that maps embeddings [batch, time, width] causally to states of the same
    shape. As `"package.module:Class"`, it is imported only when a model is built."""
    options: type[O] = cast("type[O]", Options)  # noqa: RUF009
    defaults: Callable[[O, Training], Mapping[str, Any]] = lambda options, training: {}
    """This family's own values for automatic options."""
    window: Callable[[O], int | None] = lambda options: None
    """How many words it reads, if that is fixed."""
    recurrent: bool = False
    """It carries a state, so it reads a whole text however short the pieces it was trained on."""
    needs_source: bool = False
    """It is an encoder-decoder, and its `forward` also takes each row's source length."""

    def assemble(self, options: O, vocabulary: Vocabulary) -> "NeuralModel":
        """An untrained model."""
        from lmbench.neural.model import NeuralModel
        from lmbench.neural.network import Network

        body = pkgutil.resolve_name(self.body) if isinstance(self.body, str) else self.body
        network = Network(body(options), len(vocabulary), options, self.needs_source)
        limit = None if self.recurrent else options.context
        return NeuralModel(network, vocabulary, options, self.window(options), limit)

    def build(self, options: O, training: Training) -> "NeuralModel":
        from lmbench.neural.trainer import seeded, train

        own = automatic(training) | dict(self.defaults(options, training))
        settled = replace(options, **{k: v for k, v in own.items() if getattr(options, k) is None})
        if training.budget and not training.budget.steps:  # The task wants the untrained model.
            settled = replace(settled, steps=0)
        with seeded(training.seed, training.device):
            return train(self.assemble(settled, training.rows.vocabulary), training)

    def _properties(self, options: O) -> Properties:
        window = self.window(options)
        return Properties(window=window, stochastic=True, needs_source=self.needs_source)

    @hookimpl
    def lmbench_models(self) -> list[ModelSpec[O]]:
        devices = ("cuda", "cpu", "mps")
        return [
            ModelSpec(self.name, self.summary, self.options, self.build, self._properties, devices)
        ]

    @hookimpl
    def lmbench_score(self, model: "NeuralModel", requests: Requests) -> Scores:
        return model.score(requests)

    @hookimpl
    def lmbench_vocabulary(self, model: "NeuralModel") -> Vocabulary:
        return model.vocabulary

    @hookimpl
    def lmbench_describe(self, model: "NeuralModel") -> Description:
        return model.describe()

    @hookimpl
    def lmbench_vectors(self, model: "NeuralModel", words: Sequence[str]) -> Floats:
        return model.vectors(words)

    @hookimpl
    def lmbench_gradients(self, model: "NeuralModel", right: Requests, wrong: Requests) -> Floats:
        return model.gradients(right, wrong)

    @hookimpl
    def lmbench_differentiable(self, model: "NeuralModel", requests: Requests) -> "nn.Module":
        return model.differentiable(requests)

    @hookimpl
    def lmbench_save(self, model: "NeuralModel") -> State:
        return model.state()

    @hookimpl
    def lmbench_load(self, options: O, state: State, device: str) -> "NeuralModel":
        return self.assemble(options, Vocabulary(state.values["words"])).restore(state, device)
