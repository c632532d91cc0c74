"""One problem's rows of results. The truth stays here: `adapt` and `run` see only the user's file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from seabench import api
from seabench.adapting import outcome
from seabench.adapting.command import Adaptation, adapt
from seabench.adapting.measure.files import UsersFile
from seabench.adapting.measure.problems import Problem
from seabench.adapting.newcomer import read_newcomer
from seabench.algorithms.core.committee.adapted import Parts
from seabench.datasets.user.columns import Columns
from seabench.studies.selection import LABEL_FREE
from seabench.training.model import load_model

METHODS = ("Source", "Boosting", "SEA++", "SEA-T")
"""They stand beside Auto, and are the pool from which the rules pick."""
STEPS = 500
Row = dict[str, Any]


def score(predictions: pd.DataFrame, file: UsersFile) -> float:
    """The accuracy in percent, or the RMSE."""
    truth, predicted = file.labels_at(predictions), predictions["prediction"].to_numpy()
    if truth.dtype.kind == "f":
        return float(np.sqrt(np.mean((predicted.astype(float) - truth) ** 2)))
    return 100 * float(np.mean(predicted == truth))


def _honesty(predictions: pd.DataFrame, file: UsersFile) -> Row:
    """How well the confidence or the intervals hold, in percent."""
    if "confidence" not in predictions:
        truth = file.labels_at(predictions)
        return {"inside": 100 * ((predictions["low"] <= truth) & (truth <= predictions["high"])).mean()}
    surest = predictions.nlargest(max(1, len(predictions) // 2), "confidence")
    return {"confidence": 100 * predictions["confidence"].mean(), "surest_half": score(surest, file)}


def _row(variant: str, found: Adaptation, file: UsersFile, taught: pd.DataFrame | None = None) -> Row:
    """The windows that `taught` are not scored."""
    predictions, expected = found.predictions, found.summary["expected"] or {}
    if taught is not None:
        predictions = predictions[predictions.merge(taught, how="left")["label"].isna().to_numpy()]
    bounds = {name: expected.get(name) for name in ("low", "high")}
    return {"variant": variant, "score": score(predictions, file), **bounds, **_honesty(predictions, file)}


def _ablations(saved: Path, file: UsersFile) -> Iterator[Row]:
    """Each part is switched off in the trained model, which is then fitted to the target again."""
    model, target, _ = read_newcomer(outcome.without_target(load_model(saved)), file.path, None, Columns())
    auto, classes = outcome.auto_of(model), outcome.source_classes(model)
    committee = auto.head.committee
    weights = committee.weights
    for part in [*committee.members, "rescale", *(["smooth", "balance"] if classes else [])]:
        committee.weigh(weights * torch.tensor([name != part for name in committee.members]))
        auto.settings = Parts().model_copy(update={} if part in committee.members else {part: False})
        yield {"variant": f"no {part}", "score": score(outcome.fit(model, target, classes).predictions, file)}


def adapt_rows(problem: Problem, file: UsersFile, work: Path) -> Iterator[Row]:
    """`adapt` as it is; with the labels that it asks for; told the classes; and without each of its parts."""
    options: dict[str, Any] = {"quiet": True, "workers": 1, **file.options}
    found, saved = adapt(file.path, work / "adapt", **options), work / "adapt" / "model.safetensors"
    yield _row("adapt", found, file)

    filled = found.to_label.assign(label=file.labels_at(found.to_label))
    filled.to_csv(work / "filled.csv", index=False)
    found = adapt(file.path, work / "labels", model=saved, labels=work / "filled.csv", **options)
    yield _row("labels", found, file, filled)
    if problem.kind == "fewer classes":
        present = file.truth["label"].unique().tolist()
        yield _row("classes", adapt(file.path, work / "classes", model=saved, classes=present, **options), file)
    yield from _ablations(saved, file)


def method_rows(problem: Problem, file: UsersFile, work: Path) -> Iterator[Row]:
    """Each method's score under `run`, and what each rule makes of it."""
    scenario = f"{'+'.join(problem.sources)}:{problem.target}"
    how: dict[str, Any] = {"out": work, "compile": "off", "workers": 1, "mlflow": False, "quiet": True}
    runs = api.run(METHODS, file.path, scenarios=scenario, profile="quick", seeds=1, steps=STEPS, **how, **file.options)
    for _, run in runs.iterrows():
        found = score(pd.read_csv(work / run["predictions"], dtype=str), file) if run["status"] == "ok" else np.nan
        yield {"variant": run["algorithm"], "score": found, **{rule: run.get(rule) for rule in LABEL_FREE}}
