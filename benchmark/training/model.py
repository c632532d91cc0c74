"""A trained model, with all that it takes to use it on raw data, and its safetensors file."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from pydantic import TypeAdapter
from torch import Tensor

from seabench.algorithms import ALGORITHMS, Algorithm, Problem
from seabench.backbones import BACKBONES
from seabench.datasets.scaling import Scaler
from seabench.datasets.windows import Windows
from seabench.errors import UsageError
from seabench.planning.plugins import load as load_plugins
from seabench.storage import format_1
from seabench.storage.run import Run
from seabench.training.batches import chunks
from seabench.training.labels import Labels
from seabench.training.machine import repeatable

FORMAT = 2
_RUN = TypeAdapter(Run)


def build_algorithm(run: Run, sensors: int, length: int, labels: Labels) -> Algorithm:
    """The untrained method. The encoder and head come first, so that one seed starts all methods from one network."""
    algorithm, backbone = ALGORITHMS[run.algorithm], BACKBONES[run.backbone]
    classes = len(labels.classes) if labels.classes else None
    problem = Problem(sensors, length, classes, run.training.batch_size, run.steps)
    torch.default_generator.manual_seed(run.seed)
    encoder = backbone(sensors, length, backbone.Settings(**run.backbone_settings))
    return algorithm(problem, encoder, algorithm.Settings(**run.settings))


@dataclass(frozen=True)
class Model:
    algorithm: Algorithm
    run: Run
    labels: Labels
    sensors: tuple[str, ...]
    class_names: tuple[str, ...]
    scalers: dict[str, Scaler]
    """The target's, then the sources'."""
    layout: dict[str, Any]

    def apply(self, function: Callable[[Tensor], Tensor], windows: Windows) -> np.ndarray:
        """`function`'s results on windows that are already scaled."""
        device = next(self.algorithm.eval().parameters()).device
        with repeatable(str(device)), torch.no_grad():
            return torch.cat([function(chunk) for chunk in chunks(windows, device)]).cpu().numpy()

    def in_users_terms(self, decoded: np.ndarray) -> np.ndarray:
        return np.array(self.class_names)[decoded.astype(int)] if self.labels.classes else decoded

    def predict(self, data: Any, **layout: Any) -> Any:
        """Predict from raw values, in the labels' own units or class names.

        An array of (windows, sensors, length) gives an array. A DataFrame or a file's path gives a DataFrame that
        also says where each window ends; `stride`, `decimal` and `date_format` may be given for those.
        """
        from seabench.datasets.user.inputs import read_input

        length = self.algorithm.problem.length
        windows, positions = read_input(data, self.sensors, length, self.scalers, self.layout | layout)
        predictions = self.in_users_terms(self.labels.decode(self.apply(self.algorithm, windows)))
        if isinstance(data, np.ndarray):
            return predictions
        positions.insert(positions.shape[1], "prediction", predictions, allow_duplicates=True)
        return positions

    def to_bytes(self) -> bytes:
        description = {
            "format": FORMAT,
            "run": _RUN.dump_python(self.run),
            "labels": asdict(self.labels),
            "length": self.algorithm.problem.length,
            "sensors": self.sensors,
            "class_names": self.class_names,
            "scalers": {name: asdict(scaler) for name, scaler in self.scalers.items()},
            "layout": self.layout,
        }
        tensors = {name: value.cpu().contiguous().clone() for name, value in self.algorithm.state_dict().items()}
        return safetensors.torch.save(tensors, {"seabench": json.dumps(description)})


def load_model(path: str | Path, plugins: Sequence[str | Path] = ()) -> Model:
    """Open a file that `--save-models` wrote. The file holds no code, so a plug-in's model needs its `plugins`."""
    load_plugins(plugins)
    try:
        with safetensors.safe_open(path, "pt") as file:
            stored = json.loads((file.metadata() or {})["seabench"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118  (not a dict)
        if stored["format"] > FORMAT:
            raise UsageError(f"{path} was saved by a newer seabench (format {stored['format']}). Upgrade to open it.")
        run = _RUN.validate_python(format_1.upgraded_run(stored["run"]) if stored["format"] == 1 else stored["run"])
        labels = Labels(**stored["labels"])
        if run.algorithm not in ALGORITHMS or run.backbone not in BACKBONES:
            raise UsageError(
                f"{path} holds {run.algorithm} on {run.backbone}. Name the file that defines it with --plugin."
            )
        with repeatable():
            algorithm = build_algorithm(run, len(stored["sensors"]), stored["length"], labels)
        algorithm.load_state_dict(tensors)
        names = tuple(stored["sensors"]), tuple(stored["class_names"])
        scalers = {name: Scaler(**scaler) for name, scaler in stored["scalers"].items()}
        return Model(algorithm.eval(), run, labels, *names, scalers, stored["layout"])
    except UsageError:
        raise
    except (OSError, safetensors.SafetensorError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise UsageError(f"Cannot open {path} as a seabench model: {str(error).splitlines()[0]}") from None
