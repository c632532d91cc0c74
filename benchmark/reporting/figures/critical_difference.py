"""Demšar's diagram: the methods' mean ranks, with bars that join those which do not differ significantly."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scikit_posthocs import critical_difference_diagram

from seabench.reporting.contests import Contest
from seabench.reporting.figures.canvas import LINE_INCHES, panels, small_print, styled, wrapped
from seabench.reporting.rows import footnotes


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
        cd=test.critical_difference if test.significant else None,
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
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    bottom, top = axes.get_ylim()
    figure.set_figheight((top - bottom) * (0.03 + LINE_INCHES * max(len(name.splitlines()) for name in names)))
    reading = f"Mean ranks over {contest.problems}, by {contest.subject}; 1 is best."
    bars = "A bar joins methods that do not differ significantly."
    small_print(figure, [reading, bars, contest.verdict(), *footnotes(contest.rows), f"{protocol}."])
    return figure
