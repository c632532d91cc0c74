"""The main table: methods by scenarios, as in the SEA++ paper's Tables I to IV."""

from collections.abc import Sequence

import numpy as np

from seabench.datasets.metrics import HIGHER_IS_BETTER
from seabench.reporting.blocks import Block
from seabench.reporting.rows import Row, footnotes, seed_count
from seabench.reporting.tables.certainty import scored_windows_note
from seabench.reporting.tables.table import Cell, Table
from seabench.reporting.wording import TITLES, arrow, direction, number, spread
from seabench.storage.record import Record

MARKING = "Best in bold, second underlined."


def summary(per_seed: np.ndarray, metric: str) -> Cell:
    mean = per_seed.mean()
    return Cell(number(mean, metric), spread(per_seed.std(ddof=1), mean, metric) if len(per_seed) > 1 else "")


def average(values: np.ndarray, metric: str) -> Cell:
    """Of (scenarios, seeds) values. A row with a gap gets none."""
    return Cell("incomplete") if np.isnan(values).any() else summary(values.mean(0), metric)


def _gap(runs: Sequence[Record | None]) -> Cell:
    if failures := sum(not run.ok for run in runs if run):
        return Cell(f"failed {failures}/{len(runs)}")
    return Cell(f"missing {runs.count(None)}/{len(runs)}" if None in runs else "undefined")


def _is_number(cell: Cell) -> bool:
    return cell.text[0].isdigit()


def marked(column: Sequence[Cell], rows: Sequence[Row], metric: str) -> list[Cell]:
    """The column with its best two figures marked. They are compared as printed, so equal ones get equal marks."""
    cells = list(column)
    ranked = [index for index, row in enumerate(rows) if _is_number(cells[index]) and not row.is_bound]
    if len(ranked) < 2:
        return cells
    figures = sorted({float(cells[index].text) for index in ranked}, reverse=metric in HIGHER_IS_BETTER)
    for index in ranked:
        place = figures.index(float(cells[index].text))
        if place < 2:
            cells[index] = cells[index]._replace(mark="best" if place == 0 else "second")
    return cells


def spread_note(rows: Sequence[Row]) -> str:
    has_spread = any(len(row.seeds) > 1 for row in rows)
    return "Mean ± standard deviation over seeds." if has_spread else "One seed, so no spread."


def _scores(block: Block, row: Row, metric: str) -> list[Cell]:
    values = row.values(metric, block.scenarios)
    cells = [
        _gap(row.cell(pair)) if np.isnan(per_seed).any() else summary(per_seed, metric)
        for pair, per_seed in zip(block.scenarios, values)
    ]
    return [*cells, average(values, metric)]


def comparison(block: Block, rows: Sequence[Row], metric: str) -> Table:
    columns = [marked(column, rows, metric) for column in zip(*(_scores(block, row, metric) for row in rows))]
    return Table(
        title=TITLES[metric],
        caption=f"{TITLES[metric]} on {block.subject} in each scenario, with {seed_count(rows)}; {direction(metric)}.",
        header=["Method", "Seeds", *map(arrow, block.scenarios), "Avg."],
        rows=[[Cell(row.label), Cell(str(len(row.seeds))), *cells] for row, cells in zip(rows, zip(*columns))],
        notes=" ".join([spread_note(rows), *scored_windows_note(block), *footnotes(rows)]),
        setup=block.setup,
        key=f"{block.key}-{metric}",
    )


def _numbered(numeral: str, block: Block, rows: Sequence[Row], metric: str) -> Table:
    table = comparison(block, rows, metric)
    return table._replace(title=f"Table {numeral}: {table.title}", notes=f"{MARKING} {table.notes}")


def methods(block: Block, with_ablations: bool = False) -> list[Table]:
    """Table I for regression, and Table II for classification."""
    rows = [row for row in block.rows if with_ablations or not row.is_ablation]
    numeral = "I" if block.task == "regression" else "II"
    return [_numbered(numeral, block, rows, metric) for metric in block.metrics if rows]


def ablations(block: Block) -> list[Table]:
    """Table III for regression, and Table IV for classification."""
    if not (rows := [row for row in block.rows if row.is_ablation]):
        return []
    rows += [row for row in block.rows if row.algorithm == "SEA++"]
    tables = [_numbered("III" if block.task == "regression" else "IV", block, rows, each) for each in block.metrics]
    return [table._replace(key=f"{table.key}-ablations") for table in tables]
