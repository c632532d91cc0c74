"""The manual's tables of runs that were scored on validation data."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean

from tabulate import tabulate

from seabench.algorithms import ALGORITHMS
from seabench.planning.settings import method_settings, tuned_layer
from seabench.storage.record import Record
from seabench.storage.store import Store
from seabench.storage.text import pairs

FOLDER = Path(__file__).parent / "validation"
LATE_EPOCHS = 5
SEARCHED_SCENARIOS = {("1", "3"), ("3", "4")}
START_OF_THE_SEARCH = {
    "normalise": "minmax01",
    "stride": 3,
    "patch": 10,
    "hidden": 16,
    "features": 32,
    "dropout": 0.0,
    "lambda_exo": 0.01,
    "lambda_sca": 0.01,
    "lambda_sfa": 0.01,
}


def _markdown(rows: list[dict[str, object]]) -> str:
    return tabulate(rows, "keys", "github", floatfmt=".1f") + "\n"


def _place(record: Record) -> tuple[str, str]:
    return record.run.source, record.run.target


def what_the_paper_leaves_open() -> str:
    """A row for each method and its changes from the start of the search."""
    by_row = defaultdict(list)
    for record in Store(FOLDER / "paper-protocol").records().values():
        if _place(record) in SEARCHED_SCENARIOS:
            settings = START_OF_THE_SEARCH | record.run.shared_settings | record.run.settings
            changes = {key: settings[key] for key, start in START_OF_THE_SEARCH.items() if settings[key] != start}
            by_row[record.run.algorithm, pairs(changes)].append(record)
    rows: list[dict[str, object]] = []
    for (method, changed), records in sorted(by_row.items()):
        curves = [record.by_epoch["rmse"] for record in records if record.by_epoch]
        rows.append(
            {
                "Method": method,
                "Changes": changed or "none",
                "Last epoch": fmean(record.metrics["rmse"] for record in records),
                "Last five": fmean(fmean(curve[-LATE_EPOCHS:]) for curve in curves) if curves else None,
                "Best (oracle)": fmean(map(min, curves)) if curves else None,
            }
        )
    return _markdown(rows)


def _has_todays_defaults(record: Record) -> bool:
    run, context = record.run, record.context
    defaults = method_settings(ALGORITHMS[run.algorithm], context.task, [tuned_layer(run.dataset, context.profile)])
    return run.settings == defaults.values


def _furthest_behind(records: list[Record]) -> dict[str, object]:
    """Each method is set beside Source in the scenarios that it has."""
    metric, sign = ("rmse", 1) if records[0].context.task == "regression" else ("macro_f1", -1)
    figures: dict[str, dict[tuple[str, str], float]] = defaultdict(dict)
    for record in records:
        figures[record.run.algorithm][_place(record)] = record.metrics[metric]
    source = figures.pop("Source")
    means = {name: (fmean(own.values()), fmean(source[place] for place in own)) for name, own in figures.items()}
    worst = max(means, key=lambda name: sign * (means[name][0] - means[name][1]))
    return {
        "Metric": "RMSE" if metric == "rmse" else "macro-F1",
        "Methods": len(means),
        "The worst": worst,
        "Its figure": means[worst][0],
        "Source's": means[worst][1],
    }


def against_source() -> str:
    """A row for each profile, data set and backbone, from the methods at their defaults."""
    by_row = defaultdict(list)
    for record in Store(FOLDER / "against-source").records().values():
        if _has_todays_defaults(record):
            by_row[record.run.dataset, record.context.profile, record.run.backbone].append(record)
    return _markdown(
        [
            {"Data": dataset, "Profile": profile, "Backbone": backbone, **_furthest_behind(records)}
            for (dataset, profile, backbone), records in sorted(by_row.items())
        ]
    )
