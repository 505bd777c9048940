"""The checkpoints that make up a model: its weights, any adapter on them, and its tokenizer."""

from dataclasses import dataclass
from functools import partial
from typing import Self

from lmbench.api import InputError
from lmbench_models.hf import Options
from lmbench_models.hf.checkpoint import Checkpoint

CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"
TOKENIZER_FILES = ("tokenizer_config.json", "tokenizer.json")


@dataclass(frozen=True)
class Parts:
    weights: Checkpoint
    adapter: Checkpoint | None
    tokenizer: Checkpoint

    @classmethod
    def find(cls, options: Options) -> Self:
        find = partial(Checkpoint.find, trust_remote_code=options.trust_remote_code)
        named = find(
            options.name,
            [ADAPTER_CONFIG, CONFIG],
            revision=options.revision,
            subfolder=options.subfolder,
            gguf=options.gguf,
        )
        weights = named
        adapter = None
        settings = {} if named.gguf else named.read_json(ADAPTER_CONFIG)
        if settings:
            base = options.base or settings.get("base_model_name_or_path")
            if not base:
                raise InputError("it is an adapter that names no base model; add base=NAME")
            revision = "main" if options.base else settings.get("revision") or "main"
            try:
                weights = find(base, [CONFIG], revision=revision)
                adapter = named
            except (InputError, OSError) as error:
                advice = f"its base model {base} is not found; name it with base=NAME"
                raise InputError(f"{advice} ({' '.join(str(error).split()):.300})") from None
        elif options.base:
            raise InputError(f"base= is for a PEFT adapter, and it has no {ADAPTER_CONFIG}")

        if options.tokenizer:
            return cls(weights, adapter, find(options.tokenizer, TOKENIZER_FILES))
        has_own = adapter is not None and bool(adapter.read_json(TOKENIZER_FILES[0]))
        return cls(weights, adapter, named if has_own else weights)

    @property
    def named(self) -> Checkpoint:
        """The one that the user named."""
        return self.adapter or self.weights

    @property
    def identity(self) -> str:
        parts = dict.fromkeys([self.named, self.weights, self.tokenizer])
        return " ".join(part.identity for part in parts)

    @property
    def commits(self) -> dict[str, str | None]:
        others = {"base_commit": self.weights, "tokenizer_commit": self.tokenizer}
        own = {"commit": self.named.commit}
        return own | {key: part.commit for key, part in others.items() if part != self.named}
