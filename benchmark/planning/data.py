"""Where a request's data comes from: a built-in data set, a user's path, or memory."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from seabench.datasets.domain import Dataset, UserDataSettings
from seabench.datasets.public.catalogue import DATASETS
from seabench.datasets.public.files import data_folder
from seabench.datasets.user.columns import Columns
from seabench.errors import UsageError
from seabench.planning.profiles import PROFILES
from seabench.planning.request import Request


class DataSource(NamedTuple):
    settings: type[BaseModel]
    load: Callable[[Any], Dataset]
    """Takes an instance of `settings`."""
    task: str | None = None
    """If it is known before the data is read."""
    name: str = ""
    """Of a built-in data set."""


def in_memory(dataset: Dataset) -> DataSource:
    return DataSource(UserDataSettings, lambda _: dataset, dataset.task, dataset.name)


def named_sources(scenarios: Sequence[str]) -> set[str]:
    """The names before the colons. The scenarios can be parsed properly only once the domains are known."""
    return {name for text in scenarios for name in text.rpartition(":")[0].split("+")}


def find_data(request: Request) -> DataSource:
    name = str(request.dataset or PROFILES[request.profile].dataset)
    if entry := DATASETS.get(name.casefold()):
        if request.columns != Columns():
            raise UsageError(
                f"The column options, --window and --stride are for your own tables. See `seabench list {name}`."
            )
        return DataSource(
            entry.settings, partial(entry.load, data_folder(request.data_dir)), entry.task, name.casefold()
        )
    if not Path(name).exists():
        raise UsageError(f"{name!r} is neither a file nor a data set. Choose from: {', '.join(DATASETS)}.")
    from seabench.datasets.user.loading import load  # imports pandas

    path, sources = Path(name), named_sources(request.scenarios)
    return DataSource(UserDataSettings, lambda settings: load(path, settings.normalise, request.columns, sources))
