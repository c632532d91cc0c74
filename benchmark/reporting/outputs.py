"""Writes the tables, figures and report of an output folder."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from seabench.errors import UsageError
from seabench.reporting import formats, layouts
from seabench.reporting.blocks import Block, blocks
from seabench.storage.record import Record
from seabench.storage.store import Store
from seabench.storage.sweeps import read_sweeps
from seabench.storage.text import slug

FORMS = {"md": formats.markdown, "tex": formats.latex, "csv": formats.csv}


def _listed(records: Iterable[Record]) -> list[Block]:
    return blocks(record for record in records if record.listed)


def _write(store: Store, tables: Mapping[str, list[formats.Table]]) -> list[Path]:
    return [
        store.write(f"tables/{name}.{end}", form(group))
        for name, group in tables.items()
        for end, form in FORMS.items()
    ]


def write_tables(store: Store, records: Iterable[Record]) -> list[Path]:
    """The statistics are left to `seabench tables`, unless an earlier copy would go stale: SciPy is slow to import."""
    with_statistics = (store.folder / "tables" / "statistics.md").exists()
    return _write(store, layouts.everything(_listed(records), with_statistics=with_statistics))


def write_figures(store: Store, records: Mapping[str, Record]) -> list[Path]:
    from seabench.reporting import figures

    return [
        store.write(f"figures/{name}.{end}", figures.to_bytes(figure, end))
        for name, figure in figures.sensitivity(read_sweeps(store), records).items()
        for end in ("png", "pdf")
    ]


def _write_overviews(store: Store, found: Sequence[Block]) -> list[Path]:
    """One per data set, of its largest block."""
    from seabench.reporting import figures

    largest = {block.dataset: block for block in sorted(found, key=lambda block: len(block.records)) if block.scenarios}
    return [
        store.write(f"figures/{slug('methods', name)}.png", figures.to_bytes(figures.overview(block)))
        for name, block in largest.items()
    ]


def write_everything(store: Store, records: Mapping[str, Record], against: str) -> list[Path]:
    from seabench.reporting.page import page

    names = {record.run.algorithm for record in records.values()}
    if against != "SEA++" and against.casefold() not in map(str.casefold, names):
        raise UsageError(f"--against {against} has no stored runs. Choose from: {', '.join(sorted(names))}.")
    found = _listed(records.values())
    tables, drawn = layouts.everything(found, against), _write_overviews(store, found) + write_figures(store, records)
    pictures = {path.stem: path.read_bytes() for path in drawn if path.suffix == ".png"}
    return [*_write(store, tables), *drawn, store.write("report.html", page(store, found, tables, pictures))]
