"""What a block's results say, in a few sentences."""

from seabench.reporting import contests, significance
from seabench.reporting.blocks import Block
from seabench.reporting.contests import Contest
from seabench.reporting.rows import Row, footnotes
from seabench.reporting.tables.ranking import ranking
from seabench.reporting.wording import TITLES, arrow, number, p_clause
from seabench.storage.text import counted


def _against(contest: Contest, best: Row, other: Row) -> str:
    """The correction covers every row, as `best` was picked from among them all."""
    wins, ties, losses = contest.tally(best, other)
    corrected = contest.corrected_p(contest.paired_p(other))
    if not corrected:
        judgement = "there are too few scenarios to tell whether that is noise"
    elif corrected[best] <= significance.ALPHA:
        judgement = f"that is significant (corrected {p_clause(corrected[best])})"
    else:
        judgement = f"that may be noise (corrected {p_clause(corrected[best])})"
    return (
        f"Against {other.label}, at {number(contest.mean(other), contest.metrics[0])}, it wins "
        f"{counted(wins, 'scenario')}, ties {ties} and loses {losses}; {judgement}."
    )


def _with_labels(block: Block, contest: Contest) -> list[str]:
    metric = block.metrics[0]
    best = contest.rows[contest.merits.mean(1).argmax()]
    claim = "the best mean" if len(contest.rows) > 1 else "a mean"
    sentences = [
        f"On {block.subject}, {best.label} has {claim} {TITLES[metric]} over {contest.problems}: "
        f"{number(contest.mean(best), metric)}."
    ]
    rivals = [row for row in contest.rows if row.name == "Source" or row is block.reference(contest.rows)]
    sentences += [_against(contest, best, rival) for rival in rivals if rival is not best]
    if incomplete := [row.label for row in block.rows if not row.is_complete(metric, block.scenarios)]:
        sentences.append(f"Incomplete, and so not compared: {', '.join(incomplete)}.")
    return sentences + footnotes([best, *rivals])


def _without_labels(block: Block) -> list[str]:
    tables = {pair: ranking(block, pair) for pair in block.all_scenarios if pair not in block.scenarios}
    firsts = [f"{table.rows[0][0]} on {arrow(pair)}" for pair, table in tables.items() if table]
    return (
        [f"Where {block.subject} has no labels, the label-free ranking puts first: {', '.join(firsts)}."]
        if firsts
        else []
    )


def finding(block: Block) -> list[str]:
    """The main sentence first."""
    contest = contests.over_scenarios(block, block.metrics[0])
    sentences = (_with_labels(block, contest) if contest else []) + _without_labels(block)
    return sentences or [f"On {block.subject}, no method that can be ranked has all its runs yet."]
