"""Settings come in layers, and a later layer always wins:

declared defaults, the data set's, the profile's, a `--settings` file, `--set`, and what a study varies.
Within a layer `METHOD.key` beats plain `key`.
"""

import functools
import json
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from seabench.algorithms import ALGORITHMS, Algorithm
from seabench.algorithms.core.settings import task_defaults
from seabench.datasets.domain import Dataset
from seabench.errors import UsageError
from seabench.planning.profiles import PROFILES
from seabench.training.settings import TrainingSettings

SETTINGS_FORMAT = 1
ORACLE = "ORACLE"
"""In a settings file's `selected_by`, this word says that target labels chose the values."""
PER_METHOD = ("learning_rate", "weight_decay", "optimiser", "schedule")
"""The training settings that `METHOD.key` may set for one method. The budget and the batches are always shared."""


class Layer(NamedTuple):
    values: Mapping[str, Any]
    """By `key` or `METHOD.key`."""
    oracle: bool = False
    shared_only: bool = False
    """A data set's `hidden` is the backbone's, and leaves alone a method's setting of that name."""

    def without_methods(self) -> Layer:
        """The plain keys alone."""
        return self._replace(values={key: value for key, value in self.values.items() if "." not in key})

    def for_method(self, algorithm: type[Algorithm]) -> dict[str, Any]:
        """The plain keys, overridden by those that name the method's parent, and then by those that name it."""
        by_owner: dict[str | None, dict[str, Any]] = {None: {}, algorithm.variant_of: {}, algorithm.name: {}}
        for text, value in self.values.items():
            spelling, _, key = text.rpartition(".")
            owner = ALGORITHMS[spelling].name if spelling else None
            if owner in by_owner and key not in algorithm.fixed:
                by_owner[owner][key] = value
        return {key: value for values in by_owner.values() for key, value in values.items()}


class MethodSettings(NamedTuple):
    values: dict[str, Any]
    oracle: bool
    """Whether target labels chose one of the values."""


def validated[M: BaseModel](model: type[M], values: Mapping[str, Any]) -> M:
    """The model, from those of `values` that it declares."""
    try:
        return model(**{key: value for key, value in values.items() if key in model.model_fields})
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"Cannot set {'.'.join(map(str, first['loc']))}={first['input']}. {first['msg']}.") from None


def shared_settings[M: BaseModel](model: type[M], layers: Iterable[Layer]) -> M:
    """The settings of the data, the backbone or the training, as `model` declares them."""
    return validated(model, {key: value for layer in layers for key, value in layer.values.items()})


def method_settings(algorithm: type[Algorithm], task: str, layers: Iterable[Layer]) -> MethodSettings:
    values = task_defaults(algorithm.Settings, task)
    from_oracle = dict.fromkeys(values, False)
    for layer in (layer for layer in layers if not layer.shared_only):
        for key, value in layer.for_method(algorithm).items():
            if key in values:
                values[key], from_oracle[key] = value, layer.oracle
            elif key in PER_METHOD:  # a study picks these only as `METHOD.key`
                from_oracle[key] = layer.oracle and value != layer.values.get(key)
    return MethodSettings(validated(algorithm.Settings, values).model_dump(mode="json"), any(from_oracle.values()))


def method_training(algorithm: type[Algorithm], layers: Sequence[Layer]) -> dict[str, Any]:
    """The training settings in which `METHOD.key` sets this method apart from the others."""
    shared = shared_settings(TrainingSettings, layers).model_dump()
    addressed = shared_settings(TrainingSettings, [Layer(layer.for_method(algorithm)) for layer in layers]).model_dump()
    keys = [key for key in PER_METHOD if key not in algorithm.Settings.model_fields]  # a plug-in may use the name
    return {key: addressed[key] for key in keys if addressed[key] != shared[key]}


@functools.cache
def _shipped(file_name: str) -> dict[str, Any]:
    return json.loads(resources.files("seabench.planning").joinpath(file_name).read_bytes())


def tuned_layer(dataset: str, profile: str) -> Layer:
    """The methods' settings under a profile. Our studies' winners were scored on the targets' validation labels."""
    section = PROFILES[profile].method_defaults
    if section == "adatime":
        return Layer(_shipped("adatime.json")["settings"].get(dataset, {}))
    return Layer(_shipped("defaults.json")[section].get(dataset, {}), oracle=True)


def default_layers(dataset: Dataset, profile: str) -> tuple[Layer, ...]:
    shared = Layer(dataset.defaults | PROFILES[profile].settings_for(dataset.name), shared_only=True)
    return shared, tuned_layer(dataset.name, profile)


def read_settings_file(path: str | Path) -> dict[str, Any]:
    """The whole file, whose `settings` are a layer's values."""
    try:
        stored = json.loads(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read the settings file {path}: {error}") from None
    if not (isinstance(stored, dict) and isinstance(stored.get("settings"), dict)):
        raise UsageError(f'{path} must hold JSON of the form {{"settings": {{"key": value, "METHOD.key": value}}}}.')
    if stored.get("format", SETTINGS_FORMAT) != SETTINGS_FORMAT:
        raise UsageError(f"{path} has format {stored['format']}; this seabench reads format {SETTINGS_FORMAT}.")
    return stored


def file_layer(path: str | Path) -> Layer:
    stored = read_settings_file(path)
    return Layer(stored["settings"], oracle=ORACLE in str(stored.get("selected_by")))


def open_settings(algorithm: type[Algorithm]) -> list[str]:
    return [key for key in algorithm.Settings.model_fields if key not in algorithm.fixed]


def check_keys(layer: Layer, algorithms: Sequence[type[Algorithm]], shared: Iterable[type[BaseModel]]) -> None:
    """Refuse a key that would set nothing.

    Args:
        layer: what the user gave.
        algorithms: the requested methods, which a plain key may address.
        shared: the models of the data's, the backbone's and the training's settings.
    """
    shared_keys = [key for model in shared for key in model.model_fields]
    for text, value in layer.values.items():
        owner, _, key = text.rpartition(".")
        addressed = [ALGORITHMS[owner]] if owner else algorithms
        valid = [key for algorithm in addressed for key in open_settings(algorithm)]
        valid = [*valid, *PER_METHOD] if owner else sorted({*valid, *shared_keys})
        if key not in valid and not any(_is_fixed_at(algorithm, key, value) for algorithm in addressed):
            raise UsageError(f"Unknown setting {text!r}. Choose from: {', '.join(valid)}.")


def _is_fixed_at(algorithm: type[Algorithm], key: str, value: Any) -> bool:
    """A fixed setting may be repeated, as a row of `runs.csv` does."""
    if key not in algorithm.fixed:
        return False
    return str(value).casefold() == str(algorithm.Settings.model_fields[key].default).casefold()
