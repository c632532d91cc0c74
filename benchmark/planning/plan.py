"""From a request to runs. Everything that can be wrong with a request is refused here, before any training."""

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from seabench.algorithms import ALGORITHMS, Algorithm
from seabench.backbones import BACKBONES, Backbone
from seabench.datasets.domain import CutDataSettings, Dataset, Scenario
from seabench.datasets.public.catalogue import DATASETS
from seabench.datasets.public.files import data_folder
from seabench.errors import UsageError
from seabench.execution.costs import check_memory
from seabench.planning import plugins
from seabench.planning.configuration import Training, check_keys, method_settings, read_settings_file, validated
from seabench.planning.request import PROFILES, Columns, Request
from seabench.storage.runs import Run

MAX_RUNS = 1_000_000
MAX_STEPS = 100_000_000
PAPER_METHODS = (
    *("Target", "Source", "DDC", "Coral", "DANN", "BNM", "LMMD", "SDAT", "AdvSKM"),
    *("CoDATS", "CtsADA", "SLARDA", "CLUDA", "SEA", "SEA++"),
)


def _group(name: str) -> list[type[Algorithm]]:
    groups = {
        "all": [algorithm for algorithm in ALGORITHMS if not algorithm.variant_of],
        "paper": [ALGORITHMS[member] for member in PAPER_METHODS],
        "ablations": [algorithm for algorithm in ALGORITHMS if algorithm.variant_of == "SEA++"] + [ALGORITHMS["SEA++"]],
    }
    return groups.get(name.casefold(), [])


def objection(algorithm: type[Algorithm], backbone: type[Backbone], task: str | None) -> str:
    """Why the method cannot run on this backbone and task, if it cannot."""
    if task and task not in algorithm.tasks:
        fitting = ", ".join(other.name for other in _group("all") if task in other.tasks)
        return f"{algorithm.name} does only {algorithm.tasks[0]}, and this is {task}. Choose from: {fitting}."
    if missing := algorithm.needs - backbone.provides:
        fitting = ", ".join(other.name for other in BACKBONES if algorithm.needs <= other.provides)
        lacking = "sensor graphs" if missing & {"sensors", "edges"} else " and ".join(sorted(missing))
        return f"{algorithm.name} needs {lacking}, which {backbone.name} lacks. Choose a --backbone from: {fitting}."
    return ""


def parse_scenario(text: str, domains: Iterable[str]) -> Scenario:
    """`source:target`, or `a+b:target`. Names may themselves contain `:` and `+`."""
    names = list(domains)

    def readings(sources: str) -> list[tuple[str, ...]]:
        if sources in names:
            return [(sources,)]
        heads = [name for name in names if sources.startswith(f"{name}+")]
        return [(head, *rest) for head in heads for rest in readings(sources[len(head) + 1 :])]

    found = [
        Scenario(tuple(name for name in names if name in sources), target)
        for target in names
        if text.endswith(f":{target}")
        for sources in readings(text.removesuffix(f":{target}"))
    ]
    if len(found) != 1:
        problem = "can be read in several ways" if found else "is not SOURCE:TARGET with known domains"
        raise UsageError(f"The scenario {text!r} {problem}. The domains are: {', '.join(names[:50])}.")
    if found[0].target in found[0].sources:
        raise UsageError(f"In the scenario {text!r} the target is also a source. The method Target gives that bound.")
    return found[0]


