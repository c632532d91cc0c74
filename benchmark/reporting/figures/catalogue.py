"""Which figures a folder gets: those of whole tables, and those of one scenario's runs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from seabench.reporting import contests
from seabench.reporting.blocks import Block
from seabench.reporting.choice import Choice
from seabench.reporting.figures import single_runs
from seabench.reporting.figures.critical_difference import critical_difference
from seabench.reporting.figures.epochs import by_epoch
from seabench.reporting.figures.features import features
from seabench.reporting.figures.graphs import graphs
from seabench.reporting.figures.overview import overview
from seabench.reporting.figures.sensitivity import sensitivity
from seabench.reporting.figures.single_runs import Details
from seabench.reporting.rows import Row, footnotes
from seabench.reporting.wording import Pair, arrow
from seabench.storage.record import Record
from seabench.storage.revisions import shipped_code_of
from seabench.storage.run import digest
from seabench.storage.snapshot import Snapshot
from seabench.storage.store import Store
from seabench.storage.sweeps import read_sweeps
from seabench.storage.text import slug


class Drawing(NamedTuple):
    title: str
    figure: Figure
    file_name: str = ""
    """Without its ending. Empty for what only the report shows."""


def _without_ablations(block: Block, all_chosen: bool) -> list[Row]:
    """The ablations would crowd a picture, so they show only where the user names them, or where they are alone."""
    rows = [row for row in block.rows if not row.is_ablation]
    return block.rows if all_chosen or not rows else rows


def of_block(block: Block, all_chosen: bool) -> Iterator[Drawing]:
    """In the block's main metric. `all_chosen` says that the user has named the rows."""
    block, metric = block.with_rows(_without_ablations(block, all_chosen)), block.metrics[0]
    if figure := overview(block, metric):
        yield Drawing(f"The methods on {block.subject}", figure, f"methods_{block.key}")
    if figure := by_epoch(block, metric):
        yield Drawing(f"The test score after each epoch on {block.subject}", figure, f"epochs_{block.key}")
    contest = contests.over_scenarios(block, metric)
    if contest and (figure := critical_difference(contest, block.protocol)):
        yield Drawing(f"Critical differences on {block.subject}", figure, f"ranks_{block.key}")


def of_datasets(found: Sequence[Block]) -> Iterator[Drawing]:
    contest = contests.over_datasets(found)
    protocols = ". ".join(block.protocol for block in contests.main_blocks(found))
    if contest and (figure := critical_difference(contest, protocols)):
        yield Drawing("Critical differences over data sets", figure, "ranks")


def of_sweeps(store: Store, records: Mapping[str, Record], choice: Choice) -> Iterator[Drawing]:
    for name, figure in sensitivity(read_sweeps(store), records, choice.metrics).items():
        yield Drawing(f"Sensitivity: {name}", figure, name)


def _featured(block: Block, rows: Sequence[Row]) -> list[Row]:
    """Features and graphs are slow to draw. By default they are of Source, the reference and the user's methods."""
    reference = block.reference(rows)
    return [row for row in rows if row is reference or row.name == "Source" or shipped_code_of(row.first.run) is None]


def _stages(snapshots: dict[Row, Snapshot]) -> dict[str, np.ndarray]:
    """Before adaptation is Source's model. Where that was not trained here, the untrained network stands for it."""
    source = next((row for row in snapshots if row.algorithm == "Source"), None)
    after = {f"After: {row.label}": each.features.array() for row, each in snapshots.items() if row is not source}
    if source:
        return {f"Before: {source.label}": snapshots[source].features.array(), **after}
    return {"Before: untrained": next(iter(snapshots.values())).initial_features.array(), **after}


def _for_a_paper(block: Block, pair: Pair, details: Details, all_chosen: bool) -> Iterator[Drawing]:
    if not (snapshots := {row: detail.snapshot for row, detail in details.items() if detail.snapshot}):
        return
    first, where = details[next(iter(snapshots))], f"{arrow(pair)}, seed 0, on {block.description}."
    stem = f"{block.key}_{slug(pair[0], 'to', pair[1])}"
    if slug(*pair) != "_".join(pair):  # other names may give the same slug
        stem += f"_{digest(pair)[:4]}"

    shown = list(snapshots) if all_chosen else _featured(block, list(snapshots))
    stages = _stages({row: snapshots[row] for row in shown})
    figure = features(stages, snapshots[shown[0]], first.classes, [where, *footnotes(shown)])
    yield Drawing("Features before and after adaptation", figure, f"features_{stem}")
    if edges := {row: snapshot.edges for row, snapshot in snapshots.items() if snapshot.edges}:
        rows = [row for row in shown if row in edges] or list(edges)
        figure = graphs({row.label: edges[row].array() for row in rows}, first.sensors, [where, *footnotes(rows)])
        yield Drawing("Learned sensor graphs", figure, f"graphs_{stem}")


def _diagnostics(block: Block, details: Details) -> Iterator[Drawing]:
    if scored := {row: detail for row, detail in details.items() if detail.true}:
        if block.task == "regression":
            yield Drawing("Predicted (up) against true values (across)", single_runs.predicted_against_true(scored))
        else:
            yield Drawing("Each true class (row) by predicted class", single_runs.confusions(scored))
    if trained := {row: detail for row, detail in details.items() if detail.curves}:
        yield Drawing("The size of each loss term, unweighted, by step", single_runs.curves(trained))
    if aligned := {row: detail for row, detail in details.items() if detail.initial_discrepancy}:
        first = next(iter(aligned.values()))
        series = {"before training": first.initial_discrepancy}
        for row, detail in details.items():
            if detail.discrepancy and (row in aligned or row.name == "Source"):
                series[row.label] = detail.discrepancy
        yield Drawing("Each sensor's discrepancy between the domains", single_runs.discrepancies(series, first.sensors))


def of_scenario(store: Store, block: Block, pair: Pair, all_chosen: bool) -> Iterator[Drawing]:
    """Of the runs with seed 0. Packed and shipped runs have no detail to draw."""
    rows = [row for row in _without_ablations(block, all_chosen) if (pair, 0) in row.runs]
    details = {row: store.detail(row.runs[pair, 0]) for row in rows}
    yield from _for_a_paper(block, pair, details, all_chosen)
    yield from _diagnostics(block, details)
