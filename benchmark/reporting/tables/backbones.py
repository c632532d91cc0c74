"""Backbones side by side: each method's mean on each of them."""

from collections import defaultdict
from collections.abc import Sequence

from seabench.reporting.blocks import Block
from seabench.reporting.rows import footnotes
from seabench.reporting.tables.comparison import MARKING, average, marked, spread_note
from seabench.reporting.tables.table import Cell, Table
from seabench.reporting.wording import TITLES, Pair, arrow, direction
from seabench.storage.text import counted

LONGEST_LIST = 12


def _families(found: Sequence[Block], order: Sequence[str]) -> list[list[Block]]:
    """Blocks that differ in nothing but their backbones. Of two with one backbone, the larger stands for it."""
    families: dict[str, dict[str, Block]] = defaultdict(dict)
    for block in (block for block in found if block.run.has_network):
        of_backbone = ("backbone", *block.run.backbone_settings)
        rest = {key: value for key, value in block.conditions.items() if key not in of_backbone}
        families[repr([block.dataset, rest])].setdefault(block.run.backbone, block)
    places = {name.casefold(): place for place, name in enumerate(order)}
    return [
        sorted(family.values(), key=lambda block: places.get(block.run.backbone.casefold(), 0))
        for family in families.values()
        if len(family) > 1
    ]


def _table(family: Sequence[Block], scenarios: Sequence[Pair], metric: str) -> Table:
    by_name = [{row.name: row for row in block.rows} for block in family]
    names = list(dict.fromkeys(name for rows in by_name for name in rows))
    # A method's line takes the marks of whichever backbone's row has most.
    rows = [max((each[name] for each in by_name if name in each), key=lambda row: len(row.marks)) for name in names]
    columns = []
    for each in by_name:
        cells = [average(each[name].values(metric, scenarios), metric) if name in each else Cell("-") for name in names]
        columns.append(marked(cells, rows, metric))
    over = counted(len(scenarios), "scenario")
    listed = f": {', '.join(map(arrow, scenarios))}" if len(scenarios) <= LONGEST_LIST else ""
    notes = [MARKING, spread_note(rows), f"Over the {over} that all backbones have{listed}.", *footnotes(rows)]
    return Table(
        title=f"Backbones: {TITLES[metric]}",
        caption=f"Mean {TITLES[metric]} on {family[0].title} with each backbone; {direction(metric)}.",
        header=["Method", *(block.run.backbone for block in family)],
        rows=[[Cell(row.label), *cells] for row, cells in zip(rows, zip(*columns))],
        notes=" ".join(notes),
        setup=". ".join(block.setup for block in family),
        key=f"{min((block.key for block in family), key=len)}-{metric}-backbones",
    )


def side_by_side(found: Sequence[Block], order: Sequence[str] = ()) -> list[Table]:
    """A table for each metric of each data set that has several backbones. `order` names them from left to right."""
    tables = []
    for family in _families(found, order):
        if shared := [pair for pair in family[0].scenarios if all(pair in block.scenarios for block in family)]:
            tables += [_table(family, shared, metric) for metric in family[0].metrics]
    return tables
