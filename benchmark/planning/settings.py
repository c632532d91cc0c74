"""Settings come in layers, and a later layer always wins:

declared defaults, the data set's, the profile's, a `--settings` file, `--set`, and what a study varies.
Within a layer `METHOD.key` beats plain `key`.
"""

import functools
import json
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from seabench.algorithms import ALGORITHMS, Algorithm
from seabench.algorithms.core.settings import task_defaults
from seabench.datasets.domain import Dataset
from seabench.errors import UsageError
from seabench.planning.profiles import PROFILES

SETTINGS_FORMAT = 1
ORACLE = "ORACLE"
"""In a settings file's `selected_by`, this word says that target labels chose the values."""
M = TypeVar("M", bound=BaseModel)


class Layer(NamedTuple):
    values: Mapping[str, Any]
    """By `key` or `METHOD.key`."""
    oracle: bool = False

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


def validated(model: type[M], values: Mapping[str, Any]) -> M:
    """The model, from those of `values` that it declares."""
    try:
        return model(**{key: value for key, value in values.items() if key in model.model_fields})
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"Cannot set {'.'.join(map(str, first['loc']))}={first['input']}. {first['msg']}.") from None


def shared_settings(model: type[M], layers: Iterable[Layer]) -> M:
    """The settings of the data, the backbone or the training, as `model` declares them."""
    return validated(model, {key: value for layer in layers for key, value in layer.values.items()})


def method_settings(algorithm: type[Algorithm], task: str, layers: Iterable[Layer]) -> MethodSettings:
    values = task_defaults(algorithm.Settings, task)
    from_oracle = dict.fromkeys(values, False)
    for layer in layers:
        for key, value in layer.for_method(algorithm).items():
            if key in values:
                values[key], from_oracle[key] = value, layer.oracle
    return MethodSettings(validated(algorithm.Settings, values).model_dump(mode="json"), any(from_oracle.values()))


@functools.cache
def tuned_layer(dataset: str) -> Layer:
    """The winners of our tuning studies, which were scored on labelled validation data of the targets."""
    winners = json.loads(resources.files("seabench.planning").joinpath("defaults.json").read_bytes())
    return Layer(winners.get(dataset, {}), oracle=True)


def default_layers(dataset: Dataset, profile: str) -> tuple[Layer, ...]:
    return Layer(dataset.defaults), Layer(PROFILES[profile].settings), tuned_layer(dataset.name)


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
        valid = valid if owner else sorted({*valid, *shared_keys})
        if key not in valid and not any(_is_fixed_at(algorithm, key, value) for algorithm in addressed):
            raise UsageError(f"Unknown setting {text!r}. Choose from: {', '.join(valid) or '(it has none)'}.")


def _is_fixed_at(algorithm: type[Algorithm], key: str, value: Any) -> bool:
    """A fixed setting may be repeated, as a row of `runs.csv` does."""
    if key not in algorithm.fixed:
        return False
    return str(value).casefold() == str(algorithm.Settings.model_fields[key].default).casefold()
