"""Demšar's diagram: the methods' mean ranks, with bars that join those which do not differ significantly."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy
from scikit_posthocs import critical_difference_diagram

from seabench.reporting.contests import Contest
from seabench.reporting.figures.canvas import LINE_INCHES, panels, small_print, styled, wrapped
from seabench.reporting.rows import footnotes

MOST_TICKS = 15


def _ruler(figure: Figure, axes: Axes, length: float) -> None:
    """The critical difference, drawn above the ticks."""
    raised = offset_copy(axes.transData, figure, y=19, units="points")
    axes.plot([1, 1 + length], [0, 0], "|-", color="black", linewidth=0.8, transform=raised, clip_on=False)
    axes.text(1 + length / 2, 0.15, f"CD = {length:.2f}", transform=raised, ha="center", va="bottom", size=7)


@styled
def critical_difference(contest: Contest, protocol: str) -> Figure | None:
    """None for fewer than three methods, which Friedman's test needs."""
    if not (test := contest.friedman):
        return None
    count = len(contest.rows)
    names = [wrapped(row.label, 2) for row in contest.rows]
    figure, [axes] = panels([""], across=1, width=min(4.5, 1.6 + 0.1 * count), height=1, gap=0)
    parts = critical_difference_diagram(
        dict(enumerate(test.ranks)),  # by place, as two rows may have one label
        pd.DataFrame(1.0 - test.differing()),  # it takes p-values
        ax=axes,
        label_fmt_left="{label}",
        label_fmt_right="{label}",
        color_palette=["0.25"] * count,
        elbow_props={"linewidth": 0.7},
        marker_props={"s": 9},
        text_h_margin=0.04 * count,
    )
    for text in parts["labels"]:
        place = int(text.get_text())
        text.set_text(f" {names[place]} ({test.ranks[place]:.2f}) ")
    left, right = axes.get_xlim()
    axes.set_xlim(min(left, 1), max(right, count))
    axes.set_xticks(range(1, count + 1, math.ceil(count / MOST_TICKS)))
    axes.spines["top"].set(visible=True, bounds=(1, count))
    if test.significant:
        _ruler(figure, axes, test.critical_difference)
    bottom, top = axes.get_ylim()
    figure.set_figheight((top - bottom) * (0.03 + LINE_INCHES * max(len(name.splitlines()) for name in names)))
    reading = f"Mean ranks over {contest.problems}, by {contest.subject}; 1 is best."
    bars = "A bar joins methods that do not differ significantly."
    small_print(figure, [reading, bars, contest.verdict(), *footnotes(contest.rows), f"{protocol}."])
    return figure
