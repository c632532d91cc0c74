"""A trained model, with all that it takes to use it on raw data, and its safetensors file."""

import json
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.torch
import torch
from pydantic import TypeAdapter
from torch import Tensor

from seabench.algorithms import ALGORITHMS, Algorithm, Problem
from seabench.algorithms.auto import Auto
from seabench.backbones import BACKBONES
from seabench.datasets.domain import Dataset
from seabench.datasets.scaling import Scaler
from seabench.datasets.windows import Windows
from seabench.errors import UsageError
from seabench.planning.plugins import load as load_plugins
from seabench.storage import format_1
from seabench.storage.run import Run
from seabench.training.batches import chunks
from seabench.training.familiar import Familiar, UnfamiliarData
from seabench.training.labels import Labels
from seabench.training.machine import repeatable
from seabench.training.model_state import checksum, predicting_state

if TYPE_CHECKING:
    import pandas as pd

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
    familiar: Familiar | None = None
    """Files of format 1 lack it."""

    @property
    def classes(self) -> np.ndarray:
        """The names of the classes that it can predict, in the order of `predict_proba`. Empty on regression."""
        return np.array([self.class_names[int(index)] for index in self.labels.classes or ()])

    def apply(self, function: Callable[[Tensor], Tensor], windows: Windows) -> np.ndarray:
        """`function`'s results on windows that are already scaled."""
        device = next(chain(self.algorithm.eval().parameters(), self.algorithm.buffers())).device
        with repeatable(str(device)), torch.no_grad():
            return torch.cat([function(chunk) for chunk in chunks(windows, device)]).cpu().numpy()

    def in_users_terms(self, decoded: np.ndarray) -> np.ndarray:
        return np.array(self.class_names)[decoded.astype(int)] if self.labels.classes else decoded

    def predict(self, data: Any, **layout: Any) -> Any:
        """Predict from raw values, in the labels' own units or class names.

        Args:
            data: an array of (windows, sensors, length), which gives an array. Or a DataFrame or a file's path,
                which gives a DataFrame that also says where each window ends.
            layout: `domain`, to scale all the data as that domain; and `stride`, `decimal`, `date_format`,
                `time_step` and `channels`, where they differ from the training's.
        """
        windows, positions = self._read(data, layout)
        return self._predictions(windows) if isinstance(data, np.ndarray) else self.table_for(windows, positions)

    def table_for(self, windows: Windows, positions: "pd.DataFrame") -> "pd.DataFrame":
        """`positions`, with the predictions for the scaled `windows` that end there. Auto's say how sure it is."""
        if isinstance(self.algorithm, Auto):
            return self.table_with_certainty(self._outputs(windows, self.algorithm.with_certainty), positions)
        return _with_columns(positions, {"prediction": self._predictions(windows)})

    def table_with_certainty(self, outputs: np.ndarray, positions: "pd.DataFrame") -> "pd.DataFrame":
        """`positions`, with `prediction` and `confidence`, or `low` and `high`, from `Auto.with_certainty`."""
        predictions, certainty = self.in_users_terms(self.labels.decode(outputs[:, :-1])), outputs[:, -1].astype(float)
        if self.labels.classes:
            return _with_columns(positions, {"prediction": predictions, "confidence": certainty.round(4)})
        margin = certainty * (self.labels.high - self.labels.low)
        bounds = {"low": predictions - margin, "high": predictions + margin}
        return _with_columns(positions, {"prediction": predictions, **bounds})

    def predict_proba(self, data: Any, **layout: Any) -> Any:
        """As `predict`, but with one column of probabilities for each of `classes`."""
        if not self.labels.classes:
            raise UsageError("This model predicts values, not classes, so it has no probabilities.")
        windows, positions = self._read(data, layout)
        probabilities = torch.from_numpy(self._outputs(windows)).double().softmax(1).numpy()
        if isinstance(data, np.ndarray):
            return probabilities
        return _with_columns(positions, dict(zip(self.classes.tolist(), probabilities.T)))

    def _read(self, data: Any, layout: dict[str, Any]) -> tuple[Windows, "pd.DataFrame"]:
        from seabench.datasets.user.inputs import read_input

        return read_input(data, self.sensors, self.algorithm.problem.length, self.scalers, self.layout | layout)

    def _predictions(self, windows: Windows) -> np.ndarray:
        return self.in_users_terms(self.labels.decode(self._outputs(windows)))

    def _outputs(self, windows: Windows, function: Callable[[Tensor], Tensor] | None = None) -> np.ndarray:
        self.warn_if_unfamiliar(windows)
        outputs = self.apply(function or self.algorithm, windows)
        if not np.isfinite(outputs).all():
            raise UsageError("The model's outputs on this data are not finite, so there are no predictions.")
        return outputs

    def with_familiar(self, dataset: Dataset) -> "Model":
        """The model, ready to be saved. `dataset` is the one that it trained on, as `for_scenario` gives it."""
        return replace(self, familiar=Familiar.of([dataset.domains[name].train for name in self.scalers]))

    def warn_if_unfamiliar(self, windows: Windows) -> None:
        """Name the sensors in which the scaled `windows` lie far from the training data."""
        if self.familiar and len(far := np.flatnonzero(self.familiar.far_sensors(windows))):
            names = ", ".join(self.sensors[index] for index in far[:20])
            message = f"These sensors lie far from all that the model saw: {names}. Check their units."
            warnings.warn(f"{message} If the data is right, do not trust these predictions.", UnfamiliarData, 4)

    def to_bytes(self) -> bytes:
        """The model as a safetensors file, which `load_model` opens."""
        tensors = {
            name: value.detach().cpu().contiguous().clone() for name, value in predicting_state(self.algorithm).items()
        }
        description = {
            "format": FORMAT,
            "run": _RUN.dump_python(self.run),
            "labels": asdict(self.labels),
            "length": self.algorithm.problem.length,
            "sensors": self.sensors,
            "class_names": self.class_names,
            "scalers": {name: asdict(scaler) for name, scaler in self.scalers.items()},
            "layout": self.layout,
            "familiar": asdict(self.familiar) if self.familiar else None,
            "checksum": checksum(tensors),
        }
        return safetensors.torch.save(tensors, {"seabench": json.dumps(description)})


