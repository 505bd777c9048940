"""A `Monitor` within the `Trainer` of transformers."""

from collections.abc import Callable, Mapping
from typing import Any

from transformers import TrainerCallback

from lmbench import subword
from lmbench.errors import InputError

Measure = Callable[[subword.Wrapped, int], dict[str, float]]


class MonitorCallback(TrainerCallback):
    def __init__(
        self, measure: Measure, trainer: Any, every: int, tokenizer: Any, options: Mapping[str, Any]
    ) -> None:
        self._measure = measure
        self._trainer = trainer
        self._every = every
        self._options = options
        self._tokenizer = trainer.processing_class if tokenizer is None else tokenizer
        if every < 1:
            raise InputError(f"every must be at least 1, not {every}")
        if self._tokenizer is None:
            raise InputError("the trainer has no processing_class; give the callback a tokenizer=")
        self._model: subword.Wrapped | None = None

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        """A trainer with `model_init` has a new network for each training."""
        if state.is_world_process_zero:
            self._model = subword.wrap(self._trainer.model, self._tokenizer, **self._options)
            self._log(state, control)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.global_step % self._every == 0 or control.should_training_stop:
            self._log(state, control)

    def _log(self, state: Any, control: Any) -> None:
        if self._model is None:  # Of several processes, only the first measures.
            return
        should_log = control.should_log  # Logging clears it, and the loss is yet to be logged.
        self._trainer.log(self._measure(self._model, state.global_step))
        control.should_log = should_log
