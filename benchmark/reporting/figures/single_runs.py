"""The report's plots of single runs: loss curves, predictions and per-sensor discrepancies."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from seabench.reporting.figures.canvas import SMALL, hide_inner_ticks, name_ticks, panels, share_scale, styled
from seabench.reporting.rows import Row
from seabench.storage.record import Detail

Details = Mapping[Row, Detail]
ACROSS, SIDE = 6, 1.5
MOST_POINTS = 2000
MOST_COUNTS = 8
"""With more classes, a confusion matrix has no room for its numbers."""


@styled
def curves(details: Details) -> Figure:
    figure, made = panels([row.label for row in details], ACROSS, SIDE, height=1.1, gap=0.15)
    for axes, detail in zip(made, details.values()):
        for term, points in detail.curves.items():
            steps, values = np.transpose(points)
            axes.plot(steps, np.log10(np.abs(values).clip(1e-8)), linewidth=1, label=term)
        axes.xaxis.set_major_locator(MaxNLocator(2, integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(3, integer=True, min_n_ticks=1))
        axes.yaxis.set_major_formatter(lambda power, _: f"{10**power:.2g}")
        axes.legend(handlelength=1, fontsize=SMALL, labelspacing=0.1, frameon=True, edgecolor="none", loc="lower left")
    share_scale(made, ACROSS)
    return figure


@styled
def predicted_against_true(details: Details) -> Figure:
    """All panels have one scale, which the outer ones show."""
    figure, made = panels([row.label for row in details], ACROSS, SIDE, SIDE, gap=0.15)
    for axes, detail in zip(made, details.values()):
        every = max(1, len(detail.true) // MOST_POINTS)
        axes.plot(detail.true[::every], detail.predicted[::every], ".", markersize=3, alpha=0.6)
        ends = min(detail.true), max(detail.true)
        axes.plot(ends, ends, color="black", linewidth=0.7)
        axes.locator_params(nbins=3)
    share_scale(made, ACROSS)
    return figure


@styled
def confusions(details: Details) -> Figure:
    figure, made = panels([row.label for row in details], ACROSS, SIDE, SIDE, gap=0.15)
    hide_inner_ticks(made, ACROSS)
    for axes, detail in zip(made, details.values()):
        names = detail.classes
        counts = np.zeros((len(names), len(names)), int)
        np.add.at(counts, (np.array(detail.true, int), np.array(detail.predicted, int)), 1)
        shares = counts / counts.sum(1, keepdims=True).clip(1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(counts).tolist() if len(names) <= MOST_COUNTS else ():
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", size=SMALL, color=colour)
        for axis, rotation in ((axes.yaxis, 0), (axes.xaxis, 90)):
            if axis.get_visible():
                name_ticks(axis, names, SIDE, rotation)
    return figure


@styled
def discrepancies(series: Mapping[str, Sequence[float]], sensors: Sequence[str]) -> Figure:
    inches = min(11.0, max(4.0, len(sensors) / 2))
    figure, [axes] = panels([""], across=1, width=inches, height=1.8, gap=0)
    for label, values in series.items():
        axes.plot(values, ".-", linewidth=0.6, label=label)
    name_ticks(axes.xaxis, sensors, inches, rotation=90)
    axes.set(ylabel="relative covariance distance", ylim=0)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure
