"""Any method as a scikit-learn estimator."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from seabench.datasets.disk import replacing
from seabench.datasets.domain import CutDataSettings
from seabench.datasets.user.ready_cut import from_arrays
from seabench.errors import UsageError
from seabench.execution import scheduling
from seabench.planning.plan import make_plan
from seabench.planning.request import Execution, Request
from seabench.planning.settings import validated
from seabench.training import fitting
from seabench.training.machine import check_device


class Adapter(BaseEstimator):
    """Learns from labelled source windows and unlabelled target windows, and predicts on the target.

    Windows are raw values of shape (windows, sensors, length); each domain is scaled by its own statistics.
    `settings` are those of `--set`. Without `task`, it follows from the labels as it does for a table.
    """

    def __init__(
        self,
        algorithm: str = "SEA++",
        *,
        backbone: str = "gnn-lstm",
        task: str | None = None,
        steps: int = 1500,
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
        device: str = "cpu",
    ) -> None:
        self.algorithm, self.backbone, self.task, self.steps = algorithm, backbone, task, steps
        self.seed, self.settings, self.device = seed, settings, device

    def fit(self, X_source: Any, y_source: Any, X_target: Any) -> Self:
        check_device(self.device)
        if self.seed < 0:
            raise UsageError(f"The seed cannot be negative, and is {self.seed}.")
        settings, labels = self.settings or {}, np.asarray(y_source)
        normalise = validated(CutDataSettings, settings).normalise
        dataset = from_arrays(np.asarray(X_source), labels, np.asarray(X_target), self.task, normalise)
        request = Request(
            [self.algorithm], seeds=1, profile="quick", steps=self.steps, backbone=self.backbone, settings=settings
        )
        runs = make_plan(request, dataset).runs()
        if len(runs) != 1:
            raise UsageError(f"An Adapter takes one method, and {self.algorithm!r} names {len(runs)}.")
        [job] = scheduling.jobs(runs, dataset, Execution(device=self.device, stack=1))
        [(model, log)] = fitting.train([replace(runs[0], seed=int(self.seed))], dataset, self.device, job.compiled)
        if log.error:
            raise FloatingPointError(f"{self.algorithm} {log.error}")
        self.model_, self.task_, self.curves_ = model, dataset.task, dict(log.curves)
        if dataset.task == "classification":
            # The caller's own label objects, in the order of the model's class names.
            source = dataset.domains["source"].train.labelled()
            self.classes_ = labels.ravel()[source.groups[np.unique(source.labels, return_index=True)[1]]]
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        predicted = self.model_.predict(np.asarray(X))
        if self.task_ == "regression":
            return predicted
        return self.classes_[pd.Index(self.model_.class_names).get_indexer(predicted)]

    def score(self, X: Any, y: Any) -> float:
        """Accuracy from 0 to 1, or R², as in scikit-learn."""
        from sklearn.metrics import accuracy_score, r2_score

        predicted = self.predict(X)
        return float((r2_score if self.task_ == "regression" else accuracy_score)(y, predicted))

    def save(self, path: str | Path) -> None:
        """Write a file for `load_model` and `seabench predict`."""
        check_is_fitted(self)
        with replacing(Path(path)) as file:
            file.write(self.model_.to_bytes())
