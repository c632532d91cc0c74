"""Sensitivity studies and tuning, on Optuna.

Their runs are ordinary stored runs, and those are the only state. To resume, a study is replayed from its start with
the same seed: stored runs answer at once, and so it continues exactly as it would have.
"""

import json
import statistics
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend

from seabench.algorithms import Algorithm
from seabench.algorithms.core.settings import search_ranges
from seabench.datasets.metrics import HIGHER_IS_BETTER, METRICS
from seabench.errors import UsageError
from seabench.execution.runner import Runner
from seabench.planning.configuration import SETTINGS_FORMAT, method_settings, open_settings
from seabench.planning.plan import Plan
from seabench.storage.runs import Run
from seabench.storage.store import FORMAT, Record, Store, csv_text, pairs, slug
from seabench.studies import selection

WEIGHTS = [0.001, 0.01, 0.1, 1, 10]
PAPER_SWEEPS = ("lambda_sca", "lambda_sfa", "heads", "patch")
MAX_TRIALS = 10_000
LARGEST_ROUND = 8


def paper_values(key: str, plan: Plan) -> list[Any]:
    patches = range(4, 11) if plan.dataset.task == "regression" else (2, 4, 8, 16, 32)
    if key.rpartition(".")[2].startswith("lambda_"):
        return WEIGHTS
    if key in ("heads", "patch"):
        return [1, 2, 3, 4] if key == "heads" else [size for size in patches if size <= plan.dataset.length]
    raise UsageError(f"Say which values of {key} to try, as in --vary {key}=A,B,C.")


def _new_study(
    name: str, direction: Literal["minimize", "maximize"], sampler: optuna.samplers.BaseSampler
) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna.create_study(study_name=name, direction=direction, sampler=sampler)


def _tell(study: optuna.Study, trial: optuna.Trial, values: Sequence[float | None]) -> None:
    """A trial with a failed run fails: leaving that run out would flatter it."""
    if values and None not in values:
        study.tell(trial, statistics.fmean(value for value in values if value is not None))
    else:
        study.tell(trial, state=optuna.trial.TrialState.FAIL)


def _save(store: Store, name: str, studies: Sequence[optuna.Study]) -> None:
    """As a journal, which Optuna's own tools open."""
    with tempfile.TemporaryDirectory() as scratch:
        journal = Path(scratch, "journal")
        storage = JournalStorage(JournalFileBackend(str(journal)))
        for study in studies:
            optuna.create_study(storage=storage, study_name=study.study_name, direction=study.direction).add_trials(
                study.trials
            )
        store.write(f"studies/{name}.journal", journal.read_bytes())


def sensitivity(plan: Plan, runner: Runner, grids: Mapping[str, Sequence[Any] | None]) -> list[Record]:
    """Vary one setting at a time, with all others as they are."""
    values = {key: list(dict.fromkeys(given or paper_values(key, plan))) for key, given in grids.items()}
    plans = {(key, value): plan.with_settings({key: value}) for key, each in values.items() for value in each}
    cells = {cell: own.runs() for cell, own in plans.items()}
    unchanged = {run.id for run in plan.runs()}
    records: dict[str, Record] = {}
    for own in {id(own.dataset): own for own in plans.values()}.values():
        runs = [run for cell, runs in cells.items() if plans[cell].dataset is own.dataset for run in runs]
        records |= runner.complete(own, runs, listed=unchanged)
    if not runner.how.dry_run:
        for key, each in values.items():
            for name in dict.fromkeys(run.algorithm for run in cells[key, each[0]]):
                grid = {value: [run for run in cells[key, value] if run.algorithm == name] for value in each}
                if len({runs[0].id for runs in grid.values()}) > 1 or len(grid) == 1:  # else it lacks this setting
                    _record_sweep(plan, runner, key, grid, records)
    return list(records.values())


def _record_sweep(plan: Plan, runner: Runner, key: str, grid: dict[Any, list[Run]], records: dict[str, Record]) -> None:
    algorithm = next(iter(grid.values()))[0].algorithm
    name, metric = slug("sweep", plan.dataset.name, algorithm, key), next(iter(METRICS[plan.dataset.task]))
    study = _new_study(name, "maximize" if metric in HIGHER_IS_BETTER else "minimize", optuna.samplers.RandomSampler(0))
    for value, runs in grid.items():
        study.enqueue_trial({key: str(value)})
        trial = study.ask()
        trial.suggest_categorical(key, [str(choice) for choice in grid])
        _tell(study, trial, [records[run.id].metrics.get(metric) if run.id in records else None for run in runs])
    cells = [{"value": str(value), "runs": [run.id for run in runs]} for value, runs in grid.items()]
    description = {"format": FORMAT, "dataset": plan.dataset.name, "task": plan.dataset.task, "algorithm": algorithm}
    runner.store.write(f"studies/{name}.json", json.dumps(description | {"setting": key, "cells": cells}) + "\n")
    _save(runner.store, name, [study])
    means = (f"{t.params[key]}: {'no result' if t.value is None else format(t.value, '.2f')}" for t in study.trials)
    runner.say(f"{algorithm}, mean {metric} by {key}: {', '.join(means)}")


