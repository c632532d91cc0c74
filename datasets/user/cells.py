"""The text in a table's cells, and names however people spell them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seabench.datasets.domain import natural
from seabench.datasets.errors import DataError

NO_VALUE = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "(null)", "<null>", "<na>", "\\n", "?"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?"}
)
"""Marks for a missing value, in lower case, whatever the column."""
BLANKS = frozenset({"none", "nil", "-", "--", "---", "\u2013", "\u2014", "."})
"""These stand for a missing number, but may name a class."""
_INVISIBLE = re.compile("[\x00\u200b\ufeff]")


def key(title: object) -> str:
    """A column's name, without regard to case or spacing."""
    return " ".join(unicodedata.normalize("NFC", str(title)).split()).casefold()


def listed(names: Sequence[str], most: int = 30) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def fault(cells: pd.Series, wrong: pd.Series | np.ndarray, problem: str) -> DataError:
    """An error about the first of the `wrong` cells, which are indexed by (file, line)."""
    (file, line), value = next(iter(cells[wrong].items()))
    return DataError(f"{file}, line {line}: {str(value)[:60]!r} in the column {cells.name!r} {problem}")


def names(cells: pd.Series) -> pd.Series:
    """As text, which is empty where there is none. Whole floats lose their `.0`."""
    text = pc.utf8_trim_whitespace(pa.array(cells.astype("string[pyarrow]").array).fill_null(""))
    if cells.dtype.kind == "f":
        text = pc.replace_substring_regex(text, r"\.0$", "")
    return pd.Series(pd.arrays.ArrowStringArray(text), cells.index, name=cells.name)


def folded(name: str) -> str:
    """What all spellings of a name share: they may differ in case, Unicode form, a final full stop or `.0`.

    A single letter keeps its case, as `a` and `A` may well be two classes.
    """
    plain = _INVISIBLE.sub("", unicodedata.normalize("NFKC", name)).strip()
    plain = re.sub(r"^(-?\d+)[.,]0+$", r"\1", plain).removesuffix(".")
    return plain.casefold() if len(plain) > 1 else plain


def one_spelling(text: pd.Series) -> tuple[pd.Series, dict[str, str]]:
    """Each name in the commonest of its spellings, and what that changed."""
    commonest_first = text.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    usual: dict[str, str] = {}
    changes = {}
    for name in commonest_first:
        if name and usual.setdefault(folded(name), name) != name:
            changes[name] = usual[folded(name)]
    return text.replace(changes) if changes else text, changes


def respelled(names: Iterable[str], known: Sequence[str]) -> list[str]:
    """Each name in its spelling among the `known` ones, or unchanged if it is none of them."""
    spellings = {folded(name): name for name in known}
    return [name if name in known else spellings.get(folded(name), name) for name in names]


def spelled_as(text: pd.Series, known: Sequence[str]) -> np.ndarray:
    """`respelled`, for a whole column."""
    codes, distinct = pd.factorize(text)
    return np.array(respelled(distinct, known))[codes]


def one_of(name: str, known: Sequence[str], option: str) -> str:
    """The value of an `option`, in its spelling among the `known` names. It must be one of them."""
    [spelled] = respelled([name], known)
    if spelled not in known:
        raise DataError(f"{option} {name!r} is not in the data. Choose from: {listed(known)}.")
    return spelled


def ranked(text: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's index among the distinct names, in natural order."""
    codes, distinct = pd.factorize(text)
    ordered = sorted(distinct, key=natural)
    return pd.Index(ordered, dtype=distinct.dtype).get_indexer(distinct)[codes], ordered


def extracted(text: pd.Series, pattern: str) -> pd.DataFrame:
    """What each named group of `pattern` finds, in the cells that match. `Series.str.extract` is ten times slower."""
    found = pc.extract_regex(pa.array(text), pattern).drop_null()
    return pa.Table.from_struct_array(found).to_pandas(types_mapper={found.type[0].type: pd.StringDtype("pyarrow")}.get)
