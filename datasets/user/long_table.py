"""A user's tables: one row per time step, one column per sensor."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from seabench.datasets.domain import Dataset
from seabench.datasets.errors import DataError
from seabench.datasets.scaling import Normalise, Scaling
from seabench.datasets.user import cells, folders, impostors, machines, table_files
from seabench.datasets.user.assembly import Assembly, check_domain_count
from seabench.datasets.user.columns import Columns
from seabench.datasets.user.labels import Labelling, interpret
from seabench.datasets.user.layout import Layout
from seabench.datasets.user.recordings import Recordings, arrange, counted
from seabench.datasets.user.sheets import Sheet
from seabench.datasets.user.tables import Table
from seabench.datasets.user.timeline import Timeline
from seabench.datasets.windows import Windows, check_shape

ENOUGH_WINDOWS = 50_000
"""By default windows start at every row, unless a domain would then have far more than this many."""


def read_all(contents: folders.Contents, wanted: Sequence[str], domain_pattern: str | None = None) -> list[Sheet]:
    """Every table, with the domain that its place implies, and those `wanted` columns that its folders' names hold."""
    table_files.check_size(contents.tables)
    sheets = []
    for file, domain in folders.implied_domains(contents, domain_pattern).items():
        partitions = {cells.key(name): value for name, value in folders.partitions(file).items()}
        for sheet in table_files.read_sheets(file, contents.name_of(file), wanted, contents.skipped):
            for name in wanted:
                if cells.key(name) in partitions and not sheet.has(name):
                    sheet = sheet.with_constant(name, partitions[cells.key(name)])
            # The worksheets of a single workbook are domains; among several, they are recordings.
            sheets.append(sheet if sheet.domain and len(contents.tables) == 1 else replace(sheet, domain=domain))
    return sheets