class Plan:
    """A request with its names resolved, its settings checked and its data loaded."""

    def __init__(self, request: Request, dataset: Dataset | None = None, swept: Sequence[str] = ()) -> None:
        self.request = request
        if request.profile not in PROFILES:
            raise UsageError(f"Unknown profile {request.profile!r}. Choose from: {', '.join(PROFILES)}.")
        self.seeds = PROFILES[request.profile].seeds if request.seeds is None else request.seeds
        for name, value, most in (("seeds", self.seeds, MAX_RUNS), ("steps", request.steps, MAX_STEPS)):
            if value is not None and not (isinstance(value, int) and 1 <= value <= most):
                raise UsageError(f"--{name} must be a whole number from 1 to {most:,}, not {value}.")
        plugins.load(request.plugins)
        self.backbone = BACKBONES[request.backbone]
        self.chosen = {
            **(read_settings_file(request.settings_file) if request.settings_file else {}),
            **request.settings,
        }

        self.name = str(request.dataset or ("demo-rul" if request.profile == "demo" else "cmapss"))
        self.entry = None if dataset else DATASETS.get(self.name.casefold())
        if not (dataset or self.entry or Path(self.name).exists()):
            raise UsageError(f"{self.name!r} is neither a file nor a data set. Choose from: {', '.join(DATASETS)}.")
        if self.entry and request.columns != Columns():
            raise UsageError(
                f"The column options, --window and --stride are for your own tables. See `seabench list {self.name}`."
            )
        self.data_model: type[BaseModel] = self.entry.settings if self.entry else CutDataSettings
        shared = (self.data_model, self.backbone.Settings, Training)
        check_keys([*self.chosen, *swept], self._algorithms(self.entry.task if self.entry else None), shared)

        self.dataset = dataset or self._load()
        self.algorithms = self._algorithms(self.dataset.task)
        self.scenarios = self._scenarios()
        count = len(self.algorithms) * len(self.scenarios) * self.seeds
        if count > MAX_RUNS:
            raise UsageError(f"That is {count:,} runs; the limit is {MAX_RUNS:,}. Choose fewer --scenarios or --seeds.")

    def with_settings(self, settings: Mapping[str, Any]) -> "Plan":
        other = copy.copy(self)
        other.chosen = {**self.chosen, **settings}
        if settings.keys() & self.data_model.model_fields.keys():
            other.dataset = other._load()
        return other

    def _load(self) -> Dataset:
        settings = validated(self.data_model, self.chosen)
        if self.entry:
            return self.entry.load(data_folder(self.request.data_dir), settings)
        from seabench.datasets.user.loading import load

        return load(Path(self.name), settings.normalise, self.request.columns)

    def _algorithms(self, task: str | None) -> list[type[Algorithm]]:
        chosen: list[type[Algorithm]] = []
        for name in self.request.algos:
            if group := _group(name):
                chosen += [algorithm for algorithm in group if not objection(algorithm, self.backbone, task)]
                continue
            for algorithm in (ALGORITHMS[each] for each in (plugins.load([name]) if name.endswith(".py") else [name])):
                if reason := objection(algorithm, self.backbone, task):
                    raise UsageError(reason)
                chosen.append(algorithm)
        if not chosen:
            raise UsageError(f"--algos names no registered method that runs on {self.backbone.name}.")
        return list(dict.fromkeys(chosen))

    def _scenarios(self) -> tuple[Scenario, ...]:
        domains = self.dataset.domains
        if [text.casefold() for text in self.request.scenarios] == ["dev"]:
            return self.dataset.development_scenarios()
        chosen = tuple(dict.fromkeys(parse_scenario(text, domains) for text in self.request.scenarios))
        for name in (name for scenario in chosen for name in scenario.sources):
            if not domains[name].has_labels:
                raise UsageError(f"The domain {name!r} has no labelled training window, so it cannot be a source.")
        if not (chosen := chosen or self.dataset.all_scenarios()):
            raise UsageError(f"A scenario needs two domains, one with labels. Found: {', '.join(domains)}.")
        return chosen

    def notes(self) -> list[str]:
        """What the user should know of the data before training starts."""
        of_scenarios = (note for scenario in self.scenarios for note in self.dataset.notes_for(scenario))
        return list(dict.fromkeys([*self.dataset.notes, *of_scenarios]))

    def changed(self, algorithm: str, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a method's settings that are not its defaults."""
        defaults = method_settings(ALGORITHMS[algorithm], self.dataset.name, self.dataset.task, {})
        return {key: value for key, value in settings.items() if value != defaults[key]}

    def runs(self, algorithms: Sequence[type[Algorithm]] | None = None, *, tuning: bool = False) -> list[Run]:
        dataset, shared = self.dataset, {**self.dataset.defaults, **self.chosen}
        backbone = validated(self.backbone.Settings, shared)
        self.backbone.check(len(dataset.sensors), dataset.length, backbone)
        training = validated(Training, shared).model_dump()
        steps = self.request.steps or (None if "epochs" in self.chosen else PROFILES[self.request.profile].steps)
        common: dict[str, Any] = {
            "dataset": dataset.name,
            "fingerprint": dataset.fingerprint,
            "data_settings": validated(self.data_model, self.chosen).model_dump(),
            "backbone": self.backbone.name,
            "backbone_settings": backbone.model_dump(mode="json"),
            "training": training | {"epochs": None if steps else training["epochs"]},
            "holdout": tuning or dataset.from_user,
            "split": "validation" if tuning else "test",
        }
        sizes = {
            name: len((domain.fit if common["holdout"] else domain.train).labelled())
            for name, domain in dataset.domains.items()
        }
        runs = []
        for algorithm in self.algorithms if algorithms is None else algorithms:
            own: dict[str, Any] = {
                "algorithm": algorithm.name,
                "settings": method_settings(algorithm, dataset.name, dataset.task, self.chosen),
                "code": plugins.code_digest(algorithm, self.backbone),
            }
            for seed, (sources, target) in product(range(self.seeds), self.scenarios):
                if size := sum(sizes[name] for name in ((target,) if algorithm.trains_on_target else sources)):
                    budget = steps or training["epochs"] * math.ceil(size / training["batch_size"])
                    runs.append(Run(sources=sources, target=target, seed=seed, steps=budget, **own, **common))
        if not runs:
            raise UsageError("Target trains on the target's labels, and there are none. Choose another method.")
        for run in {run.algorithm: run for run in runs}.values():
            check_memory(run, dataset)
        return runs
