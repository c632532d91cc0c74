"""The metrics after each epoch. They are only written down: nothing that trains or stops can read them."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from seabench.datasets.domain import Dataset
from seabench.datasets.metrics import measure
from seabench.storage.run import Run
from seabench.training.evaluation import NotFinite, predictions, scored_windows
from seabench.training.model import Model


class EpochScores:
    def __init__(self, served: Sequence[Sequence[Run]], dataset: Dataset) -> None:
        """`served` holds, for each model that trains, the runs on whose targets it is tested."""
        self._served, self._task = served, dataset.task
        self._tests = {
            run.scenario: scored_windows(run, dataset.for_scenario(run.scenario))
            for runs in served
            for run in runs
            if run.scored_every
        }
        self._curves: dict[str, dict[str, list[float]]] = defaultdict(dict)

    def record(self, models: Sequence[Model]) -> None:
        """Score the models as they stand."""
        for model, runs in zip(models, self._served, strict=True):
            for run in runs:
                if len(test := self._tests[run.scenario]):
                    with suppress(NotFinite):  # the trainer reports that
                        self._append(run, measure(self._task, test.labels, predictions(model, test)))

    def _append(self, run: Run, metrics: dict[str, float]) -> None:
        for name, value in metrics.items():
            self._curves[run.id].setdefault(name, []).append(float(f"{value:.6g}"))

    def of(self, run: Run) -> dict[str, list[float]]:
        """Each metric's values so far."""
        return self._curves[run.id]
