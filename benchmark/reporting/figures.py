"""The overview, the sensitivity figures, and the report's plots of single runs."""

import io
import math
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seabench.datasets.metrics import HIGHER_IS_BETTER, METRICS
from seabench.reporting.blocks import Block, blocks
from seabench.reporting.layouts import TITLES, arrow, number, printed
from seabench.reporting.rows import ORACLE, scenario
from seabench.storage.record import Detail, Record
from seabench.storage.sweeps import Sweep

PAPER_FIGURES = {
    "regression": {"lambda_sca": 4, "lambda_sfa": 5, "heads": 7, "patch": 9},
    "classification": {"lambda_sca": 6, "lambda_sfa": 6, "heads": 8, "patch": 10},
}
MOST_NAMES = 30
Details = Mapping[str, Detail]
"""Runs' details, by their rows' labels."""

styled = mpl.rc_context(
    {
        "text.parse_math": False,  # a `$` in a user's text is a dollar
        "font.size": 9,
        "axes.titlesize": 9,
        "figure.titlesize": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "legend.fontsize": 7,
    }
)


@styled
def to_bytes(figure: Figure, form: str = "png") -> bytes:
    content = io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of glyphs that the font lacks
        figure.savefig(content, format=form, dpi=110, metadata={"CreationDate": None} if form == "pdf" else None)
    return content.getvalue()


def _panels(
    count: int, title: str, across: int = 5, width: float = 2.6, height: float = 2.2
) -> tuple[Figure, list[Axes]]:
    across = min(across, count)
    down, inches = math.ceil(count / across), max(7, across * width)
    title = textwrap.fill(title, int(inches * 14))
    top, tall = 0.45 + 0.17 * title.count("\n") + 0.2, down * height
    figure = Figure((inches, tall + top))
    figure.suptitle(title, y=1 - 0.08 / (tall + top))
    # Fixed margins, as automatic layout takes longer than the drawing.
    figure.subplots_adjust(0.7 / inches, 0.55 / (tall + top), 1 - 0.15 / inches, tall / (tall + top), 0.3, 0.55)
    return figure, [figure.add_subplot(down, across, index + 1) for index in range(count)]