def _round_size(trials: int) -> int:
    """A round's trials are drawn together, so that they can fill many cores or a stack."""
    return min(LARGEST_ROUND, max(1, trials // 3))


class _Search:
    """One method's study. Its first trial is the declared defaults."""

    def __init__(self, algorithm: type[Algorithm], plan: Plan, trials: int) -> None:
        self.algorithm = algorithm
        pinned = {key.removeprefix(f"{algorithm.name}.") for key in plan.chosen}
        declared = search_ranges(algorithm.Settings, plan.dataset.task)
        self.ranges = {
            key: span for key, span in declared.items() if key in open_settings(algorithm) and key not in pinned
        }
        sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=max(3, _round_size(trials)), constant_liar=True)
        self.study = _new_study(algorithm.name, "minimize", sampler)
        defaults = method_settings(algorithm, "", plan.dataset.task, {})
        self.study.enqueue_trial({key: defaults[key] for key in self.ranges})

    def ask(self) -> tuple[optuna.Trial, dict[str, Any]]:
        trial, settings = self.study.ask(), {}
        for key, (low, high) in self.ranges.items():
            if self.algorithm.Settings.model_fields[key].annotation is int:
                value: float = trial.suggest_int(key, int(low), int(high), log=True)
            else:
                value = float(f"{trial.suggest_float(key, low, high, log=True):.3g}")
            settings[f"{self.algorithm.name}.{key}"] = value
        trial.set_user_attr("settings", settings)
        return trial, settings


def tune(plan: Plan, runner: Runner, trials: int, rule: str) -> list[Record]:
    """Give every method the same number of TPE trials, scored on validation data by `rule`."""
    if rule not in selection.RULES:
        raise UsageError(f"Unknown selection rule {rule!r}. Choose from: {', '.join(selection.RULES)}.")
    if not 1 <= trials <= MAX_TRIALS:
        raise UsageError(f"--trials must be from 1 to {MAX_TRIALS:,}, not {trials}.")
    if runner.how.shard:
        raise UsageError("Tuning cannot be sharded, as each trial depends on those before it. Use --scheduler.")
    for sources, target in plan.scenarios:
        for name in sources if rule in selection.LABEL_FREE else (target,):
            if not len(plan.dataset.domains[name].validation.labelled()):
                raise UsageError(f"The rule {rule} needs labelled validation windows, and {name!r} has none.")
    searches = [_Search(algorithm, plan, trials) for algorithm in plan.algorithms if not algorithm.variant_of]
    if not (searches := [search for search in searches if search.ranges]):
        raise UsageError("None of these methods has a setting to tune. Ablations take SEA++'s settings.")

    records: dict[str, Record] = {}
    for done in range(0, trials, _round_size(trials)):
        count = min(_round_size(trials), trials - done)
        runner.say(f"Up to trial {done + count} of {trials}")
        asked = [(search, *search.ask()) for search in searches for _ in range(count)]
        runs = [plan.with_settings(settings).runs([search.algorithm], tuning=True) for search, _, settings in asked]
        records |= runner.complete(plan, [run for own in runs for run in own], listed=())
        if runner.how.dry_run:
            return []
        for (search, trial, _), own in zip(asked, runs):
            _tell(search.study, trial, [records[run.id].risks.get(rule) for run in own])
    _record_winners(plan, runner, rule, [search.study for search in searches])
    return list(records.values())


def _record_winners(plan: Plan, runner: Runner, rule: str, studies: Sequence[optuna.Study]) -> None:
    name, winners = slug("tuned", plan.dataset.name, rule), dict(plan.chosen)
    rows: list[list[Any]] = [["algorithm", "trial", "risk", "winner", "settings", "selected_by"]]
    runner.say(f"Selected by {selection.describe(rule)}:")
    for study in studies:
        best = min(
            (trial for trial in study.trials if trial.value is not None), key=lambda t: t.value or 0, default=None
        )
        winners |= best.user_attrs["settings"] if best else {}
        runner.say(f"  {pairs(best.user_attrs['settings']) if best else f'{study.study_name}: every trial failed'}")
        for trial in study.trials:
            won = best is not None and trial.number == best.number
            rows.append(
                [
                    study.study_name,
                    trial.number,
                    trial.value,
                    won,
                    pairs(trial.user_attrs["settings"]),
                    selection.describe(rule),
                ]
            )
    description = {
        "format": SETTINGS_FORMAT,
        "dataset": plan.dataset.name,
        "caveat": plan.dataset.caveat,
        "selected_by": selection.describe(rule),
        "scenarios": [f"{'+'.join(sources)}:{target}" for sources, target in plan.scenarios],
        "profile": plan.request.profile,
        "steps": plan.runs(tuning=True)[0].steps,
        "seeds": plan.seeds,
        "trials": len(studies[0].trials),
    }
    runner.store.write(f"studies/{name}.csv", csv_text(rows))
    _save(runner.store, name, studies)
    path = runner.store.write(f"studies/{name}.json", json.dumps(description | {"settings": winners}, indent=2) + "\n")
    runner.say(f"To use them: seabench run --settings {path} ...")
