"""Writes the tables of the README and the manual, from the runs in this folder.

Usage: python results/summaries.py

In those pages, a table stands between `<!-- NAME -->` and `<!-- end -->`, where NAME is a key of TABLES.
"""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from seabench.planning import paper
from seabench.reporting.blocks import Block
from seabench.reporting.outputs import listed_blocks
from seabench.reporting.tables import published
from seabench.reporting.tables.best_epoch import at_best_epoch
from seabench.reporting.tables.comparison import average
from seabench.reporting.tables.statistics import fresh_mean
from seabench.reporting.wording import arrow
from seabench.results import validation_tables
from seabench.storage.store import Store

RESULTS = Path(__file__).parent
PAGES = [RESULTS.parent / name for name in ("README.md", "docs/results.md", "docs/adapt.md")]
OUR_METHODS = ("SEA-T", "Auto")
PLACE = re.compile(r"(<!-- (?!end )([\w -]+) -->\n).*?(<!-- end -->)", re.DOTALL)


class Entry(NamedTuple):
    text: str
    marks: str = ""
    """Those of its row in the folder's own tables."""


Column = dict[str, Entry]
"""By the row's name."""


@functools.cache
def _blocks(folder: str) -> list[Block]:
    store = Store(RESULTS / folder)
    return listed_blocks(store, store.records().values())


def block_of(folder: str, dataset: str = "cmapss", **contrast: object) -> Block:
    """`contrast` is what tells it from the data set's main block in that folder."""
    [block] = [block for block in _blocks(folder) if (block.dataset, block.contrast) == (dataset, contrast)]
    return block


def means(block: Block, metric: str, oracle: bool = False) -> Column:
    """Of the rows that have all the block's scenarios."""
    rows = [at_best_epoch(row) if oracle else row for row in block.complete_rows(metric)]
    return {row.name: Entry(str(average(row.values(metric, block.scenarios), metric)), row.marks) for row in rows}


def fresh_means(block: Block, metric: str) -> Column:
    return {row.name: Entry(fresh_mean(block, row, metric)) for row in block.complete_rows(metric) if not row.is_bound}


def seeds(block: Block) -> Column:
    return {row.name: Entry(str(len(row.seeds))) for row in block.rows}


def the_papers(block: Block, metric: str) -> Column:
    figures = {row.name: published.printed(block, row, metric) for row in block.rows if not row.variant}
    return {name: Entry(texts[-1]) for name, texts in figures.items() if texts}


def adatimes(dataset: str) -> Column:
    return {method: Entry(row["source risk"]) for method, row in published.adatimes_figures(dataset).items()}


def table(columns: Mapping[str, Column], rows: Sequence[str] = ()) -> str:
    """As Markdown. By default it has all the columns' rows but the paper's ablations."""
    every = dict.fromkeys(name for column in columns.values() for name in column if name not in paper.ABLATIONS)
    lines = [["Method", *columns], ["---"] * (1 + len(columns))]
    for name in rows or every:
        entries = [column.get(name, Entry("")) for column in columns.values()]
        marks = dict.fromkeys(mark for entry in entries for mark in entry.marks)
        lines.append([name + "".join(marks), *(entry.text for entry in entries)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def at_the_papers_protocol() -> str:
    block = block_of("cmapss-paper")
    return table(
        {
            "RMSE": means(block, "rmse"),
            "Score": means(block, "score"),
            "Oracle RMSE": means(block, "rmse", oracle=True),
            "Oracle Score": means(block, "score", oracle=True),
            "The paper's RMSE": the_papers(block, "rmse"),
            "The paper's Score": the_papers(block, "score"),
            "Seeds": seeds(block),
        }
    )


def by_scenario() -> str:
    """The README's table: the rows of Table I that have the most seeds."""
    block = block_of("cmapss-paper")
    most = max(len(row.seeds) for row in block.rows)
    rows = [row for row in block.rows if len(row.seeds) == most]
    columns = {
        arrow(pair): {row.name: Entry(f"{row.values('rmse', [pair]).mean():.1f}") for row in rows}
        for pair in block.scenarios
    }
    columns |= {"Mean": means(block, "rmse"), "The paper's": the_papers(block, "rmse")}
    return table(columns, [row.name for row in rows])


def at_adatimes_protocol() -> str:
    columns = {}
    for dataset, title in (("ucihar", "UCI HAR"), ("wisdm", "WISDM")):
        columns[title] = means(block_of("adatime", dataset), "macro_f1")
        columns[f"{title}, published"] = adatimes(dataset)
    ours = [name for name in columns["UCI HAR"] if name in OUR_METHODS]
    return table(columns, [name for name in columns["UCI HAR"] if name not in ours] + ours)


def quick_on_cmapss() -> str:
    block = block_of("cmapss-quick")
    columns = {
        "RMSE": means(block, "rmse"),
        "Score": means(block, "score"),
        "RMSE without jitter": means(block_of("cmapss-quick", jitter=0.0), "rmse"),
    }
    return table(columns)


def ablations() -> str:
    block = block_of("cmapss-paper")
    columns = {
        "RMSE": means(block, "rmse"),
        "Oracle RMSE": means(block, "rmse", oracle=True),
        "The paper's RMSE": the_papers(block, "rmse"),
        "RMSE under `quick`": means(block_of("cmapss-quick"), "rmse"),
        "DSADS accuracy under `quick`": means(block_of("dsads", "dsads"), "accuracy"),
    }
    return table(columns, [*paper.ABLATIONS, "SEA++"])


def best_on_cmapss() -> str:
    block, longer = block_of("cmapss-best"), block_of("cmapss-best", window=90, padding=70, patch=15)
    return table(
        {
            "RMSE": means(block, "rmse"),
            "Score": means(block, "score"),
            "RMSE without dev": fresh_means(block, "rmse"),
            "RMSE, longer windows": means(longer, "rmse"),
            "Score, longer windows": means(longer, "score"),
        }
    )


def quick_on_dsads() -> str:
    block = block_of("dsads", "dsads")
    return table({"Accuracy": means(block, "accuracy"), "Macro-F1": means(block, "macro_f1")})


def of_the_measure(title: str) -> str:
    """The table of that title in what `seabench measure` wrote."""
    text = (RESULTS / "adapt" / "tables.md").read_text(encoding="utf-8")
    return text.split(f"## {title}\n\n")[1].split("\n## ")[0]


TABLES: dict[str, Callable[[], str]] = {
    "paper": at_the_papers_protocol,
    "by scenario": by_scenario,
    "adatime": at_adatimes_protocol,
    "quick cmapss": quick_on_cmapss,
    "ablations": ablations,
    "best cmapss": best_on_cmapss,
    "quick dsads": quick_on_dsads,
    "left open": validation_tables.what_the_paper_leaves_open,
    "against source": validation_tables.against_source,
    "adapt": lambda: of_the_measure("Auto beside other methods"),
    "adapt of itself": lambda: of_the_measure("What it says of itself, without labels"),
    "selection rules": lambda: of_the_measure("The selection rules"),
}


def filled(text: str) -> str:
    return PLACE.sub(lambda found: f"{found[1]}{TABLES[found[2]]()}{found[3]}", text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(filled(page.read_text(encoding="utf-8")), encoding="utf-8")
