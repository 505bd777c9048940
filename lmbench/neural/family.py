"""A neural family: a module and its options, made into a whole plugin."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from lmbench.api import (
    Description,
    InputError,
    ModelSpec,
    Properties,
    Requests,
    Rows,
    Scores,
    State,
    Training,
    hookimpl,
)
from lmbench.errors import PluginError
from lmbench.neural.options import WIDEST, Options, StackOptions, automatic
from lmbench.neural.sizing import nearest_width
from lmbench.text import Floats, Vocabulary, Words

if TYPE_CHECKING:
    from torch import nn

    from lmbench.neural.model import NeuralModel

O = TypeVar("O", bound=Options)  # noqa: E741


@dataclass(frozen=True, eq=False)
class Family(Generic[O]):
    """The plugin of an architecture. Embeddings, the output layer and training are supplied."""

    name: str
    summary: str
    body: "str | Callable[[O], nn.Module] | None" = None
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
    mixer: "str | Callable[[O], nn.Module] | None" = None
    """Makes the module that mixes words in one layer of a `Stack`, which is then the default body.
    It is named as `body` is, and maps the same shapes."""
    devices: tuple[str, ...] = ("cuda", "cpu", "mps")
    """The kinds of device that it runs on, best first."""

    def __post_init__(self) -> None:
        if self.mixer is not None and self.options is Options:
            object.__setattr__(self, "options", StackOptions)
        if self.mixer is not None and not issubclass(self.options, StackOptions):
            raise PluginError(f"the options of {self.name} must extend neural.StackOptions")
        if not self.devices or not set(self.devices) <= set(Family.devices):
            raise PluginError(f"the devices of {self.name} must be a tuple from {Family.devices}")

    def make_mixer(self, options: O) -> "nn.Module":
        if self.mixer is None:
            raise PluginError(f"the family {self.name} needs a body or a mixer")
        return _make(self.mixer, options)

    def make_body(self, options: O) -> "nn.Module":
        from lmbench.neural.layers import Stack

        if self.body is not None:
            return _make(self.body, options)
        return Stack(cast(StackOptions, options), self.make_mixer)

    def is_recurrent(self, options: O) -> bool:
        return self.recurrent

    def assemble(self, options: O, vocabulary: Vocabulary) -> "NeuralModel":
        """An untrained model."""
        from lmbench.neural.model import NeuralModel
        from lmbench.neural.network import Network

        network = Network(self.make_body(options), len(vocabulary), options, self.needs_source)
        limit = None if self.is_recurrent(options) else options.context
        return NeuralModel(network, vocabulary, options, self.window(options), limit)

    def settle(self, options: O, training: Training) -> O:
        """The options, with a value for each automatic one."""
        own = automatic(training) | dict(self.defaults(options, training))
        values = {name: value for name, value in own.items() if getattr(options, name) is None}
        if training.budget and not training.budget.steps:  # The task wants the untrained model.
            values["steps"] = 0
        if options.parameters is None:
            return replace(options, **values)
        if options.width != type(options).width:
            raise InputError("parameters chooses the width, so give only one of the two")
        values.pop("width", None)
        unsized = replace(options, **values)
        return replace(unsized, width=self._width(unsized, training.rows.vocabulary))

    def allows(self, options: O, width: int) -> bool:
        try:
            replace(options, width=width)
        except InputError:
            return False
        return True

    def _width(self, options: O, vocabulary: Vocabulary) -> int:
        from lmbench.neural.trainer import seeded

        def parameters_at(width: int) -> int:
            with seeded(0, "cpu"):
                return self.assemble(replace(options, width=width), vocabulary).parameters

        widths = (width for width in range(1, WIDEST + 1) if self.allows(options, width))
        return nearest_width(options.parameters or 0, widths, parameters_at)

    def build(self, options: O, training: Training) -> "NeuralModel":
        from lmbench.neural.trainer import seeded, train

        settled = self.settle(options, training)
        with seeded(training.seed, training.device):
            return train(self.assemble(settled, training.rows.vocabulary), training)

    def properties(self, options: O) -> Properties:
        window = self.window(options)
        return Properties(window=window, stochastic=True, needs_source=self.needs_source)

    @hookimpl
    def lmbench_models(self) -> list[ModelSpec[O]]:
        return [
            ModelSpec(
                self.name, self.summary, self.options, self.build, self.properties, self.devices
            )
        ]

    @hookimpl
    def lmbench_score(self, model: "NeuralModel", requests: Requests) -> Scores:
        return model.score(requests)

    @hookimpl
    def lmbench_score_labels(self, model: "NeuralModel", rows: Rows, candidates: Words) -> Scores:
        return model.score_labels(rows, candidates)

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


def _make(maker: "str | Callable[[O], nn.Module]", options: O) -> "nn.Module":
    make = pkgutil.resolve_name(maker) if isinstance(maker, str) else maker
    module: nn.Module = make(options)
    return module
