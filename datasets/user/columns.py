"""The options that say how to read a user's data. The command line and the API take them under these names."""

from collections.abc import Sequence
from dataclasses import dataclass

PLACE_ROLES = ("domain", "group", "time", "clock")
"""The roles that say where a row is."""


@dataclass(frozen=True)
class Columns:
    """How to read a user's files. docs/own-data.md explains each option."""

    domain_column: str | None = None
    label_column: str | None = None
    window: int | None = None
    group_column: str | None = None
    time_column: str | Sequence[str] | None = None
    """One column, or a date's and a time's."""
    condition_column: str | None = None
    ignore_columns: Sequence[str] = ()
    stride: int | None = None
    task: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    sensor_columns: Sequence[str] = ()
    sensor_name_column: str | None = None
    """In a table with a row for each time and sensor, the column that names the sensor."""
    domain_pattern: str | None = None
    """A regular expression that finds the domain's name in a file's path."""
    time_step: float | None = None
    """Thin faster recordings to a row every so many seconds, or units of a numeric time column."""
    channels: str | None = None
    """In ready-cut windows, whether the sensors come `first` or `last`: before the steps, or after them."""

    @property
    def time_columns(self) -> tuple[str, ...]:
        return (self.time_column,) if isinstance(self.time_column, str) else tuple(self.time_column or ())

    def roles(self) -> dict[str, str]:
        """The column for each role that has one. `clock` is the time of day beside a date."""
        named = {
            "domain": self.domain_column,
            "group": self.group_column,
            **dict(zip(("time", "clock"), self.time_columns)),
            "condition": self.condition_column,
            "label": self.label_column,
        }
        return {role: name for role, name in named.items() if name}

    def names(self) -> list[str]:
        """Of all the columns that are to be read."""
        return [*self.roles().values(), *self.sensor_columns, *filter(None, [self.sensor_name_column])]
