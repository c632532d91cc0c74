"""Tuning, on Optuna.

Its runs are ordinary stored runs, and those are the only state. To resume, a study is replayed from its start with
the same seed: stored runs answer at once, and so it continues exactly as it would have.
"""

import warnings
from dataclasses import replace
from typing import NamedTuple

import optuna

from seabench.algorithms import Algorithm
from seabench.errors import UsageError
from seabench.execution.runner import Runner
from seabench.planning.plan import Plan
from seabench.storage.record import Record
from seabench.storage.run import Run
from seabench.studies import journals, selection
from seabench.studies.search_space import Searched, check_searched, search_space
from seabench.studies.winners import write_winners

MAX_TRIALS = 10_000
LARGEST_ROUND = 8
OPENING = (5 / 6, 1 / 6)
"""Where in their ranges the second and third trials put all settings. A few random draws can all fall close by."""


class _Trial(NamedTuple):
    study: optuna.Study
    trial: optuna.Trial
    runs: list[Run]


def _round_size(trials: int) -> int:
    """A round's trials are drawn together, so that they can fill many cores or a stack."""
    return min(LARGEST_ROUND, max(1, trials // 3))


class _Search:
    """One method's study. Its first trial is the declared defaults, and what the user has set stays fixed."""

    def __init__(self, algorithm: type[Algorithm], plan: Plan, trials: int, also: Searched) -> None:
        self.algorithm, self.plan = algorithm, replace(plan, algorithms=(algorithm,))
        self.space = search_space(algorithm, plan, also)
        at_random = max(3, _round_size(trials))
        with warnings.catch_warnings(action="ignore"):  # Optuna 4 calls `constant_liar` experimental
            sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=at_random, constant_liar=True)
        self.study = journals.new_study(algorithm.name, "minimize", sampler)
        self.study.enqueue_trial({key: dimension.first for key, dimension in self.space.items()})
        for place in OPENING[: trials - 1]:
            self.study.enqueue_trial({key: dimension.at(place) for key, dimension in self.space.items()})

    def ask(self) -> _Trial:
        trial, settings = self.study.ask({key: dimension.values for key, dimension in self.space.items()}), {}
        for key, value in trial.params.items():
            settings[f"{self.algorithm.name}.{key}"] = float(f"{value:.3g}") if isinstance(value, float) else value
        trial.set_user_attr("settings", settings)
        return _Trial(self.study, trial, self.plan.with_settings(settings).runs(tuning=True))


def _check(plan: Plan, runner: Runner, trials: int, rule: str) -> None:
    if rule not in selection.RULES:
        raise UsageError(f"Unknown selection rule {rule!r}. Choose from: {', '.join(selection.RULES)}.")
    if not 1 <= trials <= MAX_TRIALS:
        raise UsageError(f"--trials must be from 1 to {MAX_TRIALS:,}, not {trials}.")
    if runner.how.shard:
        raise UsageError("Tuning cannot be sharded, as each trial depends on those before it. Use --scheduler.")
    for sources, target in plan.scenarios if rule != "committee" else ():
        for name in sources if rule in selection.LABEL_FREE else (target,):
            if not len(plan.dataset.domains[name].validation.labelled()):
                raise UsageError(f"The rule {rule} needs labelled validation windows, and {name!r} has none.")


def _lacks(record: Record, rule: str) -> bool:
    """Whether a run was stored before the rule existed."""
    return record.ok and rule not in record.risks


def tune(plan: Plan, runner: Runner, trials: int, rule: str, also: Searched) -> list[Record]:
    """Give each of the plan's methods the same number of TPE `trials`, scored on validation data by `rule`.

    They search the methods' declared ranges, and `also` what the user has named.
    """
    _check(plan, runner, trials, rule)
    check_searched(also, plan)
    searches = [_Search(algorithm, plan, trials, also) for algorithm in plan.algorithms if not algorithm.variant_of]
    if not (searches := [search for search in searches if search.space]):
        raise UsageError("None of these methods has a setting to tune. Ablations take SEA++'s settings.")

    # A trial replaces the tuned defaults, so it must not take their mark.
    unmarked = replace(plan, algorithms=())
    records: dict[str, Record] = {}
    for done in range(0, trials, _round_size(trials)):
        count = min(_round_size(trials), trials - done)
        runner.say(f"Up to trial {done + count} of {trials}")
        asked = [search.ask() for search in searches for _ in range(count)]
        records |= runner.complete(unmarked, [run for each in asked for run in each.runs], listed=())
        if runner.how.dry_run:
            return []
        if older := [run for each in asked for run in each.runs if _lacks(records[run.id], rule)]:
            records |= runner.complete(unmarked, older, listed=(), again=True)
        for study, trial, runs in asked:
            journals.tell(study, trial, [records[run.id].risks.get(rule) for run in runs])
    write_winners(plan, runner, rule, [search.study for search in searches])
    return list(records.values())
