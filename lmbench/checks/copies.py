"""The checks that a second copy of a model, made another way, scores as the first does."""

import tempfile
from pathlib import Path

from lmbench.api import Training
from lmbench.building.devices import count_devices
from lmbench.checks.specimen import Specimen, require
from lmbench.registry import LoadedModel, Model


def retrained(specimen: Specimen) -> LoadedModel:
    require(not specimen.properties.pretrained, "it is not trained here")
    require(specimen.device == "cpu", "only training on the CPU is promised to repeat")
    return specimen.build(specimen.device)


def reloaded(specimen: Specimen, device: str | None = None) -> LoadedModel:
    model = specimen.model
    require(model.implements("save"), "its plugin does not implement lmbench_save")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        specimen.built.save(path, "words")
        saved = Model.resolve(model.registry, "saved", changes={"path": path})
    return LoadedModel.of(saved, Training(device=device or specimen.device))


def on_other_device(specimen: Specimen) -> LoadedModel:
    require({"cpu", "cuda"} <= set(specimen.model.spec.devices), "it does not declare cpu and cuda")
    require(count_devices("cuda"), "there is no GPU here")
    other = "cuda" if specimen.device == "cpu" else "cpu"
    return reloaded(specimen, other) if specimen.properties.stochastic else specimen.build(other)
