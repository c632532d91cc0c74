"""The measure's rows as tables. Each figure is a mean over problems."""

from collections.abc import Callable, Iterator

import pandas as pd
from tabulate import tabulate

from seabench.adapting.measure.problems import PROBLEMS, Problem
from seabench.adapting.measure.scoring import METHODS
from seabench.studies.selection import LABEL_FREE

ACCURACY, TURBOFANS, BATTERIES = "Accuracy", "RMSE, C-MAPSS", "RMSE, batteries"
Figures = dict[str, float]


def _metric(problem: Problem) -> str:
    return BATTERIES if problem.data == "batteries" else TURBOFANS if problem.data.startswith("cmapss") else ACCURACY


def _groups(by_kind: bool) -> Iterator[tuple[str, str, list[str]]]:
    """Each group's title, its part, and its problems' names."""
    titles = {each: _metric(each) + (f", {each.kind}" if by_kind else "") for each in PROBLEMS}
    for title in sorted(dict.fromkeys(titles.values()), key=lambda title: not title.startswith(ACCURACY)):
        for part in ("development", "held out"):
            yield title, part, [each.name for each in PROBLEMS if (titles[each], each.part) == (title, part)]


def _table(title: str, rows: pd.DataFrame, figures: Callable[[pd.DataFrame], Figures], by_kind: bool) -> str:
    lines = []
    for group, part, names in _groups(by_kind):
        if len(mine := rows[rows["problem"].isin(names)]):
            lines.append({"": group, "Part": part, "Problems": mine["problem"].nunique(), **figures(mine)})
    cells = [{name: None if pd.isna(value) else value for name, value in line.items()} for line in lines]
    return f"## {title}\n\n{tabulate(cells, 'keys', 'github', floatfmt='.1f')}\n" if lines else ""


def _means(rows: pd.DataFrame, titles: dict[str, str]) -> Figures:
    """A variant that lacks some of the problems has no mean."""
    scores = rows.pivot(index="problem", columns="variant", values="score").reindex(columns=list(titles))
    return dict(zip(titles.values(), scores.mean(skipna=False)))


def _comparison(rows: pd.DataFrame) -> Figures:
    ours = {"adapt": "Auto", "classes": "Auto, --classes", "labels": "Auto, --labels"}
    return _means(rows, {name: name for name in METHODS} | ours)


def _ablation(rows: pd.DataFrame) -> Figures:
    parts = ("kernel", "trees", "rescale", "smooth", "balance")
    return _means(rows, {"adapt": "Auto"} | {f"no {part}": f"No {part}" for part in parts})


def _honesty(rows: pd.DataFrame) -> Figures:
    """A problem without a range counts as a miss."""
    rows = rows.reindex(columns=["score", "low", "high", "confidence", "surest_half", "inside"]).astype(float)
    return {
        "Range holds": int(rows["score"].between(rows["low"], rows["high"]).sum()),
        "No range": int(rows["low"].isna().sum()),
        "Width": (rows["high"] - rows["low"]).mean(),
        "Score": rows["score"].mean(),
        "Confidence": rows["confidence"].mean(),
        "Surest half": rows["surest_half"].mean(),
        "Inside the 90% interval": rows["inside"].mean(),
    }


def _rules(rows: pd.DataFrame) -> Figures:
    """The score of each rule's pick. Failed runs are not in the pool."""
    rows = rows.dropna(subset="score")
    scores = rows.groupby("problem")["score"]
    is_accuracy = rows["problem"].isin([each.name for each in PROBLEMS if _metric(each) == ACCURACY]).all()
    best, random = (scores.max() if is_accuracy else scores.min()).mean(), scores.mean().mean()
    picks = {
        rule: rows.sort_values(rule, kind="stable").groupby("problem")["score"].first().mean() for rule in LABEL_FREE
    }
    closed = {f"Gap closed by {rule}, %": 100 * (picks[rule] - random) / (best - random) for rule in LABEL_FREE[:2]}
    return {"Best": best, "Random": random, **picks, **closed}


def everything(adapt: pd.DataFrame, methods: pd.DataFrame) -> str:
    """All the tables in Markdown, from the rows of `adapt.csv` and `methods.csv`."""
    both = pd.DataFrame([*adapt.to_dict("records"), *methods.to_dict("records")], columns=adapt.columns)
    tables = [
        _table("Auto beside other methods", both, _comparison, by_kind=True),
        _table("Auto without one part", adapt, _ablation, by_kind=True),
        _table("What it says of itself, without labels", adapt[adapt["variant"] == "adapt"], _honesty, by_kind=False),
        _table("What it says of itself, with labels", adapt[adapt["variant"] == "labels"], _honesty, by_kind=False),
        _table("The selection rules", methods, _rules, by_kind=False),
    ]
    return "\n".join(filter(None, tables))
