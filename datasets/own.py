"""A user's data: long tables, `.npz` windows, a folder in AdaTime's format, or arrays in memory."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from seabench.datasets import arrays, cells, table_files
from seabench.datasets.catalogue import DATASETS
from seabench.datasets.domain import Dataset, Domain, build_domain, natural
from seabench.datasets.errors import DataError
from seabench.datasets.labels import Labelling, interpret, interpret_arrays
from seabench.datasets.overlap import hold_out_cut
from seabench.datasets.recordings import ROLES, gather
from seabench.datasets.scaling import Normalise
from seabench.datasets.windows import PARTS, Windows, check_shape, cut, fill_gaps, from_array, hold_out

MAX_DOMAINS = 1000
LEAST_GROUPS = {"regression": PARTS, "classification": 20}
"""A group often holds one class, so holding out one of a few groups would lose that class."""


class _Cut(NamedTuple):
    """One domain's ready-cut windows."""

    values: np.ndarray
    labels: np.ndarray | None = None
    groups: np.ndarray | None = None
    trained: int | None = None
    """How many of the first windows are the training split, if the files say."""


def load(path: Path, normalise: Normalise, **columns: Any) -> Dataset:
    name = path.resolve().name if path.is_dir() else path.stem
    files = (
        sorted(file for file in path.iterdir() if file.is_file() and file.name[0] not in ".~")
        if path.is_dir()
        else [path]
    )
    tables = [file for file in files if file.suffix.lower() in table_files.SUFFIXES]
    torch_files, numpy_files = ([file for file in files if file.suffix.lower() == end] for end in (".pt", ".npz"))
    if not (torch_files or numpy_files) or (tables and columns["label_column"]):
        if path.is_dir() and not tables:
            raise DataError(f"{path} holds no data: no {', '.join(table_files.SUFFIXES)}, .npz or .pt file.")
        return _from_tables(name, tables or files, normalise, **columns)
    if extra := [option for option, value in columns.items() if value and option != "task"]:
        raise DataError(
            f"--{extra[0].replace('_', '-')} is for tables. {path.name} holds windows that are already cut."
        )
    domains, sensors = (_read_adatime(torch_files), None) if torch_files else _read_npz(numpy_files)
    return _from_cut(name, domains, sensors, columns["task"], normalise)


