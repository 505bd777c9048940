"""A stack whose layers have the mixers of different families."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from itertools import cycle, islice
from typing import TYPE_CHECKING, Any, NamedTuple

from lmbench import neural
from lmbench.api import InputError, Properties, Training, option
from lmbench_models import transformer

if TYPE_CHECKING:
    from torch import nn


SHARED = [field.name for field in fields(neural.StackOptions)]


@dataclass(frozen=True)
class Options(neural.StackOptions):
    mixers: str = option(
        "mamba2 attention", "each layer's mixer, as NAME[:ARG,...], between spaces", main=True
    )
    layers: int = option(neural.AUTO, "number of layers; the mixers repeat to fill them", 1, 64)
    conv: int | None = option(None, "words in each mixer's convolution (its own default)", 0, 64)

    def __post_init__(self) -> None:
        super().__post_init__()
        count = len(self.mixers.split())
        if not count:
            raise InputError("name at least one mixer")
        if self.layers is not None and self.layers < count:
            raise InputError(f"{count} mixers need at least {count} layers, not {self.layers}")


class Layer(NamedTuple):
    text: str
    family: neural.Family[Any]
    options: Any


@dataclass(frozen=True, eq=False)
class Hybrid(neural.Family[Options]):
    find: Callable[[str, Mapping[str, object]], tuple[object, Any]] | None = None
    """From `NAME[:ARG,...]` and defaults for its options, to that model's plugin and options."""

    def with_models(self, find: Any) -> "Hybrid":
        return replace(self, find=find)

    def make_body(self, options: Options) -> "nn.Module":
        layers = islice(cycle(self._layers(options)), options.layers)
        return neural.Stack(options, (layer.family.make_mixer(layer.options) for layer in layers))

    def is_recurrent(self, options: Options) -> bool:
        return all(layer.family.recurrent for layer in self._layers(options))

    def properties(self, options: Options) -> Properties:
        self._layers(options)  # A wrong name is then reported before anything is trained.
        return super().properties(options)

    def settle(self, options: Options, training: Training) -> Options:
        """A mixer's own automatic options are written out, so that a saved model has them."""
        texts = []
        for text, family, own in self._layers(options):
            if training.device.partition(":")[0] not in family.devices:
                raise InputError(f"{family.name} needs --device {' or '.join(family.devices)}")
            for name, value in family.defaults(own, training).items():
                if name not in SHARED and getattr(own, name) is None and value is not None:
                    text += f"{',' if ':' in text else ':'}{name}={value}"
            texts.append(text)
        spelt = replace(options, mixers=" ".join(texts), layers=options.layers or len(texts))
        return super().settle(spelt, training)

    def allows(self, options: Options, width: int) -> bool:
        try:
            self._layers(replace(options, width=width))
        except InputError:
            return False
        return True

    def _layers(self, options: Options) -> list[Layer]:
        return [self._layer(text, options) for text in options.mixers.split()]

    def _layer(self, text: str, options: Options) -> Layer:
        assert self.find is not None, "the registry binds every plugin that has with_models"
        name, colon, arguments = text.partition(":")
        name = "transformer" if name.lower() == "attention" else name
        values = {key: getattr(options, key) for key in (*SHARED, "conv")}
        given = {key: value for key, value in values.items() if value is not None}
        family, own = self.find(name + colon + arguments, given)
        if not isinstance(family, neural.Family) or family.mixer is None:
            raise InputError(f"{name} is a whole model, not a mixer that a hybrid can hold")
        for key in SHARED:
            expected = given.get(key, getattr(type(own), key))
            if key != "heads" and getattr(own, key) != expected:
                raise InputError(f"{text}: all layers share {key}, so give it to the hybrid")
        if isinstance(own, transformer.Options) and not own.is_plain_stack:
            raise InputError(f"{text}: in a hybrid, positions is rope or none, and init is random")
        return Layer(text, family, own)


hybrid = Hybrid(
    "hybrid",
    "A stack with a mixer of your choice in each layer",
    options=Options,
    defaults=neural.rates(probes=1e-2, text=3e-3),
)
