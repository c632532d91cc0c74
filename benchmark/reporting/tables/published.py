"""Our rows beside the figures that the SEA++ paper prints."""

import csv
import functools
from importlib import resources

from seabench.reporting.blocks import Block
from seabench.reporting.rows import Row
from seabench.reporting.tables.comparison import comparison
from seabench.reporting.tables.table import Cell, Table
from seabench.reporting.wording import TITLES, direction, number

PAPER = (
    "Wang et al., SEA++: Multi-Graph-based High-Order Sensor Alignment "
    "for Multivariate Time-Series Unsupervised Domain Adaptation"
)
PAPER_SCENARIOS = 12


@functools.cache
def published() -> dict[tuple[str, str, str], dict[str, str]]:
    """By data set, metric and method in lower case. Where the paper prints SEA++ twice, Tables I and II count."""
    lines = resources.files("seabench.reporting.tables").joinpath("paper.csv").read_text().splitlines()
    rows = list(csv.DictReader(line for line in lines if not line.startswith("#")))
    return {(row["dataset"], row["metric"], row["method"].casefold()): row for row in reversed(rows)}


def printed(block: Block, row: Row, metric: str) -> list[str]:
    """The paper's figures for the block's scenarios, and their mean. Empty unless it has them all."""
    theirs = {} if block.caveat else published().get((block.dataset, metric, row.algorithm.casefold()), {})
    texts = [theirs.get("->".join(pair), "") for pair in block.scenarios]
    if not all(texts):
        return []
    if len(texts) == PAPER_SCENARIOS:
        return [*texts, theirs["Avg."]]
    return [*texts, number(sum(map(float, texts)) / len(texts), metric)]


def beside_the_paper(block: Block, metric: str) -> Table | None:
    if not (rows := [row for row in block.rows if printed(block, row, metric)]):
        return None
    ours, lines = comparison(block, rows, metric), []
    for row, cells in zip(rows, ours.rows):
        lines.append([Cell(f"{row.label} (ours)"), *(cell._replace(mark="") for cell in cells[1:])])
        lines.append(list(map(Cell, [f"{row.algorithm} (paper)", "10", *printed(block, row, metric)])))
    credit = f"Rows marked (paper) are as printed in {PAPER}: 20 epochs, 10 seeds."
    if metric == "accuracy":
        credit += " Its mean for SEA is 85.42, though the cells average 85.95."
    return ours._replace(
        title=f"Beside the paper: {ours.title}",
        caption=f"{TITLES[metric]} on {block.subject}, beside the SEA++ paper's figures; {direction(metric)}.",
        rows=lines,
        notes=f"{ours.notes} {credit}",
        key=f"{ours.key}-published",
    )
