"""Rows that compete on the same problems: a block's scenarios, or whole data sets. Bounds do not compete."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seabench.datasets.metrics import HIGHER_IS_BETTER
from seabench.reporting import significance
from seabench.reporting.blocks import Block
from seabench.reporting.rows import Row
from seabench.reporting.wording import TITLES, p_clause
from seabench.storage.text import counted


@dataclass(frozen=True)
class Contest:
    rows: list[Row]
    scores: np.ndarray
    """(rows, problems): means over seeds."""
    metrics: list[str]
    """One per problem."""
    problem: str
    """What a problem is: a "scenario" or a "data set"."""
    subject: str
    """The metric and the data, for a caption."""

    @cached_property
    def merits(self) -> np.ndarray:
        """The scores, with such signs that higher is better."""
        return self.scores * [1 if metric in HIGHER_IS_BETTER else -1 for metric in self.metrics]

    @cached_property
    def mean_ranks(self) -> dict[Row, float]:
        """Best first."""
        ranks = zip(self.rows, significance.ranks(self.merits).mean(1))
        return dict(sorted(ranks, key=lambda entry: entry[1]))

    @cached_property
    def friedman(self) -> significance.Friedman | None:
        return significance.friedman(self.merits) if len(self.rows) >= 3 else None

    @property
    def problems(self) -> str:
        return counted(len(self.metrics), self.problem)

    def mean(self, row: Row) -> float:
        return self.scores[self.rows.index(row)].mean()

    def tally(self, row: Row, reference: Row) -> significance.Tally:
        return significance.tally(self.merits[self.rows.index(row)], self.merits[self.rows.index(reference)])

    def paired_p(self, reference: Row) -> dict[Row, float]:
        """Of each other row against `reference`. Empty where the problems are too few for any to be significant."""
        if len(self.metrics) < significance.scenarios_needed(1):
            return {}
        theirs = self.scores[self.rows.index(reference)]
        others = [(row, scores) for row, scores in zip(self.rows, self.scores) if row is not reference]
        return {row: significance.paired_p(scores, theirs) for row, scores in others}

    def corrected_p(self, paired: dict[Row, float]) -> dict[Row, float]:
        """Holm's correction of `paired_p`, and as empty where the problems are too few for so many comparisons."""
        if not paired or len(self.metrics) < significance.scenarios_needed(len(paired)):
            return {}
        return dict(zip(paired, significance.holm(list(paired.values()))))

    def verdict(self) -> str:
        """Friedman's test, as a sentence or two."""
        test = self.friedman
        if test is None:
            return ""
        if test.p is None:
            return f"With {self.problems}, Friedman's test cannot be significant: there are too few {self.problem}s."
        if not test.significant:
            return f"Friedman's test finds no difference between the methods ({p_clause(test.p)})."
        return (
            f"Friedman's test finds that the methods differ ({p_clause(test.p)}). Mean ranks more than "
            f"{test.critical_difference:.2f} apart differ at the 5% level (Nemenyi's test)."
        )


def _entrants(block: Block, metric: str) -> list[Row]:
    return [row for row in block.complete_rows(metric) if not row.is_bound]


def over_scenarios(block: Block, metric: str) -> Contest | None:
    if not (rows := _entrants(block, metric)):
        return None
    scores = np.array([row.values(metric, block.scenarios).mean(1) for row in rows])
    return Contest(rows, scores, [metric] * len(block.scenarios), "scenario", f"{TITLES[metric]} on {block.subject}")


def main_blocks(found: Sequence[Block]) -> list[Block]:
    """One for each data set that has scores."""
    return [block for block in found if not block.contrast and block.scenarios]


def over_datasets(found: Sequence[Block]) -> Contest | None:
    """The rows that are complete on each of the `main_blocks`, by their means in each one's main metric."""
    main = main_blocks(found)
    if len(main) < 2:
        return None
    entrants = [{row.name: row for row in _entrants(block, block.metrics[0])} for block in main]
    rows, scores = [], []
    for name in (name for name in entrants[0] if all(name in by_name for by_name in entrants)):
        parts = [by_name[name] for by_name in entrants]
        scores.append([row.values(block.metrics[0], block.scenarios).mean() for block, row in zip(main, parts)])
        # One row of all the parts' runs, so that it has the marks of them all.
        runs = {((run.run.dataset, run.id), run.run.seed): run for row in parts for run in row.runs.values()}
        rows.append(replace(parts[0], runs=runs))
    if len(rows) < 2:
        return None
    subject = ", ".join(f"{TITLES[block.metrics[0]]} on {block.title}" for block in main)
    return Contest(rows, np.array(scores), [block.metrics[0] for block in main], "data set", subject)