@styled
def overview(block: Block) -> Figure:
    """The methods with complete rows, best first."""
    metric = block.metrics[0]
    values = [(row, row.values(metric, block.scenarios)) for row in block.rows if not row.is_ablation]
    values = [(row, scores) for row, scores in values if not np.isnan(scores).any()]
    values.sort(key=lambda entry: entry[1].mean(), reverse=metric in HIGHER_IS_BETTER)
    figure = Figure((8, 1.5 + 0.24 * len(values[:MOST_NAMES])), layout="constrained")
    axes, names = figure.add_subplot(), []
    for place, (row, scores) in enumerate(values[:MOST_NAMES]):
        name = f"{row.label[:40]} (bound)" if row.is_bound else row.label[:40]
        names.append(f"{name}  {number(scores.mean())}")
        axes.plot(scores.mean(1), [place] * len(scores), "|", color="0.65", label="a scenario")
        axes.plot(scores.mean(), place, "o", color="C0", label="mean")
        if theirs := printed(block, row, metric):
            axes.plot(float(theirs[-1]), place, "D", color="C1", fillstyle="none", label="the paper's mean")
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    tuned = any(ORACLE in name for name in names)
    label = f"{TITLES[metric]}\n{ORACLE} settings chosen with labelled target data" if tuned else TITLES[metric]
    axes.set(xlabel=label, title=textwrap.fill(block.caption, 85))
    if marks := {line.get_label(): line for line in axes.lines}:
        axes.legend(handles=list(marks.values()), loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _sweep_panel(axes: Axes, study: Sweep, records: Mapping[str, Record], metric: str) -> None:
    cells = [[records.get(key) for key in cell.runs] for cell in study.cells]
    values: dict[tuple[str, str], list[list[float]]] = defaultdict(lambda: [[] for _ in cells])
    for index, runs in enumerate(cells):
        for run in filter(None, runs):
            values[scenario(run)][index].append(run.metrics.get(metric, np.nan))
    seeds = max(len(scores) for each in values.values() for scores in each)
    # A point with a missing or failed run is left out, and so is the mean there.
    lines = np.array(
        [[np.mean(scores) if len(scores) == seeds else np.nan for scores in each] for each in values.values()]
    )
    colours = mpl.colormaps["tab20"]
    for index, (pair, line) in enumerate(zip(values, lines)):
        axes.plot(line, ".-", linewidth=0.9, color=colours((2 * index + index // 10) % 20), label=arrow(pair)[:24])
    axes.plot(lines.mean(0), "o-", color="black", linewidth=2, label="mean")
    axes.set_xticks(range(len(cells)), [cell.value for cell in study.cells])
    axes.set(xlabel=study.setting, ylabel=TITLES[metric], xlim=(-0.2, (len(cells) - 0.8) * 1.22))
    axes.set_title("gaps: runs that are missing or failed" if np.isnan(lines).any() else "")
    if len(lines) <= 12:
        axes.legend(loc="center right", handlelength=1)


@styled
def sensitivity(studies: Sequence[Sweep], records: Mapping[str, Record]) -> dict[str, Figure]:
    """By file name. SEA++'s studies take the paper's figure numbers."""
    groups = defaultdict(list)
    for study in studies:
        if stored := [records[key] for cell in study.cells for key in cell.runs if key in records]:
            number = PAPER_FIGURES[study.task].get(study.setting) if study.algorithm == "SEA++" else None
            name = f"figure{number}" if number else study.name
            groups[number or math.inf, name].append((study, stored))
    figures = {}
    for (position, name), members in sorted(groups.items()):
        setups = []
        for study, stored in members:
            setup = blocks(stored)[0].setup
            setups.append(f"{study.algorithm} by {study.setting} on {setup}.")
        panels = [(study, metric) for study, _ in members for metric in METRICS[study.task]]
        title = " ".join([f"Figure {position}.", *setups] if math.isfinite(position) else setups)
        figures[name], axes = _panels(len(panels), title, across=2, width=5, height=3.4)
        for panel, (study, metric) in zip(axes, panels):
            _sweep_panel(panel, study, records, metric)
    return figures


@styled
def curves(details: Details, title: str) -> Figure:
    figure, panels = _panels(len(details), f"The size of each loss term, unweighted, by step. {title}")
    for axes, (label, detail) in zip(panels, details.items()):
        for term, points in detail.curves.items():
            steps, values = np.transpose(points)
            axes.plot(steps, np.log10(np.abs(values).clip(1e-8)), linewidth=1, label=term)
        axes.yaxis.set_major_locator(mpl.ticker.MaxNLocator(4, integer=True, min_n_ticks=1))
        axes.yaxis.set_major_formatter(lambda power, _: f"{10**power:.2g}")
        axes.set_title(label[:36])
        axes.legend(handlelength=1)
    return figure


@styled
def predicted_against_true(details: Details, title: str) -> Figure:
    figure, panels = _panels(len(details), f"Predicted (up) against true values (across). {title}")
    for axes, (label, detail) in zip(panels, details.items()):
        every = max(1, len(detail.true) // 2000)
        axes.plot(detail.true[::every], detail.predicted[::every], ".", markersize=3, alpha=0.6)
        ends = min(detail.true), max(detail.true)
        axes.plot(ends, ends, color="black", linewidth=0.7)
        axes.set_title(label[:36])
    return figure


@styled
def confusions(details: Details, title: str) -> Figure:
    figure, panels = _panels(len(details), f"Confusion matrices: each true class (row) by predicted class. {title}")
    for axes, (label, detail) in zip(panels, details.items()):
        names = [name[:8] for name in detail.classes]
        counts = np.zeros((len(names), len(names)), int)
        np.add.at(counts, (np.array(detail.true, int), np.array(detail.predicted, int)), 1)
        shares = counts / counts.sum(1, keepdims=True).clip(1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts) if len(names) <= 8 else ():
            if count:
                colour = "white" if shares[row, column] > 0.5 else "black"
                axes.text(column, row, str(count), ha="center", va="center", fontsize=7, color=colour)
        shown = range(0, len(names), math.ceil(len(names) / 10))
        axes.set_xticks(shown, [names[index] for index in shown], rotation=45, ha="right", fontsize=6)
        axes.set_yticks(shown, [names[index] for index in shown], fontsize=6)
        axes.set_title(label[:36])
    return figure


@styled
def discrepancies(series: Mapping[str, Sequence[float]], sensors: Sequence[str], title: str) -> Figure:
    figure, [axes] = _panels(1, f"Each sensor's discrepancy between the domains. {title}", width=11, height=3.2)
    width = 0.8 / len(series)
    for index, (label, values) in enumerate(series.items()):
        axes.bar(np.arange(len(values)) + width * (index + 0.5) - 0.4, values, width, label=label)
    shown = range(0, len(sensors), math.ceil(len(sensors) / MOST_NAMES))
    axes.set_xticks(shown, [sensors[index][:14] for index in shown], rotation=30, ha="right", fontsize=6)
    axes.set_ylabel("relative covariance distance")
    axes.legend()
    return figure
