"""A token-level family: a function that loads a network and its tokenizer, made into a plugin."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from lmbench.api import Description, ModelSpec, Properties, Requests, Scores, Training, hookimpl
from lmbench.subword.options import Options
from lmbench.text import Floats

if TYPE_CHECKING:
    from lmbench.subword.model import SubwordModel

O = TypeVar("O", bound=Options)  # noqa: E741


def assemble(
    network: Any, tokenizer: Any, options: Options, *, masked: bool, disposable: bool = False
) -> "SubwordModel":
    """A model with the methods `score`, `describe` and `vectors`, for the hooks of those names.

    The network and the tokenizer are left as they are. If they are `disposable`, the fast paths
    may take them apart instead, so that the weights are never in memory twice.
    """
    from lmbench.subword.backends import backend_for
    from lmbench.subword.model import SubwordModel
    from lmbench.subword.network import Network
    from lmbench.subword.tokens import Tokenizer

    adapted = Network(network, masked=masked)
    backend = backend_for(tokenizer, disposable=disposable)
    fitted = Tokenizer.of(backend, adapted, options)
    return SubwordModel.of(adapted, fitted, options, disposable=disposable)


def properties_of(*, masked: bool) -> Properties:
    return Properties(normalised=not masked, causal=not masked, pretrained=True)


class Hooks:
    """The hooks of a plugin that builds a `SubwordModel`."""

    @hookimpl
    def lmbench_score(self, model: "SubwordModel", requests: Requests) -> Scores:
        return model.score(requests)

    @hookimpl
    def lmbench_describe(self, model: "SubwordModel") -> Description:
        return model.describe()

    @hookimpl
    def lmbench_vectors(self, model: "SubwordModel", words: Sequence[str]) -> Floats | None:
        return model.vectors(words)


@dataclass(frozen=True, eq=False)
class Family(Hooks, Generic[O]):
    """The plugin of a pretrained model of tokens. It is causal unless its `kind` is `masked`."""

    name: str
    summary: str
    load: Callable[[O], tuple[Any, Any]]
    """Returns a network and a tokenizer, of the kinds that `wrap` takes."""
    options: type[O] = cast("type[O]", Options)  # noqa: RUF009

    def _build(self, options: O, training: Training) -> "SubwordModel":
        network, tokenizer = self.load(options)
        masked = options.kind == "masked"
        return assemble(network.to(training.device), tokenizer, options, masked=masked)

    def _properties(self, options: O) -> Properties:
        return properties_of(masked=options.kind == "masked")

    @hookimpl
    def lmbench_models(self) -> list[ModelSpec[O]]:
        devices = ("cuda", "cpu", "mps")
        return [
            ModelSpec(self.name, self.summary, self.options, self._build, self._properties, devices)
        ]
