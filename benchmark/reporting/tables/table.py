"""A table, before it takes a format."""

from typing import Literal, NamedTuple


class Cell(NamedTuple):
    text: str
    spread: str = ""
    mark: Literal["", "best", "second"] = ""

    def __str__(self) -> str:
        return f"{self.text} ± {self.spread}" if self.spread else self.text


class Table(NamedTuple):
    title: str
    caption: str
    """A sentence."""
    header: list[str]
    rows: list[list[Cell]]
    notes: str = ""
    setup: str = ""
    """The protocol and the full settings."""
    key: str = ""
    """What a paper refers to it by."""

    @property
    def small_print(self) -> str:
        return f"{self.notes} Settings: {self.setup}.".strip() if self.setup else self.notes
