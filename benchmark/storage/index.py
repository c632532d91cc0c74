"""`runs.csv`: one row per run."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from seabench.datasets.metrics import METRICS
from seabench.storage.record import Finished, Record
from seabench.storage.text import csv_text, pairs
from seabench.studies.selection import RULES

_FIRST = ("dataset", "algorithm", "source", "target", "seed", "steps", "status")


def row(record: Record) -> dict[str, Any]:
    run, context = record.run, record.context
    finished = record.outcome if isinstance(record.outcome, Finished) else None
    return {
        "dataset": run.dataset,
        "algorithm": run.algorithm,
        "source": run.source,
        "target": run.target,
        "seed": run.seed,
        "steps": run.steps,
        "status": record.status,
        **dict.fromkeys(METRICS[context.task]),
        **record.metrics,
        "train_seconds": finished.train_seconds if finished else None,
        **record.risks,
        "profile": context.profile,
        "split": run.split,
        "backbone": run.backbone,
        "changed": pairs(context.changed),
        "settings": pairs(run.shared_settings | run.method_settings),
        "device": finished.device if finished else "",
        "caveat": context.caveat,
        "error": record.error,
        "model": finished.model if finished else "",
        "predictions": finished.predictions if finished else "",
        "id": record.id,
        "tuned_with_target_labels": record.oracle,
        "shipped": record.shipped,
        **record.best_epoch,
        **(_support(finished) if finished and finished.scored_windows else {}),
    }


def _support(outcome: Finished) -> dict[str, Any]:
    """What stands behind the metrics."""
    support: dict[str, Any] = {"scored_windows": outcome.scored_windows}
    for metric, (low, high) in outcome.intervals.items():
        support |= {f"{metric}_low": low, f"{metric}_high": high}
    if outcome.unscored_classes:
        support["unscored_classes"] = "; ".join(outcome.unscored_classes)
    return support


def columns(rows: Sequence[dict[str, Any]]) -> list[str]:
    """All the rows' keys, with the metrics and risks together after `status`."""
    names = list(dict.fromkeys(name for each in rows for name in each))
    figures = [*(name for task in METRICS.values() for name in task), "train_seconds", *RULES, "effective-size"]
    return list(dict.fromkeys([*(name for name in (*_FIRST, *figures) if name in names), *names]))


def as_csv(records: Iterable[Record]) -> str:
    rows = [row(record) for record in records]
    names = columns(rows)
    return csv_text([names, *([each.get(name) for name in names] for each in rows)])


def is_index(path: Path) -> bool:
    """Whether this file is a `runs.csv` of seabench's, even if a spreadsheet has saved it since."""
    with path.open("rb") as file:
        header = file.readline(10_000)
    return not header or all(name.encode() in header for name in _FIRST)
