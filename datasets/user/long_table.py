"""A user's long tables: one row per time step, one column per sensor."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seabench.datasets.domain import Dataset
from seabench.datasets.errors import DataError
from seabench.datasets.scaling import Normalise
from seabench.datasets.splits import hold_out
from seabench.datasets.user import cells, table_files
from seabench.datasets.user.assembly import LEAST_GROUPS, check_domain_count, described, split_domain, with_whole
from seabench.datasets.user.labels import interpret
from seabench.datasets.user.recordings import ROLES, gather
from seabench.datasets.windows import check_shape, cut

ENOUGH_WINDOWS = 50_000
"""By default windows start at every row, unless a domain would then have far more than this many."""


def from_tables(name: str, files: Sequence[Path], normalise: Normalise, **options: Any) -> Dataset:
    needed = ["label_column", "window"] + ["domain_column"] * (len(files) == 1)
    if missing := [f"--{option.replace('_', '-')}" for option in needed if options[option] is None]:
        raise DataError(f"A table needs {' and '.join(missing)}.")
    length = options["window"]
    check_shape(1, length)
    if options["stride"] is not None and options["stride"] < 1:
        raise DataError(f"--stride must be at least 1, not {options['stride']}.")
    if normalise == "window":
        raise DataError("normalise=window is for windows that are already cut. Choose from: zscore, minmax, none.")
    table_files.check_size(files)
    roles = {role: options[f"{role}_column"] for role in ROLES if options[f"{role}_column"]}
    spelling = {option: options[option] for option in ("decimal", "date_format")}
    sheets = [table_files.read_sheet(file, list(roles.values())) for file in files]
    data = gather(sheets, roles, ignored=options["ignore_columns"], **spelling)
    del sheets
    codes, names = cells.ranked(data.text["domain"])
    check_domain_count(len(names))
    stride = options["stride"] or max(1, min(length // 4, int(np.bincount(codes).max()) // ENOUGH_WINDOWS))
    labelling = interpret(data.text["label"], data.label_values, codes, options["task"])

    domains, notes, firsts = {}, list(data.notes), data.sizes.cumsum() - data.sizes
    for index, domain in enumerate(names):
        rows, sizes = slice(*np.searchsorted(codes, [index, index + 1])), data.sizes[codes[firsts] == index]
        windows = cut(data.signal[rows], sizes, length, stride, labelling.values[rows])
        if short := (sizes < length).sum():
            notes.append(f"Groups shorter than the window, left out: {short:,} of {len(sizes):,} in {domain}")
        if len(windows):
            train, test = hold_out(windows, LEAST_GROUPS[labelling.task])
            conditions = data.text["condition"].iloc[rows].to_numpy(str) if "condition" in roles else None
            holdout = hold_out(train, LEAST_GROUPS[labelling.task])
            built = split_domain(domain, train, test, holdout, normalise, conditions)
            domains[domain] = with_whole(built, windows, data.positions(windows, roles, rows.start))
    if len(domains) < 2:
        raise DataError(
            f"Adaptation needs two domains with a window of {length} rows; {len(domains)} of {len(names)} have one. "
            f"The longest group has {data.sizes.max():,} rows."
        )
    layout = {f"{role}_column": title for role, title in roles.items() if role != "label"} | {"stride": stride}
    return described(name, domains, data.sensors, labelling, notes, layout)
