"""The tables: the paper's four, ours beside the paper's, the statistics, and the label-free ranking."""

import csv
import functools
from collections.abc import Iterable, Sequence
from importlib import resources

import numpy as np

from seabench.datasets.metrics import HIGHER_IS_BETTER
from seabench.reporting import significance
from seabench.reporting.blocks import Block, blocks
from seabench.reporting.formats import Cell, Table, terminal
from seabench.reporting.rows import EXTENDED, ORACLE, Pair, Row
from seabench.storage.record import Finished, Record
from seabench.studies.selection import LABEL_FREE

TITLES = {"rmse": "RMSE", "score": "Score", "accuracy": "Accuracy (%)", "macro_f1": "Macro-F1 (%)"}
NUMERALS = {1: "I", 2: "II", 3: "III", 4: "IV"}
PAPER = (
    "Wang et al., SEA++: Multi-Graph-based High-Order Sensor Alignment "
    "for Multivariate Time-Series Unsupervised Domain Adaptation"
)


def arrow(pair: Pair) -> str:
    return "→".join(pair)


def number(value: float, metric: str = "") -> str:
    if np.isnan(value):
        return "-"
    if value and not 0.1 <= abs(value) < 1e7:
        return f"{value:.3g}"
    return f"{value:.0f}" if metric == "score" else f"{value:.2f}"


def _summary(per_seed: np.ndarray, metric: str) -> Cell:
    return Cell(number(per_seed.mean(), metric), number(per_seed.std(ddof=1), metric) if len(per_seed) > 1 else "")


def _gap(runs: Sequence[Record | None]) -> Cell:
    failures = sum(not run.ok for run in runs if run)
    return Cell(f"failed {failures}/{len(runs)}" if failures else f"missing {runs.count(None)}/{len(runs)}")


def _notes(rows: Sequence[Row], *others: str) -> str:
    notes = list(others)
    for name in dict.fromkeys(row.algorithm for row in rows if row.is_bound):
        notes.append(f"{name} trains on the target's labels: it is a bound, and is not ranked.")
    for name in dict.fromkeys(row.algorithm for row in rows if not row.first.run.has_network):
        notes.append(f"{name} has no network: the backbone, steps and training settings do not apply to it.")
    if any(EXTENDED in row.label for row in rows):
        notes.append(f"{EXTENDED} Extended to regression by seabench.")
    if any(ORACLE in row.label for row in rows):
        notes.append(f"{ORACLE} An oracle chose its settings: labelled validation data of target domains.")
    return " ".join(notes)


def comparison(block: Block, rows: Sequence[Row], metric: str, title: str = "") -> Table:
    cells, means = [], []
    for row in rows:
        values = row.values(metric, block.scenarios)
        summaries = [
            _gap(row.cell(pair)) if np.isnan(each).any() else _summary(each, metric)
            for pair, each in zip(block.scenarios, values)
        ]
        cells.append([*summaries, Cell("incomplete") if np.isnan(values).any() else _summary(values.mean(0), metric)])
        means.append([*values.mean(1), values.mean()])
    for column, scores in enumerate(np.transpose(means)):
        ranked = [index for index, row in enumerate(rows) if not row.is_bound and not np.isnan(scores[index])]
        # As printed, so that equal figures get equal marks.
        shown = sorted({float(cells[index][column].text) for index in ranked}, reverse=metric in HIGHER_IS_BETTER)
        for index in ranked if len(ranked) > 1 else ():
            if (place := shown.index(float(cells[index][column].text))) < 2:
                cells[index][column] = cells[index][column]._replace(mark="second" if place else "best")
    return Table(
        f"{title}: {TITLES[metric]}" if title else TITLES[metric],
        block.caption,
        ["Method", "Seeds", *map(arrow, block.scenarios), "Avg."],
        [[Cell(row.label), Cell(str(len(row.seeds))), *summaries] for row, summaries in zip(rows, cells)],
        _notes(
            rows,
            "Mean ± standard deviation over seeds."
            if any(row.seeds[1:] for row in rows)
            else "One seed, so no spread.",
        ),
    )


def paper_table(index: int, found: Sequence[Block]) -> list[Table]:
    """I and III are regression, II and IV classification; III and IV are the ablations."""
    tables = []
    for block in found:
        rows = [row for row in block.rows if row.is_ablation == (index > 2)]
        if rows and block.scenarios and (block.task == "regression") == (index in (1, 3)):
            rows += [row for row in block.rows if row.algorithm == "SEA++" and index > 2]
            made = (comparison(block, rows, metric, f"Table {NUMERALS[index]}") for metric in block.metrics)
            tables += [table._replace(notes=f"Best in bold, second underlined. {table.notes}") for table in made]
    return tables


@functools.cache
def published() -> dict[tuple[str, str, str], dict[str, str]]:
    """By data set, metric and method in lower case. Where the paper prints SEA++ twice, Tables I and II count."""
    lines = resources.files("seabench.reporting").joinpath("paper.csv").read_text().splitlines()
    rows = list(csv.DictReader(line for line in lines if not line.startswith("#")))
    return {(row["dataset"], row["metric"], row["method"].casefold()): row for row in reversed(rows)}


