"""A network that is in memory, as a model for `run`, `score`, `check` and `Monitor`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

from lmbench.api import Description, InputError, ModelSpec, NoOptions, Training, hookimpl
from lmbench.api.options import build_options, option_values
from lmbench.subword.family import Hooks, properties_of
from lmbench.subword.options import Options, WrongKindError

if TYPE_CHECKING:
    from lmbench.subword.model import SubwordModel
    from lmbench.subword.tokens import Tokenizer


def wrap(network: Any, tokenizer: Any, *, name: str = "model", **options: object) -> "Wrapped":
    """A model that is scored with the weights that `network` has at that moment.

    `network` is a transformers model, or any module from ids [batch, time] to logits. `tokenizer`
    is from transformers, tokenizers or tiktoken. Neither is changed. `options` are the fields of
    `Options`, such as `start` and `context`.
    """
    if ":" in name or not name or name != name.strip():
        raise InputError(f"{name!r} cannot name a model: it must have no colon or outer space")
    given = {key: value for key, value in options.items() if value is not None}
    return Wrapped(name, network, tokenizer, build_options(Options, given))


class Wrapped(Hooks):
    """The plugin of one network. Only the tokenizer's work is kept from one use to the next."""

    def __init__(self, name: str, network: Any, tokenizer: Any, options: Options) -> None:
        from lmbench.subword.backends import backend_for
        from lmbench.subword.network import looks_masked, unwrapped

        self.name = name
        self.options = options
        self.network = unwrapped(network)
        is_open = options.kind == "auto"
        self._masked = looks_masked(self.network) if is_open else options.kind == "masked"
        self._backend = backend_for(tokenizer)
        self._tokenizer: Tokenizer | None = None
        self._assemble(replace(options, fast=False))  # What cannot be scored is refused at once.

    def __repr__(self) -> str:
        return f"subword.wrap({type(self.network).__name__}, name={self.name!r})"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a wrapped model stays in the process that holds its weights")

    def _assemble(self, options: Options) -> "SubwordModel":
        from lmbench.subword.model import SubwordModel
        from lmbench.subword.network import Network
        from lmbench.subword.tokens import Tokenizer

        try:
            network = Network(self.network, masked=self._masked)
            if self._tokenizer is None or self._tokenizer.size != network.size:
                self._tokenizer = Tokenizer.of(self._backend, network, options)
            return SubwordModel.of(network, self._tokenizer, options)
        except WrongKindError as error:
            other = "causal" if self._masked else "masked"
            raise InputError(
                f"{self.name}: {error}. If it is {other}, add kind={other!r}"
            ) from None
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None

    def _build(self, options: NoOptions, training: Training) -> "SubwordModel":
        return self._assemble(self.options)

    @hookimpl
    def lmbench_models(self) -> list[ModelSpec[NoOptions]]:
        from lmbench.subword.network import device_of

        properties = properties_of(masked=self._masked)
        devices = (device_of(self.network).type,)
        summary = "A network in memory"
        return [ModelSpec(self.name, summary, NoOptions, self._build, properties, devices)]

    @hookimpl
    def lmbench_describe(self, model: "SubwordModel") -> Description:
        description = model.describe()
        return replace(description, options={**option_values(self.options), **description.options})
