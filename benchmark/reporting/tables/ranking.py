"""The methods in one scenario, ordered without the target's labels."""

import numpy as np

from seabench.reporting.blocks import Block
from seabench.reporting.rows import footnotes
from seabench.reporting.tables.table import Cell, Table
from seabench.reporting.wording import Pair, arrow
from seabench.storage.record import Finished
from seabench.storage.text import slug
from seabench.studies.selection import LABEL_FREE


def ranking(block: Block, pair: Pair) -> Table | None:
    rules = [*LABEL_FREE, "effective-size"]
    scored = [(row, [row.values(rule, [pair]).mean() for rule in rules]) for row in block.rows if not row.is_bound]
    scored.sort(key=lambda entry: np.nan_to_num(entry[1][0], nan=np.inf))
    if not scored or np.isnan(scored[0][1][0]):
        return None
    rows = [
        [Cell(row.label), *(Cell("incomplete" if np.isnan(risk) else f"{risk:.4g}") for risk in risks)]
        for row, risks in scored
    ]
    first = next(run for run in scored[0][0].cell(pair) if run)
    assert isinstance(first.outcome, Finished)
    paths = {"predictions": first.outcome.predictions, "model": first.outcome.model}
    files = [f"{kind} {path}" for kind, path in paths.items() if path]
    loss = "error rate" if block.task == "classification" else "squared error"
    notes = (
        f"Estimates of the target's {loss}, from the source's validation part; lower is better. No target label "
        "is used. They assume that only the inputs shift, and are noisy where the effective size is small. "
        f"First by DEV: {scored[0][0].label}" + (f" ({'; '.join(files)})." if files else ".")
    )
    return Table(
        title=f"Label-free ranking, {arrow(pair)}",
        caption=f"The methods on {block.subject}, {arrow(pair)}, in order of a risk that needs no target label.",
        header=["Method", "DEV", "IWCV", "Source risk", "Effective size"],
        rows=rows,
        notes=" ".join([notes, *footnotes([row for row, _ in scored])]),
        setup=block.setup,
        key=f"{block.key}-ranking-{slug(*pair)}",
    )
