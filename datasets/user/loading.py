"""A user's path -> the reader for its kind of files."""

from pathlib import Path

from seabench.datasets.domain import Dataset
from seabench.datasets.errors import DataError
from seabench.datasets.scaling import Normalise
from seabench.datasets.user import table_files
from seabench.datasets.user.columns import Columns
from seabench.datasets.user.long_table import from_tables
from seabench.datasets.user.ready_cut import from_cut, read_adatime, read_npz


def load(path: Path, normalise: Normalise, columns: Columns) -> Dataset:
    name = path.resolve().name if path.is_dir() else path.stem
    files = (
        sorted(file for file in path.iterdir() if file.is_file() and file.name[0] not in ".~")
        if path.is_dir()
        else [path]
    )
    tables = [file for file in files if file.suffix.lower() in table_files.SUFFIXES]
    torch_files, numpy_files = ([file for file in files if file.suffix.lower() == end] for end in (".pt", ".npz"))
    if not (torch_files or numpy_files) or (tables and columns.label_column):
        if path.is_dir() and not tables:
            raise DataError(f"{path} holds no data: no {', '.join(table_files.SUFFIXES)}, .npz or .pt file.")
        return from_tables(name, tables or files, normalise, **vars(columns))
    if extra := [option for option, value in vars(columns).items() if value and option != "task"]:
        raise DataError(
            f"--{extra[0].replace('_', '-')} is for tables. {path.name} holds windows that are already cut."
        )
    domains, sensors = (read_adatime(torch_files), None) if torch_files else read_npz(numpy_files)
    return from_cut(name, domains, sensors, columns.task, normalise)
