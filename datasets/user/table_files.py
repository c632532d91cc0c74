"""One table file, as users save it -> its cells. Columns are keyed without regard to case; rows by (file, line)."""

import csv
import unicodedata
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from seabench.datasets.errors import DataError
from seabench.datasets.windows import MAX_SENSORS

SUFFIXES = (".csv", ".tsv", ".tab", ".parquet", ".pq")
SEPARATORS = ",;\t|"
TITLE_LINES = 200
MAX_TEXT_BYTES = 2 << 30
MAX_CELLS = 250_000_000
MAX_COLUMNS = 4 * MAX_SENSORS


class Sheet(NamedTuple):
    name: str
    columns: dict[str, pd.Series]
    """By `key` of their names."""
    commas_separate: bool = True
    unnamed: int = 0
    """Columns that have values but no name, such as a saved index."""


def key(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).split()).casefold()


def check_size(paths: Sequence[Path]) -> None:
    size = sum(path.stat().st_size for path in paths)
    if size > MAX_TEXT_BYTES:
        raise DataError(f"The tables take {size / 2**30:.1f} GiB; the limit is {MAX_TEXT_BYTES >> 30} GiB.")


def from_frame(frame: pd.DataFrame, name: str, first_line: int = 1, commas_separate: bool = True) -> Sheet:
    index = pd.MultiIndex.from_product([[name], range(first_line, first_line + len(frame))])
    columns: dict[str, pd.Series] = {}
    unnamed = 0
    for title, cells in frame.items():
        if not key(title) or key(title).startswith("unnamed: "):
            unnamed += bool(cells.replace("", None).notna().any())
        elif key(title) in columns:
            raise DataError(f"{name} has two columns named {str(title).strip()!r}. Rename or remove one.")
        else:
            columns[key(title)] = cells.set_axis(index).rename(str(title).strip())
    return Sheet(name, columns, commas_separate, unnamed)


def _find_header(lines: Sequence[str], wanted: Sequence[str], name: str) -> tuple[int, str, list[str]]:
    """The first line, and the separator, with the most of the wanted names and then the most cells."""
    keys = set(map(key, wanted))
    candidates = [
        (len(keys & set(map(key, cells))), sum(map(bool, cells)) > 1, -number, len(cells), separator, cells)
        for number, line in enumerate(lines)
        for separator in SEPARATORS
        for cells in csv.reader([line.rstrip("\r\n")], delimiter=separator, skipinitialspace=True)
        if any(cells)
    ]
    if not candidates:
        raise DataError(f"{name} is empty.")
    _, _, number, _, separator, cells = max(candidates)
    return -number, separator, cells


def _read_text(path: Path, wanted: Sequence[str]) -> Sheet:
    with path.open(encoding="utf-8-sig") as file:
        number, separator, header = _find_header(list(islice(file, TITLE_LINES)), wanted, path.name)
        if len(header) > MAX_COLUMNS:
            raise DataError(f"{path.name} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}.")
        file.seek(0)
        for _ in range(number):
            file.readline()
        # A spare column takes the empty cell after a trailing separator. The header is read again, as row 0, so
        # that a longer first row is an error and not an index.
        options = {"header": None, "names": range(len(header) + 1), "na_filter": False, "skip_blank_lines": False}
        chunks = pd.read_csv(
            file, sep=separator, dtype="string[pyarrow]", skipinitialspace=True, chunksize=50_000, **options
        )
        frame = pd.concat(chunks).iloc[1:].fillna("")
    if (spare := frame.pop(len(header)).str.strip() != "").any():
        raise DataError(
            f"{path.name}, line {number + 1 + spare.idxmax()} has more cells than the header. "
            f"A value that contains {separator!r} must be in quotes."
        )
    return from_frame(frame.set_axis(header, axis=1), path.name, number + 2, separator == ",")


def _read_parquet(path: Path) -> Sheet:
    size = pq.read_metadata(path)
    if size.num_rows * size.num_columns > MAX_CELLS:
        raise DataError(f"{path.name} has {size.num_rows * size.num_columns:,} cells; the limit is {MAX_CELLS:,}.")
    frame = pd.read_parquet(path)
    return from_frame(frame.reset_index() if any(frame.index.names) else frame, path.name)


def read_sheet(path: Path, wanted: Sequence[str]) -> Sheet:
    """`wanted` are column names, by which the header and the separator are found."""
    try:
        return _read_parquet(path) if path.suffix.lower() in (".parquet", ".pq") else _read_text(path, wanted)
    except UnicodeError:
        raise DataError(f"{path.name} is not UTF-8 text. Save it as CSV UTF-8, or as Parquet.") from None
    except (OSError, csv.Error, pd.errors.ParserError, pa.ArrowException) as error:
        raise DataError(f"Cannot read {path.name} as a table: {str(error).strip()}") from None
