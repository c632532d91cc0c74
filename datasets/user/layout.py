"""What a model remembers of how its data was read, so that `predict` reads new data in the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any


@dataclass(frozen=True)
class Layout:
    """Model files store these fields by name. Those that `Columns` has too mean the same here."""

    domain_column: str | None = None
    group_column: str | None = None
    time_column: str | Sequence[str] | None = None
    condition_column: str | None = None
    sensor_name_column: str | None = None
    domain_pattern: str | None = None
    stride: int | None = None
    time_step: float | None = None
    channels: str | None = None
    folders_are_domains: bool | None = None
    usual_step: float | None = None
    """The time between rows in training."""
    step_unit: str | None = None
    usual_decimal: str | None = None
    usual_date_format: str | None = None
    """Training's `--decimal` and `--date-format`, which hold for a new file unless it plainly differs."""

    decimal: str | None = None
    date_format: str | None = None
    domain: str | None = None
    """These three are given to `predict`, and never stored. `domain` says how to scale all the rows."""

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Layout:
        return cls(**{field.name: stored[field.name] for field in fields(cls) if field.name in stored})

    def stored(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}