def _with_columns(table: "pd.DataFrame", columns: dict[str, np.ndarray]) -> "pd.DataFrame":
    for name, values in columns.items():
        table.insert(table.shape[1], name, values, allow_duplicates=True)
    return table


def _load_state(algorithm: Algorithm, tensors: dict[str, Tensor], stored_checksum: str | None) -> None:
    needed = {name: tensors[name] for name in predicting_state(algorithm)}
    if stored_checksum not in (None, checksum(tensors)) or any(tensor.isnan().any() for tensor in needed.values()):
        raise ValueError("its weights are damaged")
    algorithm.load_state_dict(needed, strict=False)


def load_model(path: str | Path, plugins: Sequence[str | Path] = ()) -> Model:
    """Open a saved model.

    Args:
        path: its .safetensors file.
        plugins: the files that define its method or backbone, if those are not built in. A model holds no code.
    """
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
            _load_state(algorithm, tensors, stored.get("checksum"))
        names = tuple(stored["sensors"]), tuple(stored["class_names"])
        scalers = {name: Scaler(**scaler) for name, scaler in stored["scalers"].items()}
        familiar = Familiar(**stored["familiar"]) if stored.get("familiar") else None
        return Model(algorithm.eval(), run, labels, *names, scalers, stored["layout"], familiar)
    except UsageError:
        raise
    except (OSError, safetensors.SafetensorError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise UsageError(f"Cannot open {path} as a seabench model: {str(error).splitlines()[0]}") from None
