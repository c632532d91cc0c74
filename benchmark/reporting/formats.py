"""A table, and its Markdown, LaTeX, CSV and terminal forms. In all of them, users' text stays text."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from tabulate import tabulate

from seabench.storage.text import csv_text

LATEX_COLUMNS = 15
LATEX_ROWS = 36


class Cell(NamedTuple):
    text: str
    spread: str = ""
    mark: Literal["", "best", "second"] = ""

    def __str__(self) -> str:
        return f"{self.text} ± {self.spread}" if self.spread else self.text


class Table(NamedTuple):
    title: str
    caption: str
    header: list[str]
    rows: list[list[Cell]]
    notes: str = ""


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _grid(header: Sequence[str], rows: Sequence[Sequence[str]], style: str) -> str:
    alignment = ["left", *["right"] * (len(header) - 1)] if rows else None
    return tabulate(rows, header, tablefmt=style, disable_numparse=True, colalign=alignment)


def terminal(table: Table) -> str:
    """Only the last column keeps its spread, so that twelve scenarios fit a screen."""
    rows = [[_printable(text) for text in (*(cell.text for cell in row[:-1]), str(row[-1]))] for row in table.rows]
    body = _grid(list(map(_printable, table.header)), rows, "simple")
    return "\n".join(filter(None, [_printable(f"{table.title}: {table.caption}"), body, _printable(table.notes)]))


def _markdown_text(text: str) -> str:
    text = re.sub(r"[\\`*|~$]|(?<!\w)_|_(?!\w)|(?<=\])[(\[]", r"\\\g<0>", _printable(text))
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
            _markdown_text(table.notes),
        ]
    return "\n\n".join(filter(None, parts)) + "\n"


_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",
    "*": "{*}",
    "→": r"$\to$",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
}
# LaTeX makes \@nodocument harmless at \begin{document}, which tells whether this file is being included.
_LATEX_OPENING = r"""% Compiles as it is, and can be \input into a document that loads graphicx.
\expandafter\ifx\csname @nodocument\endcsname\relax\def\seabenchend{}\else
\documentclass{article}\usepackage[landscape,margin=15mm]{geometry}\usepackage{graphicx}\pagestyle{empty}
\begin{document}\def\seabenchend{\end{document}}\fi
"""


def _latex_text(text: str) -> str:
    def show(character: str) -> str:
        typesettable = character.isascii() or ("À" <= character <= "ÿ" and character not in "ÐÞðþ")
        return _LATEX.get(character, character if typesettable else f"(U+{ord(character):04X})")

    return "".join(map(show, _printable(text)))


def latex(tables: Sequence[Table]) -> str:
    def show(cell: Cell) -> str:
        text = {"": "%s", "best": r"\textbf{%s}", "second": r"\underline{%s}"}[cell.mark] % _latex_text(cell.text)
        return text + (rf"{{\scriptsize$\pm${cell.spread}}}" if cell.spread else "")

    lines = [_LATEX_OPENING]
    for table in tables:
        header, rows = [_latex_text(name[:80]) for name in table.header], [list(map(show, row)) for row in table.rows]
        for top in range(0, len(rows), LATEX_ROWS):
            for left in range(1, len(header), LATEX_COLUMNS):
                head, *body = (
                    [row[0], *row[left : left + LATEX_COLUMNS]] for row in (header, *rows[top : top + LATEX_ROWS])
                )
                lines += [
                    r"\par\noindent\begin{minipage}{\linewidth}\small",
                    rf"\textbf{{{_latex_text(table.title)}.}} {_latex_text(table.caption)}\par\smallskip\noindent",
                    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                    rf"\begin{{tabular}}{{l{'r' * (len(head) - 1)}}}\hline",
                    " & ".join(head) + r" \\ \hline",
                    *(" & ".join(row) + r" \\" for row in body),
                    r"\hline\end{tabular}}",
                    rf"\par\smallskip{{\footnotesize {_latex_text(table.notes)}}}\end{{minipage}}\par\bigskip",
                ]
    return "\n".join([*lines, r"\seabenchend", ""])


def csv(tables: Sequence[Table]) -> str:
    """One header for all the tables. Spreads have columns of their own, so that values stay numbers."""
    rows = []
    for table in tables:
        for row in table.rows:
            cells = {name: cell.text for name, cell in zip(table.header, row) if cell.text != "-"}
            spreads = {f"{name} sd": cell.spread for name, cell in zip(table.header, row) if cell.spread}
            rows.append(cells | spreads | {"table": table.title, "setup": table.caption})
    names = sorted(
        dict.fromkeys(name for row in rows for name in row),
        key=lambda name: (name in ("table", "setup"), name.endswith(" sd")),
    )
    return csv_text([names, *([row.get(name, "") for name in names] for row in rows)])