def printed(block: Block, row: Row, metric: str) -> list[str]:
    """The paper's figures for the block's scenarios, and their mean. Empty unless it has them all."""
    theirs = {} if block.caveat else published().get((block.dataset, metric, row.algorithm.casefold()), {})
    texts = [theirs.get("->".join(pair), "") for pair in block.scenarios]
    if not all(texts):
        return []
    return [*texts, theirs["Avg."] if len(texts) == 12 else number(sum(map(float, texts)) / len(texts), metric)]


def beside_the_paper(found: Sequence[Block]) -> list[Table]:
    tables = []
    for block in (block for block in found if block.scenarios):
        for metric in block.metrics:
            ours, rows = comparison(block, block.rows, metric, "Beside the paper"), []
            for row, cells in zip(block.rows, ours.rows):
                if texts := printed(block, row, metric):
                    rows.append([Cell(f"{row.label} (ours)"), *(cell._replace(mark="") for cell in cells[1:])])
                    rows.append(list(map(Cell, [f"{row.algorithm} (paper)", "10", *texts])))
            if rows:
                credit = f"Rows marked (paper) are as printed in {PAPER}: 20 epochs, 10 seeds."
                if metric == "accuracy":
                    credit += " Its mean for SEA is 85.42, though the cells average 85.95."
                tables.append(ours._replace(rows=rows, notes=f"{ours.notes} {credit}"))
    return tables


def statistics(block: Block, metric: str, against: str) -> Table | None:
    values = [(row, row.values(metric, block.scenarios)) for row in block.rows if not row.is_bound]
    complete = [(row, scores) for row, scores in values if scores.size and not np.isnan(scores).any()]
    if not complete:
        return None
    means = np.array([scores.mean(1) for _, scores in complete])
    names = [row.algorithm.casefold() for row, _ in complete]
    reference = next((names.index(name) for name in (against.casefold(), "source") if name in names), 0)
    others = [index for index in range(len(complete)) if index != reference]
    adjusted = dict(zip(others, significance.holm([significance.paired_p(means[i], means[reference]) for i in others])))
    ranks = significance.mean_ranks(means, metric in HIGHER_IS_BETTER)
    tuned_on = {pair for row, _ in complete for (pair, _), run in row.runs.items() if run.context.development}
    fresh = [pair not in tuned_on for pair in block.scenarios]

    rows = []
    for index in np.argsort(ranks, kind="stable").tolist():
        row, scores = complete[index]
        low, high = significance.interval(scores.mean(0))
        texts = [
            row.label,
            str(len(row.seeds)),
            number(scores.mean(), metric),
            "-" if np.isnan(low) else f"{number(low, metric)} to {number(high, metric)}",
            number(scores[fresh].mean(), metric) if any(fresh) else "-",
            f"{ranks[index]:.2f}",
            number(scores.mean() - means[reference].mean(), metric) if index in adjusted else "-",
            f"{adjusted[index]:.3f}" if index in adjusted else "-",
        ]
        rows.append(list(map(Cell, texts)))
    rows += [
        [Cell(row.label), Cell(str(len(row.seeds))), Cell("incomplete"), *[Cell("-")] * 5]
        for row, scores in values
        if np.isnan(scores).any()
    ]
    explanation = (
        f"The interval is Student's, over seeds. Without dev is the mean of the {sum(fresh)} scenarios that chose no "
        f"default. Gap and p compare with {complete[reference][0].label}: Wilcoxon's signed-rank test over "
        f"{len(block.scenarios)} scenarios, with Holm's correction. Above 0.05, the gap may be noise."
    )
    return Table(
        f"Statistics: {TITLES[metric]}",
        block.caption,
        ["Method", "Seeds", "Mean", "95% interval", "Without dev", "Mean rank", "Gap", "p (Holm)"],
        rows,
        _notes([row for row, _ in values], explanation),
    )


def ranking(block: Block, pair: Pair) -> Table | None:
    """The methods in one scenario, ordered without the target's labels."""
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
    header = ["Method", "DEV", "IWCV", "Source risk", "Effective size"]
    return Table(
        f"Label-free ranking, {arrow(pair)}", block.caption, header, rows, _notes([row for row, _ in scored], notes)
    )


def everything(found: Sequence[Block], against: str = "SEA++", with_statistics: bool = True) -> dict[str, list[Table]]:
    """The tables that these blocks fill, by file name."""
    tests = (statistics(block, metric, against) for block in found if with_statistics for metric in block.metrics)
    rankings = (ranking(block, pair) for block in found if block.from_user for pair in block.all_scenarios)
    tables = {f"table{index}": paper_table(index, found) for index in NUMERALS} | {
        "paper": beside_the_paper(found),
        "statistics": [table for table in tests if table],
        "ranking": [table for table in rankings if table],
    }
    return {name: filled for name, filled in tables.items() if filled}


def for_console(records: Iterable[Record]) -> str:
    tables: list[Table | None] = []
    for block in blocks(records):
        # With several metrics the main one comes last, where the eye is.
        tables += [comparison(block, block.rows, metric) for metric in reversed(block.metrics) if block.scenarios]
        tables += [ranking(block, pair) for pair in block.all_scenarios if pair not in block.scenarios]
    return "\n".join(f"\n{terminal(table)}" for table in tables if table)
