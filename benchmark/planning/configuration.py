"""From `key=value` pairs to validated settings: declared defaults, then a data set's tuned ones, then the user's."""

import functools
import json
from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from seabench.algorithms import ALGORITHMS, Algorithm, BaseSettings
from seabench.algorithms.core.settings import task_defaults
from seabench.errors import UsageError

SETTINGS_FORMAT = 1


class Training(BaseSettings):
    batch_size: int = Field(50, ge=2, le=65_536, description="windows per domain and step")
    learning_rate: float = Field(1e-3, gt=0, description="Adam's")
    weight_decay: float = Field(0.0, ge=0, description="Adam's")
    jitter: float = Field(0.0, ge=0, description="random offset per window and sensor, in standard deviations")
    epochs: int = Field(20, ge=1, description="of the source; replaces a profile's number of steps")


def validated(model: type[BaseModel], values: Mapping[str, Any]) -> Any:
    """The model, from those of `values` that it declares."""
    try:
        return model(**{key: value for key, value in values.items() if key in model.model_fields})
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"Cannot set {'.'.join(map(str, first['loc']))}={first['input']}. {first['msg']}.") from None


def read_settings_file(path: str | Path) -> dict[str, Any]:
    try:
        stored = json.loads(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read the settings file {path}: {error}") from None
    if not (isinstance(stored, dict) and isinstance(stored.get("settings"), dict)):
        raise UsageError(f'{path} must hold JSON of the form {{"settings": {{"key": value, "METHOD.key": value}}}}.')
    if stored.get("format", SETTINGS_FORMAT) != SETTINGS_FORMAT:
        raise UsageError(f"{path} has format {stored['format']}; this seabench reads format {SETTINGS_FORMAT}.")
    return stored["settings"]


def open_settings(algorithm: type[Algorithm]) -> list[str]:
    return [key for key in algorithm.Settings.model_fields if key not in algorithm.fixed]


def check_keys(keys: Iterable[str], algorithms: Sequence[type[Algorithm]], shared: Iterable[type[BaseModel]]) -> None:
    known = {key for model in shared for key in model.model_fields}
    known |= {key for algorithm in algorithms for key in open_settings(algorithm)}
    for qualified in keys:
        owner, _, key = qualified.rpartition(".")
        valid = open_settings(ALGORITHMS[owner]) if owner else sorted(known)
        if key not in valid:
            raise UsageError(f"Unknown setting {qualified!r}. Choose from: {', '.join(valid) or '(it has none)'}.")


@functools.cache
def _tuned() -> dict[str, dict[str, Any]]:
    return json.loads(resources.files("seabench.planning").joinpath("defaults.json").read_bytes())


def _addressed(algorithm: type[Algorithm], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values meant for this method: plain keys, then its parent's `NAME.key`, then its own."""
    named = [
        (ALGORITHMS[owner].name if owner else "", key, value)
        for text, value in values.items()
        for owner, _, key in [text.rpartition(".")]
    ]
    return {
        key: value
        for wanted in ("", algorithm.variant_of, algorithm.name)
        for owner, key, value in named
        if owner == wanted and key not in algorithm.fixed
    }


def method_settings(algorithm: type[Algorithm], dataset: str, task: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
    values = task_defaults(algorithm.Settings, task) | _addressed(algorithm, _tuned().get(dataset, {}))
    return validated(algorithm.Settings, values | _addressed(algorithm, chosen)).model_dump(mode="json")
