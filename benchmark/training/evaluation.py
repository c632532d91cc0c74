"""What is measured on a trained model."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch

from seabench.algorithms.core.sensor_alignment import sensor_distances
from seabench.datasets.domain import Dataset
from seabench.datasets.metrics import measure
from seabench.datasets.windows import Windows, pool
from seabench.storage.run import Run
from seabench.studies import selection
from seabench.training.fitting import parts_of, training_windows
from seabench.training.model import Model
from seabench.training.second_opinion import asked_about, second_opinion

DOMAIN_CLASSIFIER_WINDOWS = 1000
VALIDATION_WINDOWS = 10_000
DISCREPANCY_WINDOWS = 128


class NotFinite(Exception):
    """A model's predictions are NaN or infinite."""


@dataclass(frozen=True)
class Scores:
    """`Finished` and `Detail` explain the fields."""

    metrics: dict[str, float]
    risks: dict[str, float]
    scored_windows: int = 0
    true: list[float] = field(default_factory=list)
    predicted: list[float] = field(default_factory=list)
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    unscored_classes: tuple[str, ...] = ()


def predictions(model: Model, windows: Windows) -> np.ndarray:
    outputs = model.apply(model.algorithm, windows)
    if not np.isfinite(outputs).all():
        raise NotFinite(f"diverged at step {model.run.steps}: the predictions are not finite")
    return model.labels.decode(outputs)


def sensor_discrepancy(model: Model, dataset: Dataset) -> list[float]:
    """Each sensor's relative covariance distance between the domains' training windows, averaged over patches."""
    run, encoder = model.run, model.algorithm.encoder
    sides = [training_windows(run, dataset, names) for names in (run.sources, (run.target,))]
    count = min(DISCREPANCY_WINDOWS, *map(len, sides))
    if count < 2:
        return []
    features = [
        model.apply(lambda x: encoder(x, {"sensors"}).sensors.transpose(0, 1), side.sample(count)) for side in sides
    ]
    distances = sensor_distances(torch.from_numpy(np.concatenate(features)).transpose(0, 1), "relative")
    return distances.mean(0).diagonal().double().nan_to_num().round(decimals=4).tolist()


def _label_free_risks(model: Model, dataset: Dataset) -> dict[str, float]:
    run = model.run
    differences = selection.errors(
        dataset.task, second_opinion(run, dataset), predictions(model, asked_about(run, dataset))
    )
    risks = {"committee": float(differences.mean())}
    held = pool([dataset.domains[name].validation for name in run.sources]).labelled().sample(VALIDATION_WINDOWS)
    if not len(held):
        return risks
    seen = [
        training_windows(run, dataset, names).sample(DOMAIN_CLASSIFIER_WINDOWS)
        for names in (run.sources, (run.target,))
    ]
    losses = selection.errors(dataset.task, held.labels, predictions(model, held))
    source, target, validation = (model.apply(model.algorithm.embed, windows) for windows in (*seen, held))
    return risks | selection.label_free(losses, selection.importance(source, target, validation))


def scored_windows(run: Run, dataset: Dataset) -> Windows:
    """The labelled windows of the run's split of the target."""
    target = parts_of(run, dataset, run.target)
    return (target.test if run.split == "test" else target.validation.sample(VALIDATION_WINDOWS)).labelled()


def evaluate(model: Model, dataset: Dataset) -> Scores:
    """Score a model on its run's split of the target. `dataset` is as `Dataset.for_scenario` gives it."""
    run = model.run
    risks = _label_free_risks(model, dataset) if run.holdout and not model.algorithm.trains_on_target else {}
    scored = scored_windows(run, dataset)
    if not len(scored):
        return Scores({}, risks)
    predicted = predictions(model, scored)
    metrics = measure(dataset.task, scored.labels, predicted)
    if run.split == "validation":
        risks |= selection.with_labels(dataset.task, scored.labels, predicted, run.seed)
        return Scores(metrics, risks, len(scored))
    scores = Scores(metrics, risks, len(scored), scored.labels.tolist(), predicted.tolist())
    return _for_users_data(scores, model, dataset, scored, predicted) if dataset.from_user else scores


def _for_users_data(scores: Scores, model: Model, dataset: Dataset, scored: Windows, predicted: np.ndarray) -> Scores:
    """A user's labels may be few, or miss a class, so the scores say what they are worth."""
    from seabench.datasets.intervals import intervals  # imports SciPy

    coverage = dataset.class_coverage(model.run.scenario, scored)
    metrics = {name: value for name, value in scores.metrics.items() if name != "macro_f1" or coverage.is_enough}
    bounds = {name: bound for name, bound in intervals(dataset.task, scored, predicted).items() if name in metrics}
    return replace(scores, metrics=metrics, intervals=bounds, unscored_classes=coverage.unscored)
