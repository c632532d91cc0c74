"""`adapt --model`: a machine that arrives later is read as the model's own data was, without the source's."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from seabench.adapting.target import Target
from seabench.datasets import outliers
from seabench.datasets.scaling import Scaler
from seabench.datasets.user import cells, folders, labels, table_files
from seabench.datasets.user.array_files import read_cuts
from seabench.datasets.user.columns import Columns
from seabench.datasets.user.inputs import InputReader
from seabench.datasets.user.layout import Layout
from seabench.datasets.windows import Windows
from seabench.errors import UsageError
from seabench.training.model import Model


def read_newcomer(model: Model, path: Path, name: str | None, columns: Columns) -> tuple[Model, Target, list[str]]:
    """The model with a new target's scaling in place of the old one's; that target; and how it was read.

    `name` says which of the domains at `path` it is. The `columns` that are given replace those of the training.
    """
    length, (old_name, scaler) = model.algorithm.problem.length, next(iter(model.scalers.items()))
    if columns.window not in (None, length):
        raise UsageError(f"The model takes windows of {length} rows, so --window cannot be {columns.window}.")
    layout = Layout.of(model.layout | {option: value for option, value in asdict(columns).items() if value})
    # What is a spike in the old target may be usual in this one.
    reader = InputReader(model.sensors, length, {old_name: replace(scaler, spike_limits=[])}, layout)
    sources = list(model.run.sources)
    with folders.opened(path) as contents:
        if contents.arrays:
            target = _from_arrays(model, reader, contents, name, sources)
        else:
            target = _from_tables(model, reader, path, name, columns.label_column)
    signal = target.windows.signal
    limits = np.maximum(scaler.spike_limits, outliers.spike_limits(signal)).tolist()
    spikes = int(outliers.remove_spikes(signal, limits).sum())

    target = replace(target, name=f"{target.name} (new)" if target.name in sources else target.name)
    scalers: dict[str, Scaler] = {target.name: replace(scaler, spike_limits=limits)}
    layout = replace(layout, decimal=None, date_format=None)
    model = replace(
        model,
        run=replace(model.run, target=target.name),
        scalers=scalers | {source: model.scalers[source] for source in sources},
        layout=layout.stored(),
    )
    notes = [note for note in reader.notes if not note.startswith("Scaling used")]
    return model, target, [*notes, *([f"Spikes interpolated: {spikes:,}"] if spikes else [])]


def _chosen(name: str | None, found: list[str], sources: list[str]) -> str:
    if name is not None:
        return cells.one_of(name, found, "--target")
    new = [each for each in found if each not in sources] or found
    if len(new) > 1:
        raise UsageError(f"Say which domain to predict with --target: {cells.listed(new)}.")
    return new[0]


def _from_arrays(
    model: Model, reader: InputReader, contents: folders.Contents, name: str | None, sources: list[str]
) -> Target:
    cuts, sensors = read_cuts(contents)
    if name and list(cuts) == [contents.arrays[0].stem]:  # the file names no domain, so the user may
        cuts = {name: cuts[contents.arrays[0].stem]}
    name = _chosen(name, list(cuts), sources)
    cut = cuts[name]
    whole, positions = reader.from_values(cut.values, None if sensors is None else np.array(sensors), np.array(name))
    if cut.labels is not None and cut.labels.size != len(whole):
        raise UsageError(f"There must be one label for each of {len(whole):,} windows, not {cut.labels.size:,}.")
    given = np.full(len(whole), "") if cut.labels is None else cut.labels.ravel()
    text = cells.names(pd.Series(given.astype(str) if given.dtype.kind == "S" else given))
    return _labelled(model, name, whole, positions, whole, text, pd.to_numeric(text, errors="coerce").to_numpy(float))


def _from_tables(model: Model, reader: InputReader, path: Path, name: str | None, label_column: str | None) -> Target:
    reader.label_column = label_column
    whole, positions = reader.read(path)
    data = reader.recordings
    assert data is not None
    owners = data.text["domain"].to_numpy(str)
    found = pd.unique(owners[whole.starts]).tolist()
    if not name or len(found) > 1 or "domain" in data.roles:  # otherwise the user names the one domain
        name = _chosen(name, found, list(model.run.sources))
    rows = data.rows_by_domain()[name if name in found else found[0]]
    data, mine = data[rows], (rows.start <= whole.starts) & (whole.starts < rows.stop)
    whole = replace(whole[mine], signal=whole.signal[rows], starts=whole.starts[mine] - rows.start)
    every = replace(data.windows(whole.length, 1), signal=whole.signal)
    ends = data.text.iloc[every.starts + every.length - 1].reindex(columns=["label", "label value"])
    text, numbers = cells.names(ends["label"]), ends["label value"].to_numpy(float)
    positions = positions[mine].reset_index(drop=True)
    return _labelled(model, name or table_files.stem_of(path), whole, positions, every, text, numbers)


def _labelled(
    model: Model,
    name: str,
    whole: Windows,
    positions: pd.DataFrame,
    each: Windows,
    text: pd.Series,
    numbers: np.ndarray,
) -> Target:
    """The target, given the label cell of `each` window as `text` and as `numbers`."""
    given = ~labels.are_unknown(text, model.class_names)
    if model.class_names:
        codes, classes = pd.factorize(cells.spelled_as(text[given], model.class_names)) if given.any() else ([], [])
        return Target.of(name, whole, positions, replace(each[given], labels=np.array(codes)), tuple(classes))
    if (wrong := given & np.isnan(numbers)).any():
        raise UsageError(f"The model predicts values, but the label {text[wrong].iloc[0]!r} is not a number.")
    given &= np.isfinite(numbers)
    return Target.of(name, whole, positions, replace(each[given], labels=numbers[given]), ())
