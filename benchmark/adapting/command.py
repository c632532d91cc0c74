"""`seabench adapt`: from a user's file to predictions, a model, and an account of how far to trust them."""

import json
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from seabench.adapting import label_files, outcome, report, summary
from seabench.adapting.newcomer import read_newcomer
from seabench.adapting.target import Target, chosen_scenario, on_the_sources_scale, target_in
from seabench.api import sort_options
from seabench.datasets.domain import Dataset
from seabench.datasets.user.columns import Columns
from seabench.datasets.user.loading import load
from seabench.errors import UsageError
from seabench.execution.scheduling import check_execution
from seabench.storage.store import Store
from seabench.storage.text import csv_text
from seabench.training.model import Model, load_model


@dataclass(frozen=True)
class Adaptation:
    """What `adapt` wrote: `predictions.csv`, `to_label.csv`, `summary.json` and `model.safetensors`."""

    predictions: pd.DataFrame
    to_label: pd.DataFrame
    summary: dict[str, Any]
    model: Model


@dataclass(frozen=True)
class _Start:
    """What is known once the data is read, and before anything trains."""

    target: Target
    classes: list[str]
    """The source's."""
    notes: list[str]
    date_format: str | None
    model: Callable[[], Model]


def prepared(path: Path, target: str | None, columns: Columns) -> tuple[Dataset, list[str]]:
    """The one scenario that `adapt` trains on, and what the reader understood."""
    dataset = load(path, outcome.SCALING, columns)
    scenario = chosen_scenario(dataset, target)
    # The reader's account of the splits holds for `run` alone.
    notes = [note for note in (*dataset.notes, *dataset.notes_for(scenario)) if not note.startswith("  ")]
    notes = [note.removesuffix(":") for note in notes if not note.startswith(("Scaling for", "Classes "))]
    return on_the_sources_scale(dataset, scenario), notes


def _from_source(path: Path, target: str | None, columns: Columns) -> _Start:
    dataset, notes = prepared(path, target, columns)
    [(sources, target)] = dataset.pairs
    taught = {name: dataset.domains[name].train.labelled() for name in sources}
    present = {label for windows in taught.values() for label in pd.unique(windows.labels)}
    if len(present) < 2:
        raise UsageError("The source's windows all have the same label, so there is nothing to learn from.")
    classes = [name for index, name in enumerate(dataset.classes) if index in present]
    notes.append("Labelled windows: " + ", ".join(f"{name} {len(windows):,}" for name, windows in taught.items()))
    return _Start(target_in(dataset, target), classes, notes, columns.date_format, lambda: outcome.trained(dataset))


def _from_model(file: str | Path, path: Path, target: str | None, columns: Columns) -> _Start:
    model, found, notes = read_newcomer(outcome.without_target(load_model(file)), path, target, columns)
    date_format = columns.date_format or model.layout.get("usual_date_format")
    return _Start(found, outcome.source_classes(model), notes, date_format, lambda: model)


def _check_apart(folder: Path, data: Path, others: Sequence[str | Path]) -> None:
    """Refuse a folder whose results would replace the `data`, or one of the `others` that the user gave."""
    Store(folder).check_apart_from(data)
    written = [(folder / name).resolve() for name in ("predictions.csv", "model.safetensors")]
    for file in (data, *others):
        if Path(file).resolve() in written:
            raise UsageError(f"The results in {folder} would overwrite {file}. Choose another --out.")


def _check_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UsageError(f"Cannot write to {folder}: {error.strerror}. Choose another --out.") from None


def _as_csv(table: pd.DataFrame) -> str:
    return csv_text([table.columns, *table.itertuples(index=False)])


def adapt(
    data: str | Path,
    out: str | Path = "adapted",
    *,
    target: str | None = None,
    classes: Sequence[str] = (),
    labels: str | Path | Sequence[str | Path] = (),
    model: str | Path | None = None,
    workers: int | None = None,
    device: str = "cpu",
    quiet: bool = False,
    **columns: Any,
) -> Adaptation:
    """Learn from the labelled domains, predict the target, and write the results in `out`.

    Args:
        data: the path of your data: a table, ready-cut windows, or a folder or zip archive of them.
        out: the folder to write.
        target: the domain to predict. By default, the one that lacks labels.
        classes: those that can occur in the target. By default, any of the source's.
        labels: one or more `to_label.csv`, filled in.
        model: one that `adapt` wrote earlier. Then `data` needs only the new target.
        workers: the threads that predict; one per core by default. They change no result.
        device: as for `run`. Auto has no network, and so computes on the CPU whatever is given.
        quiet: print nothing.
        columns: how to read the data, as for `run`: `label_column`, `window` and so on.
    """
    known = [field.name for field in fields(Columns)]
    if unknown := [name for name in columns if name not in known]:
        raise UsageError(f"Unknown option {unknown[0]!r}. The options for reading data are: {', '.join(known)}.")
    request, how = sort_options({"workers": workers, "device": device, **columns})
    check_execution(how)
    if not (path := Path(data)).exists():
        raise UsageError(f"There is no file or folder {path}.")
    folder, files = Path(out).expanduser(), [labels] if isinstance(labels, str | Path) else labels
    _check_apart(folder, path, [*files, *filter(None, [model])])
    say: Callable[[str], None] = (lambda _: None) if quiet else print

    name = None if target is None else str(target)
    start = _from_model(model, path, name, request.columns) if model else _from_source(path, name, request.columns)
    domain = start.target
    for file in files:
        given = label_files.read_labels(Path(file), domain.positions, tuple(start.classes), start.date_format)
        domain = domain.with_labels(given)
    names = [classes] if isinstance(classes, str) else [str(each) for each in classes]
    possible = outcome.possible_classes(names, start.classes, domain)
    _check_writable(folder)
    say("\n".join([*start.notes, f"Target {domain.name}: {len(domain.positions):,} windows"]))

    trained, threads = start.model(), how.workers or os.cpu_count() or 1
    unaided = outcome.score_without_labels(trained, domain, possible, threads)
    found = outcome.fit(trained, domain, possible, threads)
    to_label = label_files.free_name(folder)
    facts = summary.summarise(found, start.notes, to_label, unaided, restricted=bool(names))
    contents: dict[str, str | bytes] = {
        "model.safetensors": found.model.to_bytes(),
        "predictions.csv": _as_csv(found.predictions),
        to_label: _as_csv(found.to_label),
        "summary.json": json.dumps(facts, indent=2, ensure_ascii=False) + "\n",
        "report.html": report.page(found, facts),
    }
    for file_name, content in contents.items():
        Store(folder).write(file_name, content)
    say("\n".join(["", facts["verdict"], *facts["cautions"], *facts["next"], "", f"In {out}: {', '.join(contents)}"]))
    return Adaptation(found.predictions, found.to_label, facts, found.model)
