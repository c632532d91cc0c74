"""`seabench predict`: a model's predictions as CSV, for a file or for rows as they arrive."""

import io
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, cast

import pandas as pd

from seabench.datasets.user.arriving import ArrivingTable
from seabench.datasets.user.inputs import InputReader
from seabench.datasets.user.layout import Layout
from seabench.storage.text import csv_text
from seabench.training.familiar import UnfamiliarData
from seabench.training.model import Model, load_model


def _as_they_arrive(model: Model, layout: dict[str, Any]) -> Iterator[pd.DataFrame]:
    reader = InputReader(model.sensors, model.algorithm.problem.length, model.scalers, Layout.of(model.layout | layout))
    table, said = ArrivingTable(reader), set[str]()
    for windows, positions in table.windows(cast(io.BufferedIOBase, sys.stdin.buffer)):
        for note in reader.notes:
            # The counts cover only the latest rows, so each kind of repair is named once, without its count.
            kind, counts = re.subn(r": [\d,]+$", "", note)
            if kind not in said and not kind.startswith("Recordings shorter"):
                said.add(kind)
                print(f"{kind}, first by line {table.lines_read:,}" if counts else note, file=sys.stderr)
        reader.notes.clear()
        yield model.table_for(windows, positions)


def print_predictions(model: str, file: str = "-", plugins: Sequence[str] = (), **layout: Any) -> None:
    """`file` is a path, or `-` for standard input. `layout` is as for `Model.predict`."""
    loaded, warned = load_model(model, plugins), set[str]()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UnfamiliarData)
        tables = _as_they_arrive(loaded, layout) if file == "-" else [loaded.predict(file, **layout)]
        for index, table in enumerate(tables):
            for message in {str(warning.message) for warning in caught} - warned:
                warned.add(message)
                print(f"Warning: {message}", file=sys.stderr)
            caught.clear()
            header = [] if index else [table.columns]
            print(csv_text([*header, *table.itertuples(index=False)]), end="", flush=True)
