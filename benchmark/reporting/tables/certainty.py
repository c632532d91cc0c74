"""What stands behind the figures on a user's data: how many windows, which classes, and the intervals."""

import numpy as np

from seabench.reporting.blocks import Block
from seabench.reporting.rows import Row, footnotes
from seabench.reporting.tables.table import Cell, Table
from seabench.reporting.wording import TITLES, Pair, arrow, number
from seabench.storage.record import Finished

MOST_SCENARIOS_NAMED = 30


def _outcomes(row: Row, pair: Pair) -> list[Finished]:
    """Of the runs that say how many windows they scored. Those of seabench 0.1.0 do not."""
    outcomes = (run.outcome for run in row.cell(pair) if run)
    return [outcome for outcome in outcomes if isinstance(outcome, Finished) and outcome.scored_windows]


def _support(block: Block, pair: Pair) -> str:
    """Such as `525 in old→new (105 for Target), with no label of worn`."""
    first_of = {row.algorithm: outcomes[0] for row in block.rows if (outcomes := _outcomes(row, pair))}
    if not first_of:
        return ""
    fullest = max(first_of.values(), key=lambda outcome: outcome.scored_windows)
    text = f"{fullest.scored_windows:,} in {arrow(pair)}"
    for name, outcome in first_of.items():
        if outcome.scored_windows < fullest.scored_windows:
            text += f" ({outcome.scored_windows:,} for {name})"
    if fullest.unscored_classes:
        text += f", with no label of {' or '.join(fullest.unscored_classes[:5])}"
    return text


def scored_windows_note(block: Block) -> list[str]:
    """A sentence for the notes of the block's tables, if it has a user's data."""
    supports = [text for pair in block.scenarios if block.from_user and (text := _support(block, pair))]
    if len(supports) > MOST_SCENARIOS_NAMED:
        supports[MOST_SCENARIOS_NAMED:] = ["runs.csv has the others"]
    return [f"Scored windows: {'; '.join(supports)}."] if supports else []


def _interval(row: Row, pair: Pair, metric: str) -> Cell:
    bounds = [outcome.intervals[metric] for outcome in _outcomes(row, pair) if metric in outcome.intervals]
    if not bounds:
        return Cell("-")
    low, high = np.mean(bounds, axis=0)
    return Cell(f"{number(low, metric)} to {number(high, metric)}")


def intervals(block: Block) -> Table | None:
    """Each figure's interval, as the mean over seeds. None if no run has one."""
    cells = {
        (row, metric): [_interval(row, pair, metric) for pair in block.scenarios]
        for metric in block.metrics
        for row in block.rows
    }
    if all(cell.text == "-" for line in cells.values() for cell in line):
        return None
    meaning = "They allow for windows that overlap or share a machine, but not for another seed or another target."
    return Table(
        title="95% intervals",
        caption=f"Where each figure on {block.subject} would lie if far more such windows had labels.",
        header=["Method", "Metric", *map(arrow, block.scenarios)],
        rows=[[Cell(row.label), Cell(TITLES[metric]), *line] for (row, metric), line in cells.items()],
        notes=" ".join([meaning, *scored_windows_note(block), *footnotes(block.rows)]),
        setup=block.setup,
        key=f"{block.key}-intervals",
    )
