"""Tables as booktabs floats, sized for a two-column paper. Users' text stays text."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from seabench.reporting.formats import printable
from seabench.reporting.tables.table import Cell, Table

# IEEEtran's sizes, in points, and the rough widths of Times at its \footnotesize.
COLUMN_WIDTH, PAGE_WIDTH = 252, 516
CHARACTER_WIDTH, SPREAD_CHARACTER_WIDTH, PADDING = 4, 2.8, 6
PAGE_LINES = 60
"""What a page holds beside a caption and the notes."""
SMALLEST_SCALE = 0.7
"""A table that would have to shrink further wraps its columns."""
LONGEST_TEXT = 80

_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",
    "*": "{*}",
    '"': r"\texttt{\char34}",
    "→": r"$\to$",
    "±": r"$\pm$",
    "†": r"\textsuperscript{\dag}",
    "‡": r"\textsuperscript{\ddag}",
    "§": r"\textsuperscript{\S}",
}
# LaTeX makes \@nodocument harmless at \begin{document}, which tells whether this file is being included.
_OPENING = r"""% Compiles as it is, and can be \input into a document that loads booktabs and graphicx.
\expandafter\ifx\csname @nodocument\endcsname\relax\def\seabenchend{}\else
\documentclass{article}\usepackage[margin=15mm]{geometry}\usepackage{booktabs,graphicx,times}\pagestyle{empty}
\extrafloats{FLOATS}\begin{document}\def\seabenchend{\end{document}}\fi
"""


def _text(text: str) -> str:
    def show(character: str) -> str:
        typesettable = character.isascii() or ("À" <= character <= "ÿ" and character not in "ÐÞðþ")
        return _ESCAPES.get(character, character if typesettable else f"(U+{ord(character):04X})")

    return "".join(map(show, printable(text)))


def _cell(cell: Cell) -> str:
    text = re.sub(r"(?<!\S)-(?=\d)", "$-$", _text(cell.text))
    text = {"": "%s", "best": r"\textbf{%s}", "second": r"\underline{%s}"}[cell.mark] % text
    return text + (rf"{{\tiny$\pm${cell.spread}}}" if cell.spread else "")


def _grid(table: Table) -> list[list[Cell]]:
    """The header and the rows. A column of seeds that are all the same is left to the caption and the notes."""
    grid = [[Cell(name[:LONGEST_TEXT]) for name in table.header], *table.rows]
    if table.header[1:2] == ["Seeds"] and len({row[1] for row in table.rows}) == 1:
        return [[label, *figures] for label, _, *figures in grid]
    return grid


def _width(column: Sequence[Cell]) -> float:
    def width(cell: Cell) -> float:
        spread = SPREAD_CHARACTER_WIDTH * (len(cell.spread) + 1) if cell.spread else 0
        return CHARACTER_WIDTH * len(cell.text) + spread

    return PADDING + max(map(width, column))


def _panels(grid: list[list[Cell]]) -> list[list[list[Cell]]]:
    """The grid in as few equal slices of columns as fit the page's width. Each repeats the rows' labels."""
    labels, *widths = map(_width, zip(*grid))
    room = max(PAGE_WIDTH / SMALLEST_SCALE - labels, PAGE_WIDTH / 2)
    size = math.ceil(len(widths) / math.ceil(sum(widths) / room))
    return [[[row[0], *row[left : left + size]] for row in grid] for left in range(1, len(widths) + 1, size)]


def _pages(panels: list[list[list[Cell]]]) -> list[list[list[list[Cell]]]]:
    """The panels of each float. All but huge tables have one."""
    pieces = [
        [head, *body[top : top + PAGE_LINES]] for head, *body in panels for top in range(0, len(body), PAGE_LINES)
    ]
    per_page = max(1, PAGE_LINES // (len(pieces[0]) + 1))
    return [pieces[first : first + per_page] for first in range(0, len(pieces), per_page)]


def _tabular(panel: list[list[Cell]]) -> list[str]:
    head, *body = (" & ".join(map(_cell, row)) + r" \\" for row in panel)
    return [
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * (len(panel[0]) - 1)}}}",
        r"\toprule",
        head,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}\par\smallskip",
    ]


def _floats(table: Table, label: str) -> list[str]:
    grid, lines = _grid(table), []
    kind = "table" if sum(map(_width, zip(*grid))) <= COLUMN_WIDTH * 1.1 else "table*"
    for page, panels in enumerate(_pages(_panels(grid))):
        lines.append(rf"\begin{{{kind}}}[tp]")
        if page == 0:
            lines += [rf"\caption{{{_text(table.caption)}}}", rf"\label{{tab:{label}}}"]
        else:
            lines.append(rf"\caption{{Table~\ref{{tab:{label}}}, continued.}}")
        lines.append(r"\centering\footnotesize\setlength{\tabcolsep}{3pt}")
        lines += [line for panel in panels for line in _tabular(panel)]
        lines += [
            rf"\parbox{{\linewidth}}{{\scriptsize\raggedright {_text(table.small_print)}}}",
            rf"\end{{{kind}}}",
            "",
        ]
    return lines


def latex(tables: Sequence[Table]) -> str:
    lines, used = [], Counter[str]()
    for table in tables:
        label = table.key.replace("_", "-")
        used[label] += 1
        lines += _floats(table, label if used[label] == 1 else f"{label}-{used[label]}")
    floats = sum(line.startswith(r"\caption") for line in lines)
    return "\n".join([_OPENING.replace("FLOATS", str(floats)), *lines, r"\seabenchend", ""])
