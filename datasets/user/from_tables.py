"""A user's tables, with a row for each time step and a column for each sensor -> a data set."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from seabench.datasets.domain import Dataset, Domain
from seabench.datasets.errors import DataError
from seabench.datasets.scaling import Normalise, Scaling
from seabench.datasets.user import cells, folders, impostors, machines, stacked
from seabench.datasets.user.assembly import Assembly, check_domain_count
from seabench.datasets.user.columns import Columns
from seabench.datasets.user.labels import Labelling, interpret
from seabench.datasets.user.layout import Layout
from seabench.datasets.user.recordings import Recordings, arrange, counted
from seabench.datasets.user.tables import Table
from seabench.datasets.user.timeline import Timeline
from seabench.datasets.windows import Windows, check_shape

ENOUGH_WINDOWS = 50_000
"""By default windows start at every row, unless a domain would then have far more than this many."""
MOST_DOMAINS_INSPECTED = 50
COUNTER, LABEL_COPY = "a counter", "a copy of the label"


def from_tables(
    name: str, contents: folders.Contents, normalise: Scaling | Normalise, columns: Columns, sources: Collection[str]
) -> Dataset:
    """The data set called `name`, of the tables in `contents`. The other arguments are as for `loading.load`."""
    length = _checked_window(columns, normalise)
    table = Table(folders.read_tables(contents, columns.names(), columns.domain_pattern), columns)
    data, timeline = arrange(table)
    domain_count = len(data.rows_by_domain())
    advice = "" if columns.domain_column or domain_count > 1 else "A single table needs --domain-column. "
    check_domain_count(domain_count, advice + " ".join(contents.notes()))

    labelling = _labelling(table, timeline, data, sources)
    if not columns.sensor_columns:
        table.left_out |= _impostors(table, timeline, data, labelling, sources)
    _refuse_mixed_machines(table, timeline, data)
    _refuse_a_file_for_each_sensor(table, data)
    sensors = tuple(title for title in table.sensors if table.left_out.get(title) not in (COUNTER, LABEL_COPY))
    if not sensors:
        found = cells.listed([f"{title} is {table.left_out[title]}" for title in table.sensors])
        raise DataError(f"No column is a sensor: {found}. To use them all the same, name them with --sensor-columns.")
    if sensors != table.sensors:
        data = replace(data, signal=data.signal[:, np.isin(table.sensors, sensors)])
    data, kept, mendings = data.mended()
    notes, labels = [*contents.notes(), *table.notes(), *counted(timeline.counts), *mendings], labelling.values[kept]

    rows_of = data.rows_by_domain()
    longest = max(rows.stop - rows.start for rows in rows_of.values())
    stride = columns.stride or max(1, min(length // 4, int(longest) // ENOUGH_WINDOWS))
    layout = _layout(table.columns, stride, timeline, contents.is_tree)
    assembly = Assembly(sensors, labelling, normalise, layout, ready_cut=False)
    del table  # its copy of the signal

    domains = {}
    for domain, rows in rows_of.items():
        notes += _notes_on_cutting(domain, data[rows], labels[rows], length)
        if data[rows].sizes.max() >= length:
            domains[domain] = _cut_domain(assembly, domain, data[rows], labels[rows], length, stride)
    if len(domains) < 2:
        shortest = min(rows_of, key=lambda domain: data[rows_of[domain]].sizes.max())
        raise DataError(
            f"Adaptation needs two domains with a window of {length} rows; {len(domains)} of {domain_count} have one. "
            f"The longest recording of {shortest} has {data[rows_of[shortest]].sizes.max():,} rows. "
            + " ".join(f"{note}." for note in [*counted(timeline.counts), *mendings])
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


def _labelling(table: Table, timeline: Timeline, data: Recordings, sources: Collection[str]) -> Labelling:
    numbers = None if table.label_values is None else table.label_values[timeline.order]
    named = np.flatnonzero([name in sources for name in data.rows_by_domain()])
    return interpret(data.text["label"], numbers, data.domain_numbers, table.columns.task, named)


def _rows_of_sources(data: Recordings, labels: np.ndarray, sources: Collection[str]) -> list[slice]:
    """Those of the named `sources`, or else of the domains with many labels. A target's labels must steer nothing."""
    rows_of = data.rows_by_domain()
    counts = {name: np.isfinite(labels[rows]).sum() for name, rows in rows_of.items()}
    likely = [rows_of[name] for name, count in counts.items() if 2 * count >= max(counts.values())]
    return [rows for name, rows in rows_of.items() if name in sources] or likely


