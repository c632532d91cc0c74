"""The options that say how to read a user's data. The command line and the API take them under these names."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Columns:
    """How to read a user's long table."""

    domain_column: str | None = None
    label_column: str | None = None
    window: int | None = None
    group_column: str | None = None
    time_column: str | None = None
    condition_column: str | None = None
    ignore_columns: Sequence[str] = ()
    stride: int | None = None
    task: str | None = None
    decimal: str | None = None
    date_format: str | None = None
