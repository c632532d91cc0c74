"""Which files a user's path holds, their tables, and the domain that each one's place implies."""

import re
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from seabench.datasets.disk import ARCHIVE_ERRORS, MAX_MEMBER_BYTES, holds_results
from seabench.datasets.domain import natural
from seabench.datasets.errors import DataError
from seabench.datasets.user import cells, table_files
from seabench.datasets.user.layout import Layout
from seabench.datasets.user.sheets import Sheet

MAX_FILES = 100_000
ARRAY_SUFFIXES = (".npz", ".pt")
SUPPORTED = "CSV or TSV (also .gz, .bz2, .xz or .zst), a workbook, Parquet, Feather, .npz, .pt, or a .zip of these"


@dataclass
class Contents:
    root: Path
    """The deepest folder that holds all the files that are read."""
    tables: list[Path] = field(default_factory=list)
    arrays: list[Path] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def name_of(self, file: Path) -> str:
        return file.relative_to(self.root).as_posix()

    def notes(self) -> list[str]:
        return [f"Files skipped: {cells.listed(self.skipped)}"] if self.skipped else []

    @property
    def is_tree(self) -> bool:
        return any(file.parent != self.root for file in self.tables)


@contextmanager
def opened(path: Path, tables_first: bool = True) -> Iterator[Contents]:
    """The files at `path`: one file, a folder with all below it, or a zip archive, which is unpacked for the time.

    Where there are both tables and ready-cut windows, `tables_first` says which to read.
    """
    try:
        if path.suffix.lower() == ".zip" and path.is_file():
            with tempfile.TemporaryDirectory() as scratch:
                yield _of_folder(_unpacked(path, Path(scratch, path.stem)), path.name, tables_first)
        elif path.is_dir():
            yield _of_folder(path, str(path), tables_first)
        elif path.suffix.lower() in ARRAY_SUFFIXES:
            yield Contents(path.parent, arrays=[path])
        else:
            yield Contents(path.parent, tables=[path])
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error}") from None


def _unpacked(path: Path, folder: Path) -> Path:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            if size > MAX_MEMBER_BYTES or len(archive.infolist()) > MAX_FILES:
                raise DataError(
                    f"{path.name} is over the limit of {MAX_MEMBER_BYTES >> 30} GiB unpacked, or {MAX_FILES:,} files."
                )
            folder.mkdir()
            archive.extractall(folder)
    except (*ARCHIVE_ERRORS, RuntimeError) as error:  # the last, if it is encrypted
        raise DataError(f"Cannot unpack {path.name}: {error}") from None
    return folder


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """The files below `folder`, and the folders that are not entered. Hidden entries are passed over."""
    visited.add(folder.resolve())
    for entry in sorted(folder.iterdir(), key=lambda entry: natural(entry.name)):
        if entry.name.startswith((".", "~$", "__MACOSX")):
            continue
        if entry.is_dir() and entry.resolve() not in visited and not holds_results(entry):
            yield from _walk(entry, visited)
        else:
            yield entry


def _of_folder(folder: Path, shown: str, tables_first: bool) -> Contents:
    entries = []
    for entry in _walk(folder, set()):
        entries.append(entry)
        if len(entries) > MAX_FILES:
            raise DataError(f"{shown} holds more than the limit of {MAX_FILES:,} files.")
    files = [entry for entry in entries if entry.is_file() and entry.stat().st_size]
    tables = [file for file in files if table_files.format_of(file) in table_files.TABLE_SUFFIXES]
    arrays = [file for file in files if file.suffix.lower() in ARRAY_SUFFIXES]
    if not (tables or arrays):  # a .txt beside other data is mostly its description
        texts = (file for file in files if table_files.format_of(file) in table_files.PLAIN_TEXT_SUFFIXES)
        tables = [file for file in texts if not file.name.lower().startswith(("readme", "licen"))]
    if tables and arrays:
        tables, arrays = (tables, []) if tables_first else ([], arrays)
    read = set(tables or arrays)
    skipped = [f"{entry.relative_to(folder).as_posix()} ({_why(entry)})" for entry in entries if entry not in read]
    if not read:
        found = f" It has: {cells.listed(skipped, 10)}." if skipped else ""
        raise DataError(f"{shown} holds no data in a supported format: {SUPPORTED}.{found}")
    root = min(read).parent
    while not all(file.is_relative_to(root) for file in read):
        root = root.parent
    return Contents(root, tables, arrays, skipped)


