"""Which tables a folder gets, and which the terminal."""

from collections import defaultdict
from collections.abc import Sequence

from seabench.reporting import formats
from seabench.reporting.blocks import Block
from seabench.reporting.choice import Choice
from seabench.reporting.tables import backbones, best_epoch, certainty, comparison, published, statistics
from seabench.reporting.tables.ranking import ranking
from seabench.reporting.tables.table import Table


def everything(found: Sequence[Block], choice: Choice, with_statistics: bool = True) -> dict[str, list[Table]]:
    """The tables that these blocks fill, by file name."""
    files: dict[str, list[Table | None]] = defaultdict(list)
    for block in (block for block in found if block.scenarios):
        methods, ablations = ("table1", "table3") if block.task == "regression" else ("table2", "table4")
        files[methods] += comparison.methods(block, with_ablations=bool(choice.algos))
        files[ablations] += comparison.ablations(block)
        files["paper"] += [published.beside_the_paper(block, metric) for metric in block.metrics]
        files["adatime"].append(published.beside_adatime(block))
        files["oracle"] += best_epoch.tables(block)
        if with_statistics:
            files["statistics"] += [statistics.over_scenarios(block, metric) for metric in block.metrics]
    files["backbones"] += backbones.side_by_side(found, choice.backbones)
    if with_statistics:
        files["datasets"].append(statistics.over_datasets(found))
    for block in (block for block in found if block.from_user):
        files["intervals"].append(certainty.intervals(block))
        files["ranking"] += [ranking(block, pair) for pair in block.all_scenarios]
    filled = {name: [table for table in tables if table] for name, tables in files.items()}
    return {name: tables for name, tables in filled.items() if tables}


def for_console(found: Sequence[Block]) -> str:
    """The main table comes last, where the eye is."""
    tables: list[Table | None] = []
    for block in reversed(found):
        if block.scenarios:
            tables.append(certainty.intervals(block))
            tables += [comparison.comparison(block, block.rows, metric) for metric in reversed(block.metrics)]
        tables += [ranking(block, pair) for pair in block.all_scenarios if pair not in block.scenarios]
    return "\n".join(f"\n{formats.terminal(table)}" for table in tables if table)
