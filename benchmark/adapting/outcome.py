"""Auto, trained on the source and fitted to a target, and all that `adapt` says of that target."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from seabench.adapting import expectation
from seabench.adapting.target import Target
from seabench.algorithms.auto import Auto
from seabench.algorithms.core.committee.adapted import Findings
from seabench.datasets.domain import Dataset
from seabench.datasets.scaling import Scaling
from seabench.datasets.user import cells
from seabench.datasets.windows import Windows
from seabench.errors import UsageError
from seabench.planning.plan import make_plan
from seabench.planning.request import Request
from seabench.training import fitting
from seabench.training.batches import CHUNK, chunks
from seabench.training.familiar import Familiar
from seabench.training.machine import repeatable
from seabench.training.model import Model

SCALING: Scaling = "source"
LABELS_PER_CLASS = 3
LABELS_ON_REGRESSION = 20


@dataclass(frozen=True)
class Outcome:
    model: Model
    target: Target
    findings: Findings
    predictions: pd.DataFrame
    """The positions, `prediction`, and `confidence` or `low` and `high`."""
    to_label: pd.DataFrame

    @property
    def expected(self) -> expectation.Expected | None:
        labels = self.model.labels
        return expectation.expected(self.findings, None if labels.classes else labels.high - labels.low)


def auto_of(model: Model) -> Auto:
    if not (isinstance(model.algorithm, Auto) and model.run.data_settings.get("normalise") == SCALING):
        raise UsageError(f"--model takes a model that `seabench adapt` wrote, not a run's {model.run.algorithm}.")
    return model.algorithm


def trained(dataset: Dataset, settings: Mapping[str, Any] | None = None) -> Model:
    """Auto, trained as in any run, and so without the target's labels. `dataset` has one scenario."""
    request = Request(["Auto"], seeds=1, profile="quick", settings={"normalise": SCALING, **(settings or {})})
    [run] = make_plan(request, dataset).runs()
    [(model, _)] = fitting.train([run], dataset)
    return replace(model, familiar=Familiar.of([dataset.domains[name].train for name in run.sources]))


def possible_classes(names: Sequence[str], known: Sequence[str], target: Target) -> list[str]:
    """The classes that can occur: those that `names` mean or else all the source's, `known`; and those of labels."""
    labelled = target.labels.unique().tolist() if known else []
    if names and not known:
        raise UsageError("--classes is for classification, and these labels are values. See --task.")
    allowed = [cells.one_of(name, list(dict.fromkeys([*known, *labelled])), "--classes") for name in names]
    if allowed and (excluded := [name for name in labelled if name not in allowed]):
        raise UsageError(f"The target has the label {excluded[0]!r}, which --classes leaves out.")
    if allowed and not set(allowed) & set(known):
        raise UsageError(f"--classes needs at least one class of the source: {cells.listed(known)}.")
    return list(dict.fromkeys([*(allowed or known), *labelled]))


def source_classes(model: Model) -> list[str]:
    """The model's classes, without those that an earlier target's labels brought."""
    return model.classes[: len(auto_of(model).head.committee.shares)].tolist()


def _moved(model: Model, gain: np.ndarray, shift: np.ndarray) -> Model:
    """The model, with the sources' scaled values and the familiar ones at `gain * value + shift`."""
    scalers = dict(model.scalers)
    for name in model.run.sources:
        limits = gain * scalers[name].spike_limits + np.abs(shift)
        moved = scalers[name].followed_by(gain, shift)
        scalers[name] = replace(moved, spike_limits=limits.tolist())
    return replace(model, scalers=scalers, familiar=model.familiar and model.familiar.moved(gain, shift))


def without_target(model: Model) -> Model:
    """A model that `fit` gave, with the sources back on their own scale."""
    return _moved(model, *(part.numpy() for part in auto_of(model).head.scalings.mean()))


def _in_parallel(function: Callable[[Tensor], Tensor], windows: Windows, workers: int) -> np.ndarray:
    def of_chunk(start: int) -> Tensor:
        with torch.no_grad():
            return function(next(chunks(windows[start : start + CHUNK], "cpu")))

    with repeatable(), ThreadPoolExecutor(workers) as pool:
        return torch.cat(list(pool.map(of_chunk, range(0, len(windows), CHUNK)))).numpy()


def fit(model: Model, target: Target, possible: Sequence[str] = (), workers: int = 1) -> Outcome:
    """Fit a trained Auto to a target, in place, and predict.

    Args:
        model: as `trained` or `without_target` gives it.
        target: its labels teach.
        possible: the classes that can occur, as `possible_classes` gives them.
        workers: the threads that predict.
    """
    auto, labels, mask = auto_of(model), torch.full((len(target.windows),), torch.nan), None
    if model.labels.classes:
        names = list(dict.fromkeys([*source_classes(model), *possible]))
        numbered = replace(model.labels, classes=[float(number) for number in range(len(names))])
        model, mask = replace(model, class_names=tuple(names), labels=numbered), torch.tensor(np.isin(names, possible))
        known = torch.tensor([names.index(name) for name in target.labels], dtype=labels.dtype)
    else:
        known = model.labels.encode(target.labels.to_numpy(float))
    labels[target.labels.index.tolist()] = known
    with repeatable():
        findings = auto.adapt(lambda: chunks(target.windows, "cpu"), labels, mask)
        wanted = auto.worth_labelling(LABELS_PER_CLASS * len(possible) or LABELS_ON_REGRESSION, labels)
    to_label = target.positions.iloc[wanted.numpy()].assign(label="").reset_index(drop=True)

    # Auto rescales whatever it is given as it does the target, so a source's rows must first look like the target's.
    gain, shift = (part.numpy() for part in auto.head.scalings.mean())
    model = _moved(model, 1 / gain, -shift / gain)
    familiar = Familiar.of([target.windows])
    model = replace(model, familiar=familiar.joined(model.familiar) if model.familiar else familiar)
    outputs = _in_parallel(auto.eval().with_certainty, target.predicted, workers)
    return Outcome(model, target, findings, model.table_with_certainty(outputs, target.positions.copy()), to_label)


def score_without_labels(model: Model, target: Target, possible: Sequence[str], workers: int) -> float | None:
    """For a target that is mostly labelled, the accuracy in percent or the RMSE when none of those labels teaches."""
    labels = target.labels[target.labels.index < len(target.positions)]
    if 2 * len(labels) < len(target.positions):
        return None
    hidden = replace(target, windows=target.predicted, labels=labels.iloc[:0])
    known = [name for name in possible if name in source_classes(model)]
    predicted = fit(model, hidden, known, workers).predictions["prediction"][labels.index]
    return float(100 * (predicted == labels).mean() if possible else ((predicted - labels) ** 2).mean() ** 0.5)