def _why(entry: Path) -> str:
    if entry.is_dir():
        return "results" if holds_results(entry) else "a link to a folder that is read"
    if not entry.is_file():
        return "not a file"
    if not entry.stat().st_size:
        return "empty"
    supported = (*table_files.TABLE_SUFFIXES, *table_files.PLAIN_TEXT_SUFFIXES, *ARRAY_SUFFIXES, ".zip")
    return "not of the kind that is read" if table_files.format_of(entry) in supported else "unsupported format"


def _partitions(file: Path) -> dict[str, str]:
    """The columns that a partitioned table keeps in its folders' names, as in `site=north/part-0.parquet`."""
    pairs = (unquote(part).partition("=") for part in file.absolute().parent.parts if "=" in part)
    return {name: "" if value == "__HIVE_DEFAULT_PARTITION__" else value for name, _, value in pairs}


def _folder_domain(folder: str) -> str:
    """A folder's path as a domain's name."""
    return "/".join(unquote(part.partition("=")[2]) or part for part in PurePosixPath(folder).parts)


def _implied_domains(contents: Contents, pattern: str | None) -> dict[Path, str]:
    """Each table's domain, if no column gives it: what `pattern` finds in its path, else its folder, else its name."""
    if pattern:
        return {file: _found_in(contents.name_of(file), pattern) for file in contents.tables}
    folders = {file.parent for file in contents.tables} - {contents.root}
    names_differ = len({folder.name for folder in folders}) == len(folders)
    domains = {}
    for file in contents.tables:
        if file.parent == contents.root:
            domains[file] = table_files.stem_of(file)
        else:
            domains[file] = _folder_domain(file.parent.name if names_differ else contents.name_of(file.parent))
    return domains


def possible_domains(file: Path, implied: str, trained: Layout) -> list[str]:
    """The domains that a new file's place could mean, the likeliest first, as it may lie anywhere.

    `implied` is its domain among the files that came with it, and `trained` says how a model's files were laid out.
    """
    parts = file.absolute().parts[1:]
    tails = [parts[start:] for start in range(len(parts))]  # from the whole path to the name alone
    by_name = [implied, table_files.stem_of(file)]
    by_folder = [_folder_domain("/".join(tail[:-1])) for tail in tails[:-1]]
    by_pattern = []
    if pattern := trained.domain_pattern:
        paths = ["/".join(tail) for tail in reversed(tails)]
        by_pattern = [_found_in(path, pattern) for path in paths if re.search(pattern, path)]
    return by_pattern + (by_folder + by_name if trained.folders_are_domains else by_name + by_folder[-1:])


def _found_in(path: str, pattern: str) -> str:
    """What the first group of `pattern`, or all of it, matches in `path`."""
    try:
        match = re.search(pattern, path)
    except re.error as error:
        raise DataError(f"--domain-pattern {pattern!r} is not a regular expression: {error}") from None
    if not (match and match[0]):
        raise DataError(f"--domain-pattern {pattern!r} finds no name in {path}.")
    return next(filter(None, match.groups()), match[0])


def read_tables(contents: Contents, wanted: Sequence[str], domain_pattern: str | None = None) -> list[Sheet]:
    """Every table, with the domain that its place implies, and those `wanted` columns that its folders' names hold."""
    table_files.check_size(contents.tables)
    sheets = []
    for file, domain in _implied_domains(contents, domain_pattern).items():
        in_path = {cells.key(name): value for name, value in _partitions(file).items()}
        for sheet in table_files.read_sheets(file, contents.name_of(file), wanted, contents.skipped):
            for name in wanted:
                if cells.key(name) in in_path and not sheet.has(name):
                    sheet = sheet.with_constant(name, in_path[cells.key(name)])
            # The worksheets of a single workbook are domains; among several, they are recordings.
            sheets.append(sheet if sheet.domain and len(contents.tables) == 1 else replace(sheet, domain=domain))
    return sheets
