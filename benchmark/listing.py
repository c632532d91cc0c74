"""What `seabench list` prints."""

import inspect
import textwrap
from collections.abc import Iterable, Sequence
from itertools import product

from pydantic import BaseModel
from tabulate import tabulate

from seabench.algorithms import ALGORITHMS
from seabench.algorithms.core.settings import search_ranges, task_defaults
from seabench.backbones import BACKBONES
from seabench.datasets.public.catalogue import DATASETS
from seabench.errors import UsageError
from seabench.planning import plugins as plugin_loader
from seabench.planning.settings import method_settings, open_settings, tuned_layer
from seabench.reporting.blocks import blocks
from seabench.storage.revisions import uses_shipped_code
from seabench.storage.shipped import all_shipped
from seabench.training.settings import TrainingSettings


def summary(kind: type) -> str:
    return inspect.cleandoc(kind.__doc__ or "").partition("\n")[0]


def _table(rows: Iterable[Sequence[object]], *header: str) -> str:
    return tabulate(list(rows), header, tablefmt="plain", disable_numparse=True)


def _settings(model: type[BaseModel]) -> str:
    rows = [(key, field.default, field.description) for key, field in model.model_fields.items()]
    return _table(rows, "SETTING", "DEFAULT", "MEANING")


def _method(name: str) -> str:
    algorithm = ALGORITHMS[name]
    defaults: dict[str, dict[str, object]] = {task: task_defaults(algorithm.Settings, task) for task in algorithm.tasks}
    for profile, (dataset, entry) in product(("quick", "paper", "adatime"), DATASETS.items()):
        tuned = method_settings(algorithm, entry.task, [tuned_layer(dataset, profile)]).values
        if entry.task in algorithm.tasks and tuned != defaults[entry.task]:
            defaults[f"{dataset}\n{profile}"] = tuned
    ranges = search_ranges(algorithm.Settings, algorithm.tasks[0])
    rows = [
        (
            key,
            *(values[key] for values in defaults.values()),
            "{:g} to {:g}".format(*ranges[key]) if key in ranges else "",
            algorithm.Settings.model_fields[key].description,
        )
        for key in open_settings(algorithm)
    ]
    settings = _table(rows, "SETTING", *map(str.upper, defaults), "SEARCH", "MEANING") if rows else "No settings."
    return f"{algorithm.name}: {summary(algorithm)}\n{algorithm.paper}\n\n{settings}"


def _shipped() -> str:
    """What `run --shipped` can take, by data set and protocol."""
    lines = []
    for block in blocks(record for record in all_shipped() if record.listed and uses_shipped_code(record.run)):
        names = ", ".join(row.name for row in block.rows)
        lines += [block.description, textwrap.fill(names, 120, initial_indent="    ", subsequent_indent="    ")]
    return "\n".join(lines)


def listing(name: str | None = None, plugins: Sequence[str] = ()) -> str:
    plugin_loader.load(plugins)
    if name is None:
        ordered = sorted(ALGORITHMS, key=lambda algorithm: (bool(algorithm.variant_of), algorithm.name.casefold()))
        methods = [
            (
                algorithm.name,
                ", ".join(algorithm.tasks),
                ", ".join(backbone.name for backbone in BACKBONES if algorithm.needs <= backbone.provides),
            )
            for algorithm in ordered
        ]
        sections = (
            _table(methods, "METHOD", "TASKS", "BACKBONES"),
            _table(((backbone.name, summary(backbone)) for backbone in BACKBONES), "BACKBONE", ""),
            _table(((key, entry.task, entry.about) for key, entry in DATASETS.items()), "DATA SET", "TASK", ""),
        )
        return "\n\n".join(sections) + "\n\n`seabench list NAME` and `seabench list training` show settings."
    if name.casefold() == "shipped":
        return _shipped()
    if name in ALGORITHMS:
        return _method(name)
    if name in BACKBONES:
        return (
            _settings(BACKBONES[name].Settings) + "\n\nA data set may bring its own sizes; runs.csv records those used."
        )
    if name.casefold() in DATASETS:
        return _settings(DATASETS[name.casefold()].settings)
    if name.casefold() == "training":
        return _settings(TrainingSettings)
    raise UsageError(f"{name!r} is no method, backbone or data set. `seabench list` shows them.")
