"""Any method as a scikit-learn classifier or regressor."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.pipeline import Pipeline
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from seabench.api import sort_options
from seabench.datasets import arrays
from seabench.datasets.disk import replacing
from seabench.datasets.domain import UserDataSettings
from seabench.datasets.recognition import DomainRecogniser
from seabench.datasets.user.ready_cut import from_arrays
from seabench.errors import UsageError
from seabench.execution import scheduling
from seabench.planning.plan import make_plan
from seabench.planning.request import Execution
from seabench.planning.settings import validated
from seabench.training import fitting
from seabench.training.machine import check_device
from seabench.training.model import Model

DomainName = Literal["source", "target"]


def _refuse_an_untransformed_target() -> None:
    """A Pipeline transforms `X` alone unless it is told otherwise, and gives its last step no sign of that."""
    frame = inspect.currentframe()
    while frame:
        if frame.f_code.co_name == "fit" and isinstance(pipeline := frame.f_locals.get("self"), Pipeline):
            passes_target = any(name.endswith("X_target") for name in frame.f_locals.get("params", ()))
            transforms = any(step not in (None, "passthrough") for _, step in pipeline.steps[:-1])
            if passes_target and transforms and "X_target" not in (pipeline.transform_input or ()):
                raise UsageError(
                    "This Pipeline would transform the source but not X_target. Call "
                    "sklearn.set_config(enable_metadata_routing=True), make it with transform_input=['X_target'], "
                    "and fit it with X_target=..."
                )
        frame = frame.f_back


def _predicts_classes(adapter: Adapter) -> bool:
    """Until labels have shown otherwise, an Adapter without a `task` counts as a classifier."""
    return getattr(adapter, "task_", adapter.task) != "regression"


class Adapter(BaseEstimator):
    """Learns from labelled source windows and unlabelled target windows, and predicts on either domain.

    Args:
        algorithm: a method's name, or its `.py` file.
        backbone: the encoder's name.
        task: `classification` or `regression`. Without it, it follows from the labels as it does for a table.
        steps: of training.
        seed: of the initial weights and the batches.
        settings: as `--set` takes them.
        device: `cpu`, `cuda` or `cuda:N`.
    """

    __metadata_request__fit = {"X_target": True}  # noqa: RUF012  (scikit-learn's convention)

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        if _predicts_classes(self):
            return replace(tags, estimator_type="classifier", classifier_tags=ClassifierTags())
        return replace(tags, estimator_type="regressor", regressor_tags=RegressorTags())

    def fit(self, X_source: Any, y_source: Any, X_target: Any = None) -> Self:
        """Train on all the windows.

        Args:
            X_source: raw values of shape (windows, sensors, length), or (windows, length) for one sensor.
            y_source: one label per source window.
            X_target: the target's windows, in the same form. It is required.
        """
        if X_target is None:
            raise UsageError("fit needs X_target. In cross-validation, pass it as params={'X_target': ...}.")
        _refuse_an_untransformed_target()
        check_device(self.device)
        if not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise UsageError(f"The seed must be a whole number from 0, not {self.seed!r}.")
        source, target = arrays.numeric_windows(X_source, "X_source"), arrays.numeric_windows(X_target, "X_target")
        labels = np.asarray(y_source)
        settings = self.settings or {}
        dataset = from_arrays(source, labels, target, self.task, validated(UserDataSettings, settings).normalise)
        options = {"steps": self.steps, "backbone": self.backbone, "settings": settings}
        request, _ = sort_options({"algos": self.algorithm, "profile": "quick", **options})
        runs = replace(make_plan(request, dataset), seeds=[int(self.seed)]).runs()
        if len(runs) != 1:
            raise UsageError(f"An Adapter takes one method, and {self.algorithm!r} names {len(runs)}.")
        [job] = scheduling.jobs(runs, dataset, Execution(device=self.device, stack=1))
        [(model, log)] = fitting.train(runs, dataset, job.device, job.compiled)
        if log.error:
            raise FloatingPointError(f"{self.algorithm} {log.error}")

        self.model_: Model = model.with_familiar(dataset.for_scenario(model.run.scenario))
        self.task_: str = dataset.task
        self.curves_, self.n_features_in_ = dict(log.curves), source.shape[1]
        windows = arrays.checked(source, "X_source"), arrays.checked(target, "X_target")
        self.recogniser_: DomainRecogniser = DomainRecogniser(*windows)
        if dataset.task == "classification":
            # The caller's own label objects, first in the model's order and then sorted, as scikit-learn expects.
            known = dataset.domains["source"].train.labelled()
            examples = known.starts[np.unique(known.labels, return_index=True)[1]] // known.length
            self._labels: np.ndarray = labels.ravel()[examples]
            self.classes_ = np.sort(self._labels)
        return self

    def _model_for(self, windows: np.ndarray, domain: DomainName | None) -> Model:
        check_is_fitted(self)
        if domain not in (None, "source", "target"):
            raise UsageError(f"Unknown domain {domain!r}. Choose from: source, target.")
        if domain is None:
            domain = "source" if self.recogniser_.is_source(arrays.checked(windows, "X")) else "target"
        return replace(self.model_, scalers={domain: self.model_.scalers[domain]})

    def predict(self, X: Any, domain: DomainName | None = None) -> np.ndarray:
        """One label per window.

        Args:
            X: raw windows of one domain.
            domain: whose scaling they get. By default the target's, unless they are clearly the source's, as in
                cross-validation.
        """
        predicted = self._model_for(np.asarray(X), domain).predict(np.asarray(X))
        if self.task_ == "regression":
            return predicted
        return self._labels[pd.Index(self.model_.classes).get_indexer(predicted)]

    @available_if(_predicts_classes)
    def predict_proba(self, X: Any, domain: DomainName | None = None) -> np.ndarray:
        """As `predict`, but with one column of probabilities for each of `classes_`."""
        return self._model_for(np.asarray(X), domain).predict_proba(np.asarray(X))[:, np.argsort(self._labels)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy from 0 to 1, or R², as in scikit-learn."""
        predicted = self.predict(X)
        metric = r2_score if self.task_ == "regression" else accuracy_score
        return float(metric(y, predicted, sample_weight=sample_weight))

    def save(self, path: str | Path) -> None:
        """Write a file for `load_model`, `seabench predict` and `seabench export`."""
        check_is_fitted(self)
        with replacing(Path(path)) as file:
            file.write(self.model_.to_bytes())
