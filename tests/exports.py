"""Simulated logger exports, and ways to read them."""

import numpy as np
import pandas as pd

from seabench.datasets.domain import Scenario
from seabench.datasets.user import loading
from seabench.datasets.user.columns import Columns

SENSORS = ["current", "hum", "temp"]
OPTIONS = {"domain_column": "hall", "label_column": "health", "group_column": "fan", "time_column": "t", "window": 10}
OLD_TO_NEW = Scenario(("old",), "new")


def hall(name, fans=8, rows=80, *, offset=0, gain=1, dusty=True, seed=0):
    """Fans that run clean and then, if `dusty`, draw more current and run hotter."""
    random, parts = np.random.default_rng([seed, *name.encode()]), []
    for fan in range(fans):
        clogged = dusty & (np.arange(rows) > random.integers(rows // 4, 3 * rows // 4 + 1))
        values = random.normal(np.add([12, 40, 55], np.outer(clogged, [1.5, 0, 4])), [0.6, 2, 1], (rows, 3))
        readings = dict(zip(SENSORS, (gain * values + offset).round(2).T))
        health = np.where(clogged, "clogged", "clean")
        parts.append(pd.DataFrame({"hall": name, "fan": fan, "t": range(rows), **readings, "health": health}))
    return pd.concat(parts, ignore_index=True)


def halls(fans=8, rows=80, **new):
    return pd.concat([hall("old", fans, rows), hall("new", fans, rows, **new)], ignore_index=True)


def with_cells(table, rows, columns, values):
    table = table.astype(dict.fromkeys(np.atleast_1d(columns).tolist(), object))
    table.loc[rows, columns] = values
    return table


def load(path, normalise="auto", sources=(), **options):
    return loading.load(path, normalise, Columns(**options), sources)


def saved(table, path):
    """Write a DataFrame as CSV, or text as it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((table if isinstance(table, str) else table.to_csv(index=False)).encode())
    return path


def reader(folder):
    """A function from a table, and options that differ from `OPTIONS`, to its data set."""
    return lambda table, **options: load(saved(table, folder / "fans.csv"), **OPTIONS | options)


def contents(dataset):
    """All that a model learns from, in a form that compares."""
    domains = {
        name: (domain.whole.values().tobytes(), domain.whole.labels.tobytes(), domain.fit.starts.tolist())
        for name, domain in dataset.domains.items()
    }
    return dataset.classes, domains


def said(dataset):
    """All the notes of a data set and its usual scenarios."""
    of_scenarios = [note for scenario in dataset.all_scenarios() for note in dataset.notes_for(scenario)]
    return "\n".join([*dataset.notes, *of_scenarios])
