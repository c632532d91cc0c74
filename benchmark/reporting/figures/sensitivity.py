"""A sweep's figure: each metric against the varied setting."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seabench.datasets.metrics import METRICS
from seabench.reporting.blocks import blocks
from seabench.reporting.figures.canvas import panels, small_print, styled
from seabench.reporting.rows import footnotes, scenario
from seabench.reporting.wording import TITLES, Pair, arrow
from seabench.storage.record import Record
from seabench.storage.sweeps import Sweep

PAPER_FIGURES = {
    "regression": {"lambda_sca": 4, "lambda_sfa": 5, "heads": 7, "patch": 9},
    "classification": {"lambda_sca": 6, "lambda_sfa": 6, "heads": 8, "patch": 10},
}
LARGEST_LEGEND = 20


def _stored(study: Sweep, records: Mapping[str, Record]) -> list[list[Record]]:
    """For each of the study's values."""
    return [[records[key] for key in cell.runs if key in records] for cell in study.cells]


def _lines(cells: Sequence[Sequence[Record]], metric: str) -> dict[Pair, list[float]]:
    """Each scenario's mean at each value. It is NaN where a run is missing or has failed."""
    scores: dict[Pair, list[list[float]]] = defaultdict(lambda: [[] for _ in cells])
    for index, records in enumerate(cells):
        for record in records:
            scores[scenario(record)][index].append(record.metrics.get(metric, np.nan))
    seeds = max(len(point) for line in scores.values() for point in line)
    return {
        pair: [float(np.mean(point)) if len(point) == seeds else np.nan for point in line]
        for pair, line in scores.items()
    }


def _panel(axes: Axes, study: Sweep, lines: Mapping[Pair, list[float]], metric: str) -> None:
    colours = mpl.colormaps["tab20"]
    for index, (pair, line) in enumerate(lines.items()):
        label = arrow(pair) if len(lines) <= LARGEST_LEGEND else None
        axes.plot(line, ".-", linewidth=0.9, color=colours((2 * index + index // 10) % 20), label=label)
    mean = np.mean(list(lines.values()), axis=0)
    axes.plot(mean, "o-", color="black", linewidth=2, label="mean")
    axes.set_xticks(range(len(study.cells)), [cell.value for cell in study.cells])
    axes.set(xlabel=study.setting, ylabel=TITLES[metric])
    if np.isnan(mean).any():
        axes.set_title("gaps: runs that are missing or failed")


def _figure(studies: Sequence[Sweep], records: Mapping[str, Record], wanted: Sequence[str]) -> Figure:
    """A row of panels per study. Where none of its metrics is `wanted`, it shows them all."""
    metrics = [metric for metric in wanted if metric in METRICS[studies[0].task]] or list(METRICS[studies[0].task])
    figure, made = panels([""] * len(studies) * len(metrics), across=len(metrics), width=2.8, height=2, gap=0.7)
    notes = []
    for index, study in enumerate(studies):
        cells, row = _stored(study, records), made[index * len(metrics) :]
        for axes, metric in zip(row, metrics):
            _panel(axes, study, _lines(cells, metric), metric)
        row[len(metrics) - 1].legend(loc="upper left", bbox_to_anchor=(1, 1), handlelength=1, labelspacing=0.2)
        block = blocks(record for cell in cells for record in cell)[0]
        marks = "".join(dict.fromkeys(mark for each in block.rows for mark in each.marks))
        notes += [f"{study.algorithm}{marks} by {study.setting} on {block.protocol}.", *footnotes(block.rows)]
    small_print(figure, dict.fromkeys(notes))
    return figure


@styled
def sensitivity(studies: Sequence[Sweep], records: Mapping[str, Record], metrics: Sequence[str]) -> dict[str, Figure]:
    """By file name. SEA++'s studies take the paper's figure numbers, and come first."""
    groups = defaultdict(list)
    for study in (study for study in studies if any(_stored(study, records))):
        number = PAPER_FIGURES[study.task].get(study.setting) if study.algorithm == "SEA++" else None
        groups[number or math.inf, f"figure{number}" if number else study.name].append(study)
    return {name: _figure(members, records, metrics) for (_, name), members in sorted(groups.items())}
