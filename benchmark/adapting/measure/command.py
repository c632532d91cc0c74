"""The command: score the problems that the folder lacks, and write the tables."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from seabench.adapting.measure import files, scoring, tables
from seabench.adapting.measure.problems import PROBLEMS
from seabench.datasets.public.files import data_folder
from seabench.errors import UsageError
from seabench.storage.store import Store

PARTS = {"adapt": scoring.adapt_rows, "methods": scoring.method_rows}


def stored_rows(folder: Path, part: str) -> pd.DataFrame:
    path = folder / f"{part}.csv"
    return pd.read_csv(path) if path.exists() else pd.DataFrame(columns=["problem", "variant", "score"])


def measure(
    out: str | Path = "measure",
    *,
    data_dir: str | Path | None = None,
    parts: Sequence[str] = tuple(PARTS),
    only: Sequence[str] = (),
) -> None:
    """Write `adapt.csv`, `methods.csv` and `tables.md`, and print the last.

    Args:
        out: the folder of results. The problems' files and runs go in its folder `work`.
        data_dir: where the data sets lie.
        parts: `adapt` scores that command, and `methods` the methods beside it and the rules.
        only: the data sets to score. By default, all.
    """
    known = list(dict.fromkeys(problem.data for problem in PROBLEMS))
    if unknown := [name for name in only if name not in known]:
        raise UsageError(f"The measure has no data set {unknown[0]!r}. Choose from: {', '.join(known)}.")
    store = Store(out)
    for part in parts:
        for problem in (problem for problem in PROBLEMS if problem.data in (only or known)):
            stored = stored_rows(store.folder, part)
            if problem.name in set(stored["problem"]):
                continue
            print(f"{part}: {problem.name}", flush=True)
            file = files.write(problem, data_folder(data_dir), store.folder / "work")
            rows = [{"problem": problem.name, **row} for row in PARTS[part](problem, file, file.path.with_suffix(""))]
            table = pd.DataFrame([*stored.to_dict("records"), *rows])
            store.write(f"{part}.csv", table.to_csv(index=False, float_format="%.5g", lineterminator="\n"))
    text = tables.everything(*(stored_rows(store.folder, part) for part in PARTS))
    store.write("tables.md", text)
    print(text)