def _from_tables(name: str, files: Sequence[Path], normalise: Normalise, **options: Any) -> Dataset:
    needed = ["label_column", "window"] + ["domain_column"] * (len(files) == 1)
    if missing := [f"--{option.replace('_', '-')}" for option in needed if options[option] is None]:
        raise DataError(f"A table needs {' and '.join(missing)}.")
    length = options["window"]
    check_shape(1, length)
    stride = max(1, length // 4) if options["stride"] is None else options["stride"]
    if stride < 1:
        raise DataError(f"--stride must be at least 1, not {stride}.")
    if normalise == "window":
        raise DataError("normalise=window is for windows that are already cut. Choose from: zscore, minmax, none.")
    table_files.check_size(files)
    roles = {role: options[f"{role}_column"] for role in ROLES if options[f"{role}_column"]}
    spelling = {option: options[option] for option in ("decimal", "date_format")}
    sheets = [table_files.read_sheet(file, list(roles.values())) for file in files]
    data = gather(sheets, roles, ignored=options["ignore_columns"], **spelling)
    del sheets
    codes, names = cells.ranked(data.text["domain"])
    _check_domain_count(len(names))
    labelling = interpret(data.text["label"], data.label_values, codes, options["task"])

    domains, notes, firsts = {}, list(data.notes), data.sizes.cumsum() - data.sizes
    for index, domain in enumerate(names):
        rows, sizes = slice(*np.searchsorted(codes, [index, index + 1])), data.sizes[codes[firsts] == index]
        windows = cut(data.signal[rows], sizes, length, stride, labelling.values[rows])
        if short := (sizes < length).sum():
            notes.append(f"Groups shorter than the window, left out: {short:,} of {len(sizes):,} in {domain}")
        if len(windows):
            train, test = hold_out(windows, LEAST_GROUPS[labelling.task])
            conditions = data.text["condition"].iloc[rows].to_numpy(str) if "condition" in roles else None
            holdout = hold_out(train, LEAST_GROUPS[labelling.task])
            built = _domain(domain, train, test, holdout, normalise, conditions)
            domains[domain] = _with_whole(built, windows, data.positions(windows, roles, rows.start))
    if len(domains) < 2:
        raise DataError(
            f"Adaptation needs two domains with a window of {length} rows; {len(domains)} of {len(names)} have one. "
            f"The longest group has {data.sizes.max():,} rows."
        )
    layout = {f"{role}_column": title for role, title in roles.items() if role != "label"} | {"stride": stride}
    return _dataset(name, domains, data.sensors, labelling, notes, layout)


def _check_domain_count(count: int) -> None:
    if not 2 <= count <= MAX_DOMAINS:
        raise DataError(f"Adaptation takes 2 to {MAX_DOMAINS:,} domains, and the data has {count:,}.")


def _domain(
    name: str,
    train: Windows,
    test: Windows,
    holdout: tuple[Windows, Windows],
    normalise: Normalise,
    conditions: Any = None,
) -> Domain:
    if not all(map(len, holdout)):
        raise DataError(
            f"The domain {name!r} is too small to split into training, validation and test parts that share no "
            "time step. Use a shorter window, or more data."
        )
    return build_domain(name, train, test, normalise, conditions=conditions, holdout=holdout)


def _with_whole(domain: Domain, windows: Windows, positions: pd.DataFrame) -> Domain:
    if not np.isnan(windows.labels).any():
        return domain
    return replace(domain, whole=replace(windows, signal=domain.train.signal), positions=positions)


def _read_adatime(files: Sequence[Path]) -> dict[str, _Cut]:
    found = {file.stem: file for file in files}
    names = {stem.partition("_")[2] for stem in found if stem.startswith(("train_", "test_"))}
    if not names:
        raise DataError("For .pt files, give the folder that holds train_N.pt and test_N.pt for each domain N.")
    domains = {}
    for name in names:
        if missing := [stem for stem in (f"train_{name}", f"test_{name}") if stem not in found]:
            raise DataError(f"{missing[0]}.pt is missing from {files[0].parent}.")
        pair = found[f"train_{name}"], found[f"test_{name}"]
        stored = [arrays.read_pt(file, file.name) for file in pair]
        values = [arrays.checked(samples, file.name) for (samples, _), file in zip(stored, pair)]
        if values[0].shape[1:] != values[1].shape[1:]:
            raise DataError(f"{pair[0].name} and {pair[1].name} hold windows of different shapes.")
        labels = [
            np.full(len(own), np.nan) if given is None else given.ravel() for own, (_, given) in zip(values, stored)
        ]
        domains[name] = _Cut(np.concatenate(values), np.concatenate(labels), trained=len(values[0]))
    return domains


def _read_npz(files: Sequence[Path]) -> tuple[dict[str, _Cut], tuple[str, ...] | None]:
    domains: dict[str, _Cut] = {}
    names: set[tuple[str, ...]] = set()
    for file in files:
        stored = arrays.read_npz(file)
        names |= {tuple(stored["sensors"].astype(str).ravel().tolist())} if "sensors" in stored else set()
        found = {}
        if "x" in stored:
            whole = [arrays.checked(stored["x"], f"X in {file.name}"), stored.get("y"), stored.get("group")]
            owners = stored.get("domain", np.full(len(stored["x"]), file.stem))
            if any(array is not None and array.shape[:1] != (len(stored["x"]),) for array in (*whole, owners)):
                raise DataError(f"In {file.name}, y, domain and group must have one entry for each window of X.")
            codes, distinct = cells.ranked(
                cells.names(pd.Series(owners.astype(str) if owners.dtype.kind == "S" else owners.ravel()))
            )
            _check_domain_count(max(2, len(distinct)))
            for index, name in enumerate(distinct):
                values, labels, groups = (None if array is None else array[codes == index] for array in whole)
                found[name] = _Cut(np.asarray(values), labels, groups)
        for name in (key[2:] for key in stored if key.startswith("x_")):
            found[name] = _Cut(
                arrays.checked(stored[f"x_{name}"], f"X_{name}"), stored.get(f"y_{name}"), stored.get(f"group_{name}")
            )
        if not found:
            raise DataError(
                f"{file.name} needs X, y and domain, or X_NAME and y_NAME per domain. It has: {', '.join(stored)}."
            )
        if twice := found.keys() & domains.keys():
            raise DataError(f"The domain {min(twice)!r} is in {file.name} and in another file.")
        domains |= found
    if len(names) > 1:
        raise DataError("The files name different sensors, or name them in a different order.")
    return domains, min(names, default=None)


def _labelled_windows(cuts: dict[str, _Cut], task: str | None) -> tuple[dict[str, Windows], Labelling, list[str]]:
    if len(shapes := {own.values.shape[1:] for own in cuts.values()}) > 1:
        raise DataError(
            f"All domains need windows of one shape (sensors, length). Found: {', '.join(map(str, shapes))}."
        )
    counts = [len(own.values) for own in cuts.values()]
    labelling = interpret_arrays([own.labels for own in cuts.values()], counts, task)
    windows, gaps = {}, 0
    for (name, own), labels in zip(cuts.items(), np.split(labelling.values, np.cumsum(counts)[:-1])):
        windows[name] = from_array(own.values, labels)
        gaps += fill_gaps(windows[name].signal, [windows[name].length] * len(labels))
    return windows, labelling, [f"Gaps interpolated (missing or infinite values): {gaps:,}"] if gaps else []


def _from_cut(
    name: str, cuts: dict[str, _Cut], sensors: tuple[str, ...] | None, task: str | None, normalise: Normalise
) -> Dataset:
    _check_domain_count(len(cuts))
    cuts = {key: cuts[key] for key in sorted(cuts, key=natural)}
    windows, labelling, notes = _labelled_windows(cuts, task)
    count = next(iter(cuts.values())).values.shape[1]
    if sensors and len(set(sensors)) != count:
        raise DataError(
            f"`sensors` has {len(set(sensors))} distinct names, but X has {count} sensors on its second axis."
        )
    domains, least = {}, LEAST_GROUPS[labelling.task]
    for key, own in cuts.items():
        every = windows[key]
        if own.groups is not None:
            if own.groups.shape != (len(every),):
                raise DataError(f"The groups of {key!r} must have one entry per window.")
            every = replace(every, groups=np.unique(own.groups, return_inverse=True)[1])
        train, test = (
            hold_out_cut(every, least) if own.trained is None else (every[: own.trained], every[own.trained :])
        )
        built = _domain(key, train, test, hold_out_cut(train, least), normalise)
        domains[key] = _with_whole(built, every, pd.DataFrame({"window": range(len(every))}))
    return _dataset(name, domains, sensors or arrays.sensor_names(count), labelling, notes, {})


def from_arrays(
    source: np.ndarray, labels: np.ndarray, target: np.ndarray, task: str | None, normalise: Normalise
) -> Dataset:
    """The domains `source` and `target`, all of which trains."""
    cuts = {
        "source": _Cut(arrays.checked(source, "X_source"), labels),
        "target": _Cut(arrays.checked(target, "X_target")),
    }
    windows, labelling, notes = _labelled_windows(cuts, task)
    domains = {
        name: build_domain(name, own, own[:0], normalise, holdout=(own, own[:0])) for name, own in windows.items()
    }
    sensors = arrays.sensor_names(cuts["source"].values.shape[1])
    return replace(_dataset("arrays", domains, sensors, labelling, notes, {}), own=False)


def _listed(names: Sequence[str], most: int = 30) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def _dataset(
    name: str,
    domains: dict[str, Domain],
    sensors: tuple[str, ...],
    labelling: Labelling,
    notes: list[str],
    layout: dict[str, Any],
) -> Dataset:
    length, values = next(iter(domains.values())).train.length, labelling.values
    labels = _listed(labelling.classes) or f"{np.nanmin(values):g} to {np.nanmax(values):g}"
    understood = [
        f"Task: {labelling.task}. Labels: {labels}",
        f"Sensors ({len(sensors)}): {_listed(sensors)}",
        f"Windows of {length} steps"
        + (f", stride {layout['stride']}" if layout else "")
        + " (training, validation, test):",
        *(
            f"  {key}: {len(domain.fit):,}, {len(domain.validation):,}, {len(domain.test):,}"
            + ("" if domain.has_labels else "; no labels")
            for key, domain in list(domains.items())[:50]
        ),
    ]
    if len({label.casefold() for label in labelling.classes}) < len(labelling.classes):
        notes.append("Some classes differ only in letter case. They are kept apart.")
    # Its own name would give it a built-in data set's tuned defaults and place in the tables.
    name = f"{name} (own)" if name.casefold() in DATASETS else name
    patch = min(range(max(1, length // 8), max(1, length // 4) + 1), key=lambda size: length % size)
    return Dataset(
        name,
        labelling.task,
        sensors,
        domains,
        labelling.classes,
        development=(),
        defaults={"patch": patch},
        own=True,
        layout=layout,
        notes=(*understood, *notes),
    )
