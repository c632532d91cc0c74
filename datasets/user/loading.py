"""A user's path -> the reader for its kind of files."""

from collections.abc import Collection
from pathlib import Path

from seabench.datasets.domain import Dataset
from seabench.datasets.errors import DataError
from seabench.datasets.scaling import Normalise, Scaling
from seabench.datasets.user import folders, table_files
from seabench.datasets.user.array_files import read_cuts
from seabench.datasets.user.columns import Columns
from seabench.datasets.user.from_tables import from_tables
from seabench.datasets.user.ready_cut import from_cut


def load(path: Path, normalise: Scaling | Normalise, columns: Columns, sources: Collection[str] = ()) -> Dataset:
    """Read a user's data.

    Args:
        path: a file, a folder or a zip archive.
        normalise: how the domains are scaled; `auto` decides for each scenario.
        columns: how to read the files.
        sources: the domains that the user named as sources, if any. A label such as -1 is a class if they have it.
    """
    name = path.resolve().name if path.is_dir() else table_files.stem_of(path)
    with folders.opened(path, tables_first=bool(columns.label_column)) as contents:
        if contents.tables:
            return from_tables(name, contents, normalise, columns, sources)
        if extra := [option for option, value in vars(columns).items() if value and option not in ("task", "channels")]:
            option = extra[0].replace("_", "-")
            raise DataError(f"--{option} is for tables. {path.name} holds windows that are already cut.")
        cuts, sensors = read_cuts(contents)
    return from_cut(name, cuts, sensors, normalise, columns, sources, contents.notes())
