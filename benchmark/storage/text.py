"""Users' text in file names, CSV cells and lists of settings."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from typing import Any


def pairs(settings: Mapping[str, Any]) -> str:
    """As `--set` takes them."""
    return " ".join(f"{key}={value}" for key, value in settings.items() if value is not None)


def slug(*parts: object) -> str:
    """A file name's stem that is safe everywhere, whatever the users' text."""
    return "_".join(re.sub(r"[^A-Za-z0-9+-]+", "-", str(part)).strip("-")[:32] for part in parts)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe."""
    risky = isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) and not re.fullmatch(r"[+-]?[\d.]+", value)
    return f"'{value}" if risky else value


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(as_text, row) for row in rows)
    return text.getvalue()
