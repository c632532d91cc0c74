"""Writes the tables, figures and report of an output folder. Matplotlib is imported only where figures are drawn."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from seabench.reporting import formats
from seabench.reporting.blocks import Block, blocks
from seabench.reporting.choice import Choice
from seabench.reporting.latex import latex
from seabench.reporting.tables import catalogue
from seabench.reporting.tables.table import Table
from seabench.storage.record import Record
from seabench.storage.store import Store
from seabench.storage.versions import outdated

FORMS = {"md": formats.markdown, "tex": latex, "csv": formats.csv}


def listed_blocks(store: Store, records: Iterable[Record], old_versions: bool = False) -> list[Block]:
    """Without the runs that only a study asked for, and by default without those of plug-ins' old versions."""
    listed = [record for record in records if record.listed]
    hidden = set() if old_versions else {record.id for record in outdated(store, listed)}
    return blocks(record for record in listed if record.id not in hidden)


def _write(store: Store, tables: Mapping[str, list[Table]]) -> list[Path]:
    return [
        store.write(f"tables/{name}.{end}", form(group))
        for name, group in tables.items()
        for end, form in FORMS.items()
    ]


def write_tables(store: Store, records: Iterable[Record]) -> list[Path]:
    """The statistics are left to `seabench tables`, unless an earlier copy would go stale: SciPy is slow to import."""
    with_statistics = (store.folder / "tables" / "statistics.md").exists()
    return _write(store, catalogue.everything(listed_blocks(store, records), Choice(), with_statistics))


def write_figures(store: Store, records: Mapping[str, Record]) -> list[Path]:
    """Those of the sweeps."""
    from seabench.reporting.gallery import Painter

    painter = Painter(store, store, Choice())
    painter.sweeps(records)
    return painter.paths


def write_everything(
    source: Store, destination: Store, records: Mapping[str, Record], found: Sequence[Block], choice: Choice
) -> list[Path]:
    """The tables, the figures and the report.

    Args:
        source: the folder of the runs.
        destination: where the files go.
        records: all its runs.
        found: the blocks to show, as `choice` has narrowed them.
        choice: what the user asked for.
    """
    from seabench.reporting.gallery import Painter
    from seabench.reporting.page import page

    tables, painter = catalogue.everything(found, choice), Painter(source, destination, choice)
    written = _write(destination, tables)
    report = destination.write("report.html", page(found, tables, painter.everything(found, records)))
    return [*written, *painter.paths, report]
