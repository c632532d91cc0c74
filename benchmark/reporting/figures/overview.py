"""All methods of a table in one picture, best first."""

from matplotlib.figure import Figure

from seabench.datasets.metrics import HIGHER_IS_BETTER
from seabench.reporting.blocks import Block
from seabench.reporting.figures.canvas import LINE_INCHES, panels, small_print, styled, wrapped
from seabench.reporting.rows import footnotes
from seabench.reporting.tables.published import printed
from seabench.reporting.wording import TITLES, direction, number


@styled
def overview(block: Block, metric: str) -> Figure | None:
    if not (rows := block.complete_rows(metric)):
        return None
    scores = {row: row.values(metric, block.scenarios).mean(1) for row in rows}
    rows.sort(key=lambda row: scores[row].mean(), reverse=metric in HIGHER_IS_BETTER)
    names = [wrapped(f"{row.label} (bound)" if row.is_bound else row.label, 3) for row in rows]
    pitch = 0.04 + LINE_INCHES * max(len(name.splitlines()) for name in names)
    figure, [axes] = panels([""], across=1, width=2.6, height=max(0.6, pitch * len(rows)), gap=0)
    for place, row in enumerate(rows):
        axes.plot(scores[row], [place] * len(scores[row]), "|", color="0.65", label="a scenario")
        axes.plot(scores[row].mean(), place, "o", color="C0", markersize=4.5, label="mean")
        if theirs := printed(block, row, metric):
            axes.plot(float(theirs[-1]), place, "D", color="C1", markersize=4, fillstyle="none", label="SEA++ paper")
    labels = [f"{name}  {number(scores[row].mean(), metric)}" for name, row in zip(names, rows)]
    axes.set_yticks(range(len(rows)), labels)
    axes.set(xlabel=f"{TITLES[metric]}; {direction(metric)}", ylim=(len(rows) - 0.4, -0.6))
    handles = {line.get_label(): line for line in axes.lines}.values()
    axes.legend(handles=list(handles), loc="lower right", bbox_to_anchor=(1, 1), ncols=3, columnspacing=0.5)

    incomplete = [row.label for row in block.rows if row not in rows]
    left_out = f"Incomplete, and so not shown: {', '.join(incomplete)}." if incomplete else ""
    small_print(figure, [f"{block.description}.", left_out, *footnotes(block.rows)])
    return figure
