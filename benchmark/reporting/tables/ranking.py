"""The methods in one scenario, ordered without the target's labels."""

import numpy as np

from seabench.reporting.blocks import Block
from seabench.reporting.rows import footnotes
from seabench.reporting.tables.table import Cell, Table
from seabench.reporting.wording import Pair, arrow
from seabench.storage.record import Finished
from seabench.storage.text import slug
from seabench.studies.selection import DEFAULT

_EXPLAINED = (
    "No target label is used. The first method differs least, on the target, from a small form of Auto, which favours "
    "Auto and its members. That is an order, and no estimate of the error: `seabench adapt` gives one."
)
_OLD_RUNS = "These runs are older than the rule `committee`. Their order is DEV's, which is little better than chance."


def _difference(risk: float, task: str) -> str:
    return f"{100 * risk:.1f}% of windows" if task == "classification" else f"{np.sqrt(risk):.3g} (RMS)"


def ranking(block: Block, pair: Pair) -> Table | None:
    ranked = [row for row in block.rows if not row.is_bound]
    risks = {rule: np.array([row.values(rule, [pair]).mean() for row in ranked]) for rule in (DEFAULT, "dev")}
    if not (rule := next((rule for rule, values in risks.items() if not np.isnan(values).all()), None)):
        return None
    order = np.argsort(risks[rule], kind="stable")  # NaN comes last
    rows = []
    for rank, index in enumerate(order, 1):
        risk = risks[rule][index]
        difference = _difference(risk, block.task) if rule == DEFAULT and not np.isnan(risk) else ""
        rows.append([Cell(ranked[index].label), Cell("incomplete" if np.isnan(risk) else str(rank)), Cell(difference)])
    best = ranked[order[0]]
    first = next(run for run in best.cell(pair) if run)
    assert isinstance(first.outcome, Finished)
    paths = {"predictions": first.outcome.predictions, "model": first.outcome.model}
    files = "; ".join(f"{kind} {path}" for kind, path in paths.items() if path)
    notes = [_EXPLAINED if rule == DEFAULT else _OLD_RUNS, f"First: {best.label}" + (f" ({files})." if files else ".")]
    return Table(
        title=f"Label-free ranking, {arrow(pair)}",
        caption=f"The methods on {block.subject}, {arrow(pair)}, in an order that needs no target label.",
        header=["Method", "Rank", "Differs from the committee"],
        rows=rows,
        notes=" ".join([*notes, *footnotes(ranked)]),
        setup=block.setup,
        key=f"{block.key}-ranking-{slug(*pair)}",
    )