def from_tables(
    name: str, contents: folders.Contents, normalise: Scaling | Normalise, columns: Columns, sources: Collection[str]
) -> Dataset:
    length = _checked_window(columns, normalise)
    wanted = [*columns.roles().values(), *columns.sensor_columns, *filter(None, [columns.sensor_name_column])]
    table = Table(read_all(contents, wanted, columns.domain_pattern), columns)
    data, timeline = arrange(table)
    rows_of = data.rows_by_domain()
    advice = "" if columns.domain_column or len(rows_of) > 1 else "A single table needs --domain-column. "
    check_domain_count(len(rows_of), advice + " ".join(contents.notes()))

    numbers = table.label_values
    domain_of_row = np.repeat(np.arange(len(rows_of)), [rows.stop - rows.start for rows in rows_of.values()])
    named = np.flatnonzero([name in sources for name in rows_of])
    labelling = interpret(
        data.text["label"], None if numbers is None else numbers[timeline.order], domain_of_row, columns.task, named
    )
    if not columns.group_column:
        _refuse_machines_in_turn(table, timeline, data)
    is_sensor = np.ones(len(table.sensors), bool)
    if not columns.sensor_columns:
        is_sensor = _real_sensors(table, timeline, data, labelling, domain_of_row)
    if not is_sensor.all():
        data = replace(data, signal=data.signal[:, is_sensor])
    notes = [*contents.notes(), *table.notes(), *counted(timeline.counts), *data.mend()]

    longest = max(rows.stop - rows.start for rows in rows_of.values())
    stride = columns.stride or max(1, min(length // 4, int(longest) // ENOUGH_WINDOWS))
    sensors = tuple(sensor for sensor, kept in zip(table.sensors, is_sensor) if kept)
    layout = _layout(table.columns, stride, timeline, contents.is_tree)
    assembly = Assembly(sensors, labelling, normalise, layout, ready_cut=False)
    del table  # its copy of the signal

    domains = {}
    for domain, rows in rows_of.items():
        part, labels = data[rows], labelling.values[rows]
        if short := (part.sizes < length).sum():
            notes.append(f"Recordings shorter than the window, left out: {short:,} of {len(part.sizes):,} in {domain}")
        if len(whole := part.windows(length, stride, labels)):
            scored = _with_every_label(whole, part, labels, bool(labelling.classes)) if stride > 1 else whole
            domains[domain] = assembly.domain(
                domain, whole, part.positions(whole), scored=scored, conditions=part.conditions
            )
            given, used = int((~np.isnan(labels)).sum()), len(part.windows(length, 1, labels).labelled())
            if used < given and (given < len(labels) / 2 or not used):
                why = f"as fewer than {length - 1} rows come before them"
                notes.append(f"Labels of {domain} that end no window, {why}: {given - used:,} of {given:,}")
    if len(domains) < 2:
        shortest = min(rows_of, key=lambda domain: data[rows_of[domain]].sizes.max())
        raise DataError(
            f"Adaptation needs two domains with a window of {length} rows; {len(domains)} of {len(rows_of)} have one. "
            f"The longest recording of {shortest} has {data[rows_of[shortest]].sizes.max():,} rows. "
            + " ".join(f"{note}." for note in counted(timeline.counts))
        )
    return assembly.dataset(name, domains, notes)


def _checked_window(columns: Columns, normalise: str) -> int:
    needed = {"--label-column": columns.label_column, "--window": columns.window}
    if columns.window is None or columns.label_column is None:
        raise DataError(f"A table needs {' and '.join(option for option, given in needed.items() if given is None)}.")
    check_shape(1, columns.window)
    if columns.stride is not None and columns.stride < 1:
        raise DataError(f"--stride must be at least 1, not {columns.stride}.")
    if columns.decimal not in (None, ".", ","):
        raise DataError(f"--decimal is a point or a comma, not {columns.decimal!r}.")
    if columns.domain_column and columns.domain_pattern:
        raise DataError("Choose one of --domain-column and --domain-pattern.")
    if normalise == "window" or columns.channels:
        option = "--channels" if columns.channels else "normalise=window"
        raise DataError(f"{option} is for windows that are already cut, not for tables.")
    return columns.window


def _refuse_machines_in_turn(table: Table, timeline: Timeline, data: Recordings) -> None:
    for rows in list(data.rows_by_domain().values())[:50]:
        signal, originals = data.signal[rows][: machines.MOST_ROWS], timeline.order[rows][: machines.MOST_ROWS]
        suspects = {title: column for title, column in zip(table.sensors, signal.T) if (column % 1 == 0).all()}
        for title, words in table.words.items():
            suspects[title] = words.iloc[originals].to_numpy()
        for title, names in suspects.items():
            if machines.takes_turns(names, signal):
                raise DataError(
                    f"The values of {title!r} take turns from row to row, so several recordings are mixed. If they "
                    "name machines, give the column as --group-column; if sensors, as --sensor-name-column; "
                    "otherwise, leave it out with --ignore-columns."
                )


def _real_sensors(
    table: Table, timeline: Timeline, data: Recordings, labelling: Labelling, domain_of_row: np.ndarray
) -> np.ndarray:
    """Which columns are sensors. The others are added to those that `table` left out."""
    domains, is_sensor = data.rows_by_domain().values(), np.ones(len(table.sensors), bool)
    for index, (title, column) in enumerate(zip(table.sensors, data.signal.T)):
        if impostors.counts_rows(table.signal[:, index]) or impostors.is_counter(
            column, timeline.times, data.starts, domain_of_row
        ):
            table.left_out[title], is_sensor[index] = "a counter", False
        elif any(
            impostors.copies_label(column[rows], labelling.values[rows], bool(labelling.classes)) for rows in domains
        ):
            table.left_out[title], is_sensor[index] = "a copy of the label", False
    if not is_sensor.any():
        found = cells.listed([f"{title} is {table.left_out[title]}" for title in table.sensors])
        raise DataError(f"No column is a sensor: {found}. To use them all the same, name them with --sensor-columns.")
    return is_sensor


def _with_every_label(whole: Windows, data: Recordings, labels: np.ndarray, classification: bool) -> Windows:
    """`whole`, and a window for each stretch of labelled rows, or of one class, that the stride steps over."""
    every = data.windows(whole.length, 1, labels)
    labelled, on_stride = ~np.isnan(every.labels), np.isin(every.starts, whole.starts)
    opens_stretch = ~labelled | (np.diff(every.starts, prepend=-2) > 1)
    if classification:
        opens_stretch |= np.diff(every.labels, prepend=np.nan) != 0
    stretch = opens_stretch.cumsum()
    missed = labelled & ~np.isin(stretch, stretch[on_stride & labelled])
    closes_stretch = np.append(opens_stretch[1:], True)
    return every[on_stride | (missed & closes_stretch)]


def _layout(columns: Columns, stride: int, timeline: Timeline, is_tree: bool) -> Layout:
    return Layout(
        domain_column=columns.domain_column,
        group_column=columns.group_column,
        time_column=columns.time_column,
        condition_column=columns.condition_column,
        sensor_name_column=columns.sensor_name_column,
        domain_pattern=columns.domain_pattern,
        stride=stride,
        time_step=columns.time_step,
        folders_are_domains=(is_tree and not columns.domain_column) or None,
        usual_step=timeline.step,
        step_unit=timeline.unit or None,
        usual_decimal=columns.decimal,
        usual_date_format=columns.date_format,
    )