def _impostors(
    table: Table, timeline: Timeline, data: Recordings, labelling: Labelling, sources: Collection[str]
) -> dict[str, str]:
    """The numeric columns that are no sensors, and what each is."""
    labels, classification = labelling.values, bool(labelling.classes)
    domains, domain_numbers, found = _rows_of_sources(data, labels, sources), data.domain_numbers, {}
    for title, as_filed, column in zip(table.sensors, table.signal.T, data.signal.T):
        if impostors.counts_rows(as_filed) or impostors.is_counter(column, timeline.times, data.starts, domain_numbers):
            found[title] = COUNTER
        elif any(impostors.copies_label(column[rows], labels[rows], classification) for rows in domains):
            found[title] = LABEL_COPY
    return found


def _refuse_mixed_machines(table: Table, timeline: Timeline, data: Recordings) -> None:
    """Look for a column that no option names, but that tells machines or sensors apart."""
    is_counter = np.array([table.left_out.get(title) == COUNTER for title in table.sensors])
    for domain in list(data.rows_by_domain().values())[:MOST_DOMAINS_INSPECTED]:
        rows = slice(domain.start, min(domain.stop, domain.start + machines.MOST_ROWS))
        signal = data.signal[rows]
        stretch = machines.Stretch(signal, signal[:, is_counter], data.starts[rows], bool(table.columns.group_column))
        suspects = {title: words.iloc[timeline.order[rows]].to_numpy() for title, words in table.words.items()}
        if not (table.columns.sensor_columns or table.columns.group_column):
            suspects |= {title: column for title, column in zip(table.sensors, signal.T) if (column % 1 == 0).all()}
        for title, column in suspects.items():
            if machines.tells_recordings_apart(title, column, stretch):
                raise DataError(
                    f"The column {title!r} shows that several recordings are mixed. If it names machines, give it as "
                    "--group-column; if sensors, as --sensor-name-column. Otherwise, leave it out with "
                    "--ignore-columns, or name the sensors with --sensor-columns."
                )


def _refuse_a_file_for_each_sensor(table: Table, data: Recordings) -> None:
    """Files with one column of values, at the same times and with the same labels, are one machine's sensors."""
    if table.columns.sensor_columns or "time" not in table.roles or not stacked.are_bare_values(table.sensors):
        return
    for rows in data.rows_by_domain().values():
        text = data.text.iloc[rows]
        moments = text[[role for role in ("group", "time", "clock", "label") if role in table.roles]]
        if text["file"].nunique() > 1 and text["label"].nunique() > 1 and moments.duplicated(keep=False).all():
            raise DataError(
                f"{cells.listed(text['file'].unique().tolist(), 3)} have the same times and labels, so each seems to "
                "hold one sensor of one machine. Join them in one table. If they are different machines, give "
                f"--sensor-columns {table.sensors[0]}."
            )


def _notes_on_cutting(domain: str, data: Recordings, labels: np.ndarray, length: int) -> list[str]:
    """What windows of this `length` cannot use."""
    notes = []
    if short := (data.sizes < length).sum():
        notes.append(f"Recordings shorter than the window, left out: {short:,} of {len(data.sizes):,} in {domain}")
    given, used = int((~np.isnan(labels)).sum()), len(data.windows(length, 1, labels).labelled())
    if used < given and (given < len(labels) / 2 or not used):
        why = f"as fewer than {length - 1} rows come before them"
        notes.append(f"Labels of {domain} that end no window, {why}: {given - used:,} of {given:,}")
    return notes


def _cut_domain(
    assembly: Assembly, name: str, data: Recordings, labels: np.ndarray, length: int, stride: int
) -> Domain:
    whole = data.windows(length, stride, labels)
    scored = _with_every_label(whole, data, labels, bool(assembly.labelling.classes)) if stride > 1 else whole
    return assembly.domain(name, whole, data.positions(whole), scored=scored, conditions=data.conditions)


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
