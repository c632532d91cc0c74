"""`summary.json`: what `adapt` found, in figures and in sentences. The console and the report show the same."""

from typing import Any

import numpy as np

from seabench import __version__
from seabench.adapting import expectation
from seabench.adapting.outcome import Outcome, auto_of
from seabench.datasets.user.cells import listed
from seabench.storage.text import counted
from seabench.training.familiar import levels_and_spreads

FORMAT = 1
SHIFTED_LEVEL, SHIFTED_SPREAD = 1.0, 2.0
"""A sensor has shifted if its mean moved by so many of the source's deviations, or its deviation by this factor."""
FAR_LEVEL, FAR_SPREAD = 5.0, 5.0
RARE = 0.25
"""A class seems to be missing if it has less than this part of its share in the source."""


def _sensors(outcome: Outcome) -> list[dict[str, Any]]:
    """How each sensor in use differs from the source, the most shifted first."""
    model, committee = outcome.model, auto_of(outcome.model).head.committee
    mean = (committee.shares @ committee.levels).numpy()
    deviation = np.sqrt(np.maximum((committee.shares @ committee.squares).numpy() - mean**2, 1e-12))
    levels, spreads = levels_and_spreads(outcome.target.predicted)
    moved = (levels.mean(0) - mean) / deviation
    ratio = np.sqrt(levels.var(0) + (spreads**2).mean(0)) / deviation
    size = np.maximum(np.abs(moved) / SHIFTED_LEVEL, np.abs(np.log(ratio + 1e-9)) / np.log(SHIFTED_SPREAD))
    left_out = model.scalers[outcome.target.name].left_out
    return [
        {
            "name": model.sensors[index],
            "level": round(float(moved[index]), 2),
            "spread": float(f"{ratio[index]:.3g}"),
            "shifted": bool(size[index] >= 1),
        }
        for index in np.argsort(-size, kind="stable")
        if not left_out[index]
    ]


def _shares(outcome: Outcome) -> dict[str, dict[str, float]]:
    """Each class's percentage in the source, and among the predictions."""
    source = auto_of(outcome.model).head.committee.shares.tolist()
    predicted = outcome.predictions["prediction"].value_counts(normalize=True)
    return {
        name: {"source": round(100 * share, 1), "target": round(100 * float(predicted.get(name, 0)), 1)}
        for name, share in zip(outcome.model.class_names, source + [0] * len(outcome.model.class_names))
    }


def _verdict(outcome: Outcome) -> str:
    if not (expected := outcome.expected):
        return f"There is no telling how good these predictions are: {expectation.described(outcome.findings.basis)}."
    return f"Expect {expected}" + (" on windows without a label." if len(outcome.target.labels) else ".")


def _cautions(outcome: Outcome, facts: dict[str, Any]) -> list[str]:
    cautions = []
    far = [
        sensor["name"]
        for sensor in facts["sensors"]
        if abs(sensor["level"]) > FAR_LEVEL or not 1 / FAR_SPREAD < sensor["spread"] < FAR_SPREAD
    ]
    if far:
        cautions.append(f"These sensors read very differently from the source's: {listed(far, 10)}. Check their units.")
    if new := outcome.model.class_names[len(auto_of(outcome.model).head.committee.shares) :]:
        cautions.append(f"The source lacks these classes, which only the target's labels teach: {listed(new, 10)}.")
    if (unaided := facts["score_without_labels"]) is not None:
        score = f"accuracy was {unaided:.1f}%" if facts["shares"] else f"RMSE was {unaided:.3g}"
        cautions.append(f"The target's labels taught, so they cannot test this model. With them hidden, the {score}.")
    return cautions


def _next(outcome: Outcome, facts: dict[str, Any], to_label: str, restricted: bool) -> list[str]:
    steps = []
    if count := len(outcome.to_label):
        again = "add it to --labels" if facts["labels"] else "give it as --labels"
        steps.append(f"To do better, label the {counted(count, 'window')} in {to_label}, and {again}.")
    rare = [name for name, share in facts["shares"].items() if share["target"] < RARE * share["source"]]
    if rare and not restricted:
        steps.append(f"Seldom or never predicted: {listed(rare, 10)}. If they cannot occur, use --classes.")
    return [*steps, "To use model.safetensors, see `seabench predict` and `seabench export`."]


def summarise(
    outcome: Outcome, notes: list[str], to_label: str, unaided: float | None, *, restricted: bool
) -> dict[str, Any]:
    """The content of `summary.json`.

    Args:
        outcome: of fitting to the target.
        notes: what the reader understood.
        to_label: that file's name.
        unaided: the score before the target's labels taught, if there is one.
        restricted: whether `--classes` was given.
    """
    model, expected = outcome.model, outcome.expected
    facts = {
        "format": FORMAT,
        "seabench": __version__,
        "task": "classification" if model.labels.classes else "regression",
        "sources": list(model.run.sources),
        "target": outcome.target.name,
        "windows": len(outcome.predictions),
        "labels": len(outcome.target.labels),
        "expected": expected._asdict() if expected else None,
        "score_without_labels": unaided and float(f"{unaided:.4g}"),
        "verdict": _verdict(outcome),
        "own_scaling": round(1 - outcome.findings.as_given, 2),
        "shares": _shares(outcome),
        "sensors": _sensors(outcome),
        "notes": notes,
    }
    return facts | {"cautions": _cautions(outcome, facts), "next": _next(outcome, facts, to_label, restricted)}
