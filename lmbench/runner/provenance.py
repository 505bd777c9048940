"""Recording what a run was made from."""

import hashlib
import os
import platform
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import get_type_hints
from uuid import uuid4

from lmbench.api import Rows, Training
from lmbench.api.options import option_values
from lmbench.building.corpus import Corpus
from lmbench.errors import file_errors
from lmbench.kinds import fingerprint
from lmbench.registry import LoadedModel, Model, Task
from lmbench.registry.locating import file_name
from lmbench.results import Provenance, Run
from lmbench.runner.seeded import SeededTask
from lmbench.runner.sources import Sources

RECORDED_PACKAGES = ["lmbench", "numpy", "torch", "transformers"]


@dataclass(frozen=True, eq=False)
class Recorder:
    """Makes the records of runs that are still to be made."""

    corpus: Corpus
    tested_on_training_text: Collection[Task]
    _sources: Sources = field(default_factory=Sources)
    _weights: dict[Model, list[object]] = field(default_factory=dict)
    _contents: dict[Task, list[str]] = field(default_factory=dict)

    def pending(self, model: Model, seeded: SeededTask, seed: int, device: str) -> Run:
        task = seeded.task
        hints = get_type_hints(type(task.options))
        file_options = {name for name, hint in hints.items() if hint in (Path, Path | None)}
        values = option_values(task.options)
        given_files = [name for name in values if name in file_options and values[name]]
        files = {name: Path(values[name]) for name in given_files}
        trained_here = not model.properties.pretrained
        provenance = Provenance(
            family=model.spec.name,
            options=option_values(model.options),
            zero_shot=model.properties.pretrained,
            stochastic=model.properties.stochastic,
            convention={"unit": "nats"} | ({} if task.generated else {"split": self.corpus.split}),
            task_name=task.spec.name,
            task_version=task.spec.version,
            task_options={name: values[name] for name in values if name not in file_options},
            task_files={name: file_name(path) for name, path in files.items()},
            tested_on_training_text=trained_here and task in self.tested_on_training_text,
            generated=task.generated,
            layout_hash="" if task.generated else seeded.layout_hash,
            device=device,
        )
        sources = model.registry.sources("model", model.spec.name)
        sources += model.registry.sources("task", task.spec.name)
        data = () if task.generated else (seeded.items_hash, self._corpus_hash)
        if model not in self._weights:
            self._weights[model] = list(_weights(model))
        if task not in self._contents:
            self._contents[task] = list(_contents(files.values()))
        inputs = [
            *self._sources.hashes(sources),
            *data,
            *self._weights[model],
            *self._contents[task],
        ]
        provenance.key = fingerprint(provenance, seed, inputs)[:16]
        run = Run(model.label, task.label, seed, "pending", provenance=provenance)
        run.sweep = dict(model.sweep)
        run.chosen = not model.sweep
        run.vary = {**model.vary, **task.vary}
        return run

    @cached_property
    def _corpus_hash(self) -> str:
        return _hash([self.corpus.train, self.corpus.dev])


def _weights(model: Model) -> Iterator[object]:
    """What a pretrained model declares, and the sizes and times of the files its options name."""
    files = named_files(model)
    yield model.properties.weights
    if model.properties.pretrained and not (files or model.properties.weights):
        yield uuid4()
    for file in files:
        yield file.name, file.stat().st_size, file.stat().st_mtime_ns


def named_files(model: Model) -> list[Path]:
    """The files that the model's options name, and those in the folders that they name."""
    values = option_values(model.options).values()
    candidates = [Path(value).expanduser() for value in values if value and isinstance(value, str)]
    paths = filter(os.path.exists, candidates)  # `Path.exists` raises for a text that is too long.
    return [file for path in paths for file in [path, *sorted(path.rglob("*"))] if file.is_file()]


def _contents(paths: Iterable[Path]) -> Iterator[str]:
    """A task may take more from its file than its items show."""
    for path in filter(Path.is_file, paths):
        with file_errors(path), path.open("rb") as file:
            yield hashlib.file_digest(file, "sha256").hexdigest()


def record_model(run: Run, built: LoadedModel) -> None:
    description = built.description
    provenance = run.provenance
    run.parameters = description.parameters
    run.steps = description.steps
    run.layers = description.layers
    run.learning_rate = description.learning_rate
    run.state = description.state
    run.step = description.step
    run.notes = list(description.notes)
    run.curves += [list(description.curve)] if description.curve else []
    run.details.update(description.details)
    provenance.options.update(description.options)
    provenance.convention.update({**built.convention, **description.convention})
    if built.vocabulary is not None:
        provenance.vocabulary_hash = fingerprint(sorted(built.vocabulary.words))[:16]
    elif built.unknown_targets:
        # A tokenizer lists no words, so it is known by those that it lacks.
        provenance.vocabulary_hash = fingerprint(built.unknown_targets)[:16]


def record_work(run: Run, seeded: SeededTask, trainings: Sequence[Training], threads: int) -> None:
    provenance = run.provenance
    provenance.items_hash = seeded.items_hash
    provenance.device = trainings[0].device
    provenance.threads = threads
    provenance.train_hash = _hash(rows for each in trainings for rows in (each.train, each.dev))
    loaded = [name for name in RECORDED_PACKAGES if name in sys.modules]
    versions = {name: str(sys.modules[name].__version__) for name in loaded}
    provenance.versions = {"python": platform.python_version(), **versions}


def _hash(rows: Iterable[Rows | None]) -> str:
    hashes = [part.first_block.texts.fingerprint for part in rows if part is not None]
    return fingerprint(*hashes)[:16] if hashes else ""
