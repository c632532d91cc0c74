"""A table's Markdown, CSV and terminal forms. In all of them, users' text stays text."""

import re
from collections.abc import Sequence

from tabulate import tabulate

from seabench.reporting.tables.table import Cell, Table
from seabench.storage.text import csv_text


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _grid(header: Sequence[str], rows: Sequence[Sequence[str]], style: str) -> str:
    alignment = ["left", *["right"] * (len(header) - 1)] if rows else None
    return tabulate(rows, header, tablefmt=style, disable_numparse=True, colalign=alignment)


def terminal(table: Table) -> str:
    """Only the last column keeps its spread, so that twelve scenarios fit a screen."""
    rows = [[printable(text) for text in (*(cell.text for cell in row[:-1]), str(row[-1]))] for row in table.rows]
    body = _grid(list(map(printable, table.header)), rows, "simple")
    heading = f"{table.title}: {table.setup or table.caption}"
    return "\n".join(filter(None, [printable(heading), body, printable(table.notes)]))


def _markdown_text(text: str) -> str:
    text = re.sub(r"[\\`*|~$]|(?<!\w)_|_(?!\w)|(?<=\])[(\[]", r"\\\g<0>", printable(text))
    return text.replace("&", "&amp;").replace("<", "&lt;")


def markdown(tables: Sequence[Table]) -> str:
    def show(cell: Cell) -> str:
        text = {"": "{}", "best": "**{}**", "second": "<u>{}</u>"}[cell.mark].format(_markdown_text(cell.text))
        return str(cell._replace(text=text))

    parts = []
    for table in tables:
        body = _grid(list(map(_markdown_text, table.header)), [list(map(show, row)) for row in table.rows], "pipe")
        parts += [
            f"### {_markdown_text(table.title)}",
            _markdown_text(table.caption),
            body,
            _markdown_text(table.small_print),
        ]
    return "\n\n".join(filter(None, parts)) + "\n"


def csv(tables: Sequence[Table]) -> str:
    """One header for all the tables. Spreads have columns of their own, so that values stay numbers."""
    rows = []
    for table in tables:
        for row in table.rows:
            cells = {name: cell.text for name, cell in zip(table.header, row) if cell.text != "-"}
            spreads = {f"{name} sd": cell.spread for name, cell in zip(table.header, row) if cell.spread}
            rows.append(cells | spreads | {"table": table.title, "setup": table.setup})
    names = sorted(
        dict.fromkeys(name for row in rows for name in row),
        key=lambda name: (name in ("table", "setup"), name.endswith(" sd")),
    )
    return csv_text([names, *([row.get(name, "") for name in names] for row in rows)])
