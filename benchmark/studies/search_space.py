"""Where tuning searches: a method's declared ranges, and what the user adds with `--search`."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from pydantic import BaseModel

from seabench.algorithms import Algorithm
from seabench.algorithms.core.settings import search_ranges, task_defaults
from seabench.errors import UsageError
from seabench.planning.plan import Plan
from seabench.planning.settings import PER_METHOD, method_training, open_settings, shared_settings, validated
from seabench.training.settings import TrainingSettings

Searched = Mapping[str, Sequence[Any] | None]
"""For each key, its lowest and highest value or its choices. None stands for the usual ones."""
RATE_SPAN = 10
"""By default, the learning rate is searched from a tenth to ten times the profile's."""
WEIGHT_DECAYS = (1e-6, 1e-2)


class Dimension(NamedTuple):
    values: BaseDistribution
    first: Any
    """The first trial's value: the default, or the nearest to it."""

    def at(self, place: float) -> Any:
        """The value that lies `place` of the way up the range, on a logarithmic scale. A choice stays the first."""
        if not isinstance(self.values, FloatDistribution | IntDistribution):
            return self.first
        value = self.values.low * (self.values.high / self.values.low) ** place
        return round(value) if isinstance(self.values, IntDistribution) else value


def _range(model: type[BaseModel], key: str, low: float, high: float) -> BaseDistribution:
    if model.model_fields[key].annotation is int:
        return IntDistribution(int(low), int(high), log=True)
    return FloatDistribution(low, high, log=True)


def _dimension(model: type[BaseModel], key: str, given: Sequence[Any], default: Any) -> Dimension:
    kind = model.model_fields[key].annotation
    values = [getattr(validated(model, {key: value}), key) for value in given]
    if kind not in (int, float):
        return Dimension(CategoricalDistribution(values), default if default in values else values[0])
    if len(values) != 2 or not 0 < values[0] < values[1]:
        raise UsageError(f"--search {key} takes its lowest and its highest value, both above 0, as in {key}=0.001,0.1.")
    low, high = values
    return Dimension(_range(model, key, low, high), min(max(default, low), high))


def _choices(model: type[BaseModel], key: str) -> Sequence[Any]:
    kind = model.model_fields[key].annotation
    return (False, True) if kind is bool else get_args(kind)


def _open_keys(algorithm: type[Algorithm]) -> list[str]:
    return [*open_settings(algorithm), *(PER_METHOD if algorithm.has_network else ())]


def check_searched(also: Searched, plan: Plan) -> None:
    valid = dict.fromkeys(key for algorithm in plan.algorithms for key in _open_keys(algorithm))
    if unknown := [key for key in also if key not in valid]:
        raise UsageError(f"--search cannot tune {unknown[0]!r}. Choose from: {', '.join(valid)}.")


def search_space(algorithm: type[Algorithm], plan: Plan, also: Searched) -> dict[str, Dimension]:
    """A key that the user has set stays out, unless `also` names it."""
    task, space = plan.dataset.task, {}
    training = shared_settings(TrainingSettings, plan.layers).model_dump() | method_training(algorithm, plan.layers)
    defaults = training | task_defaults(algorithm.Settings, task)
    declared = search_ranges(algorithm.Settings, task)
    rate = training["learning_rate"]
    usual = {"learning_rate": (rate / RATE_SPAN, rate * RATE_SPAN), "weight_decay": WEIGHT_DECAYS} | declared
    pinned = {key for layer in plan.chosen for key in layer.for_method(algorithm)}
    for key in _open_keys(algorithm):
        model = algorithm.Settings if key in algorithm.Settings.model_fields else TrainingSettings
        if key in also:
            space[key] = _dimension(model, key, also[key] or usual.get(key) or _choices(model, key), defaults[key])
        elif key in declared and key not in pinned:
            space[key] = Dimension(_range(model, key, *declared[key]), defaults[key])
    return space
