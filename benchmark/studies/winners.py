"""What tuning leaves behind: a settings file of winners, a table of trials, and a journal.

There is one of each per data set and rule. Tuning a method replaces its entries, and keeps the other methods'.
"""

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import optuna

from seabench.algorithms import ALGORITHMS
from seabench.execution.runner import Runner
from seabench.planning.plan import Plan
from seabench.planning.settings import SETTINGS_FORMAT, Layer, method_training, read_settings_file
from seabench.storage.text import csv_text, pairs, slug
from seabench.studies import journals, selection

_HEADER = ["algorithm", "trial", "risk", "winner", "settings", "selected_by"]


def _best(study: optuna.Study) -> optuna.trial.FrozenTrial | None:
    scored = [trial for trial in study.trials if trial.value is not None]
    return min(scored, key=lambda trial: trial.values[0], default=None)


def _method_keys(layers: Sequence[Layer], method: str) -> dict[str, Any]:
    """The method's settings in these layers, each as `METHOD.key`, so that they reach no other method."""
    algorithm = ALGORITHMS[method]
    values = {key: value for layer in layers for key, value in layer.for_method(algorithm).items()}
    declared = {key: value for key, value in values.items() if key in algorithm.Settings.model_fields}
    return {f"{method}.{key}": value for key, value in (declared | method_training(algorithm, layers)).items()}


def _shared_keys(plan: Plan) -> dict[str, Any]:
    of_methods = {key for algorithm in plan.algorithms for key in algorithm.Settings.model_fields}
    chosen = {key: value for layer in plan.chosen for key, value in layer.values.items()}
    return {key: value for key, value in chosen.items() if "." not in key and key not in of_methods}


def _settings_text(path: Path, plan: Plan, rule: str, studies: Sequence[optuna.Study]) -> str:
    earlier = read_settings_file(path) if path.exists() else {"settings": {}}
    protocol = {
        "scenarios": [f"{'+'.join(sources)}:{target}" for sources, target in plan.scenarios],
        "profile": plan.request.profile,
        "steps": plan.runs(tuning=True)[0].steps,
        "seeds": len(plan.seeds),
        "trials": len(studies[0].trials),
    }
    shared = _shared_keys(plan)
    winners = {study.study_name: best.user_attrs["settings"] for study in studies if (best := _best(study))}
    settings = shared | {
        key: value for key, value in earlier["settings"].items() if key.rpartition(".")[0] not in ("", *winners)
    }
    for method in (algorithm.name for algorithm in plan.algorithms):
        settings |= _method_keys(plan.chosen, method) | winners.get(method, {})
    description = {
        "format": SETTINGS_FORMAT,
        "dataset": plan.dataset.name,
        "caveat": plan.dataset.caveat,
        "selected_by": selection.describe(rule),
        **protocol,
        "methods": earlier.get("methods", {}) | dict.fromkeys(winners, protocol | {"shared": shared}),
        "settings": settings,
    }
    return json.dumps(description, indent=2) + "\n"


def _trials_text(path: Path, rule: str, studies: Sequence[optuna.Study]) -> str:
    earlier = path.read_text(encoding="utf-8").splitlines(keepends=True)[1:] if path.exists() else []
    tuned = {study.study_name for study in studies}
    kept = [line for line, cells in zip(earlier, csv.reader(earlier)) if cells and cells[0] not in tuned]
    rows = []
    for study in studies:
        best = _best(study)
        for trial in study.trials:
            won = best is not None and trial.number == best.number
            settings = pairs(trial.user_attrs["settings"])
            rows.append([study.study_name, trial.number, trial.value, won, settings, selection.describe(rule)])
    return csv_text([_HEADER]) + "".join(kept) + csv_text(rows)


def write_winners(plan: Plan, runner: Runner, rule: str, studies: Sequence[optuna.Study]) -> None:
    """Store and print the outcome of `studies`, one a method, whose trials `rule` has scored."""
    store, name = runner.store, slug("tuned", plan.dataset.name, rule)
    table, settings = f"studies/{name}.csv", f"studies/{name}.json"
    with store.lock():
        store.write(table, _trials_text(store.folder / table, rule, studies))
        journals.write_journal(store, name, studies)
        path = store.write(settings, _settings_text(store.folder / settings, plan, rule, studies))
    runner.say(f"Selected by {selection.describe(rule)}:")
    for study in studies:
        best = _best(study)
        runner.say(f"  {pairs(best.user_attrs['settings'])}" if best else f"  {study.study_name}: every trial failed")
    runner.say(f"To use them: seabench run --settings {path} ...")
