"""What a small form of Auto predicts for a run's target. The rule `committee` scores a model against that."""

import numpy as np
import torch

from seabench.algorithms import Problem
from seabench.algorithms.auto import quick_outputs
from seabench.algorithms.core.shallow import Labelled, sample_size
from seabench.datasets.domain import Dataset
from seabench.datasets.windows import Windows
from seabench.storage.run import Run, digest
from seabench.training.fitting import training_windows
from seabench.training.labels import Labels
from seabench.training.machine import repeatable

MOST_WINDOWS = 1000
KEPT = 1000
_opinions: dict[str, np.ndarray] = {}
"""All the methods, seeds and trials of a scenario share one."""


def _most(dataset: Dataset) -> int:
    return min(MOST_WINDOWS, sample_size(Problem(len(dataset.sensors), dataset.length, None, 0, 0)))


def asked_about(run: Run, dataset: Dataset) -> Windows:
    """A fixed sample of the target's training windows."""
    return training_windows(run, dataset, (run.target,)).sample(_most(dataset))


def _opinion(run: Run, dataset: Dataset) -> np.ndarray:
    if dataset.from_user:  # as under `adapt`, so that a scaling that misleads the methods does not mislead their judge
        dataset = dataset.for_scenario(run.scenario, "source")
    source = training_windows(run, dataset, run.sources).labelled().sample(_most(dataset))
    labels = Labels.of(source.labels, dataset.task, clip=dataset.remaining_life)
    sample = Labelled(torch.from_numpy(source.values()), labels.encode(source.labels))
    with repeatable(), torch.no_grad():
        torch.default_generator.manual_seed(0)
        return labels.decode(quick_outputs(sample, torch.from_numpy(asked_about(run, dataset).values())).numpy())


def second_opinion(run: Run, dataset: Dataset) -> np.ndarray:
    """The predictions for the windows `asked_about`. `dataset` is as `Dataset.for_scenario` gives it."""
    key = digest([run.domains, run.scenario, run.data_settings, dataset.classes])
    if key not in _opinions:
        if len(_opinions) >= KEPT:
            _opinions.clear()
        _opinions[key] = _opinion(run, dataset)
    return _opinions[key]
