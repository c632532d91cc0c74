"""One table file, as users save it -> its sheets."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from seabench.datasets.disk import ARCHIVE_ERRORS
from seabench.datasets.errors import DataError
from seabench.datasets.user.headers import TITLE_LINES, Merit, best_header, find_header
from seabench.datasets.user.sheets import Sheet
from seabench.datasets.windows import MAX_SENSORS

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")
FEATHER_SUFFIXES = (".feather", ".arrow")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", *WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES, *FEATHER_SUFFIXES)
PLAIN_TEXT_SUFFIXES = (".txt", ".dat", ".log")
UNSUPPORTED_SUFFIXES = (
    *(".json", ".jsonl", ".ndjson", ".xml", ".html", ".yaml", ".pdf", ".doc", ".docx", ".tar", ".tgz", ".7z", ".rar"),
    *(".npy", ".mat", ".h5", ".hdf5", ".nc", ".tdms", ".mf4", ".edf", ".wav", ".pkl", ".pickle", ".db", ".sqlite"),
)
DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(str(path), "zstd"),
}
MAX_TEXT_BYTES = 2 << 30
MAX_CELLS = 250_000_000
MAX_COLUMNS = 4 * MAX_SENSORS
_READ_ERRORS = (*ARCHIVE_ERRORS, lzma.LZMAError, csv.Error, pd.errors.ParserError, pa.ArrowException)


def _uncompressed_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in DECOMPRESSORS else path


def format_of(path: Path) -> str:
    """`.csv` for both `a.CSV` and `a.csv.gz`."""
    return _uncompressed_name(path).suffix.lower()


def stem_of(path: Path) -> str:
    return _uncompressed_name(path).stem


def _open(path: Path) -> IO[bytes]:
    return DECOMPRESSORS.get(path.suffix.lower(), lambda path: path.open("rb"))(path)


def _unpacked_size(path: Path) -> int:
    """Counted no further than just past the limit."""
    if path.suffix.lower() in DECOMPRESSORS:
        size = 0
        with _open(path) as file:
            while size <= MAX_TEXT_BYTES and (chunk := file.read(1 << 24)):
                size += len(chunk)
        return size
    if format_of(path) in WORKBOOK_SUFFIXES and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as workbook:
            return sum(entry.file_size for entry in workbook.infolist())
    return path.stat().st_size


def check_size(paths: Sequence[Path]) -> None:
    size = 0
    for path in paths:
        try:
            size += _unpacked_size(path)
        except _READ_ERRORS as error:
            raise DataError(f"Cannot read {path.name} as a table: {error}") from None
        if size > MAX_TEXT_BYTES:
            raise DataError(
                f"With {path.name}, the tables are too large; the limit is {MAX_TEXT_BYTES >> 30} GiB unpacked."
            )


def _read_text(path: Path, name: str, wanted: Sequence[str]) -> Sheet:
    with io.TextIOWrapper(_open(path), encoding="utf-8-sig") as file:
        header = find_header(list(islice(file, TITLE_LINES)), wanted, name)
    width = len(header.titles)
    if width > MAX_COLUMNS:
        raise DataError(f"{name} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
    with io.TextIOWrapper(_open(path), encoding="utf-8-sig") as file:
        for _ in range(header.lines_above):
            file.readline()
        # A spare column takes the empty cell after a trailing separator. The header is read again, as row 0, so
        # that a longer first row is an error and not an index.
        chunks = pd.read_csv(
            file,
            sep=header.separator,
            header=None,
            names=range(width + 1),
            dtype="string[pyarrow]",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            chunksize=50_000,
        )
        frame = pd.concat(chunks).iloc[1:].fillna("")
    last_header_line = header.lines_above + header.lines
    if (spare := frame.pop(width).str.strip() != "").any():
        raise header.too_many_cells(name, last_header_line + spare.idxmax())
    return Sheet.of(frame.set_axis(header.titles, axis=1), name, last_header_line + 1, header.points_by_default)


def _read_workbook(path: Path, name: str, wanted: Sequence[str], skipped: list[str]) -> list[Sheet]:
    """The worksheets that have any of the wanted columns. If there are several, each one's name is its domain."""
    from python_calamine import CalamineError

    try:
        frames = pd.read_excel(path, None, header=None, engine="calamine", keep_default_na=False, na_values=[""])
    except CalamineError as error:
        raise DataError(f"Cannot read {name} as a workbook: {error}") from None
    sheets, merits = {}, {}
    for title, frame in frames.items():
        top = frame.head(TITLE_LINES).astype(object).fillna("").astype(str).to_numpy().tolist()
        if best := best_header(top, wanted):
            merits[title], row = best
            sheets[title] = partial(Sheet.of, frame.iloc[row + 1 :].set_axis(top[row], axis=1), first_line=row + 2)
    if not sheets:
        raise DataError(f"{name} is empty.")
    most = max(merit.wanted_names for merit in merits.values())
    widest = max(merit.width for merit in merits.values() if merit.wanted_names == most)

    def is_a_table(merit: Merit) -> bool:
        """A target's worksheet may lack the label column."""
        return merit.wanted_names == most or (merit.wanted_names == most - 1 and merit.width >= widest - 1)

    titles = [title for title, merit in merits.items() if is_a_table(merit)]
    skipped += [f"{name} [{title}] (other columns)" for title in sheets if title not in titles]
    if len(titles) == 1:
        return [sheets[titles[0]](name)]
    return [replace(sheets[title](f"{name} [{title}]"), domain=str(title)) for title in titles]


def from_frame(frame: pd.DataFrame, name: str) -> Sheet:
    """A named index counts as columns."""
    indexed = [level for level in frame.index.names if level is not None and level not in frame.columns]
    return Sheet.of(frame.reset_index(indexed) if indexed else frame, name)


def _read_parquet(path: Path, name: str) -> Sheet:
    with pq.ParquetFile(path) as file:
        count = file.metadata.num_rows * file.metadata.num_columns
        if count > MAX_CELLS:
            raise DataError(f"{name} has {count:,} cells; the limit is {MAX_CELLS:,}.")
        return from_frame(file.read(use_pandas_metadata=True).to_pandas(), name)


def read_sheets(path: Path, name: str, wanted: Sequence[str], skipped: list[str]) -> list[Sheet]:
    """The tables in the file at `path`, which messages call `name`.

    `wanted` are column names, by which the header and the separator are found. Worksheets that hold something else
    are added to `skipped`.
    """
    kind = format_of(path)
    if kind in UNSUPPORTED_SUFFIXES:
        raise DataError(f"{name} is in an unsupported format ({kind}). Save it as CSV, Parquet or, for windows, .npz.")
    try:
        if kind in WORKBOOK_SUFFIXES:
            return _read_workbook(path, name, wanted, skipped)
        if kind in PARQUET_SUFFIXES:
            return [_read_parquet(path, name)]
        if kind in FEATHER_SUFFIXES:
            return [from_frame(pd.read_feather(path), name)]
        return [_read_text(path, name, wanted)]
    except UnicodeError:
        what = "is not UTF-8 text" if kind in TABLE_SUFFIXES else "is in an unsupported format, or is not UTF-8 text"
        raise DataError(f"{name} {what}. Save it as CSV UTF-8, or as Parquet.") from None
    except _READ_ERRORS as error:
        raise DataError(f"Cannot read {name} as a table: {str(error).strip()}") from None
