"""From a request to runs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

from seabench.algorithms import ALGORITHMS, Algorithm
from seabench.backbones import BACKBONES, Backbone
from seabench.datasets.domain import Dataset, Scenario
from seabench.errors import UsageError
from seabench.execution.costs import check_memory
from seabench.planning import identity, plugins, settings
from seabench.planning.data import DataSource, find_data, in_memory
from seabench.planning.methods import select_methods
from seabench.planning.profiles import PROFILES, Profile
from seabench.planning.request import Request
from seabench.planning.scenarios import select_scenarios
from seabench.planning.settings import Layer
from seabench.planning.weights import check_weights
from seabench.storage.record import Context
from seabench.storage.revisions import uses_shipped_code
from seabench.storage.run import Run
from seabench.training.settings import TrainingSettings

MAX_RUNS = 1_000_000
MAX_STEPS = 100_000_000
MOST_SCORED_EPOCHS = 100
"""A longer run is scored after every second epoch, or every third, and so on."""


@dataclass(frozen=True, eq=False)
class Plan:
    """A request with its names resolved and its data loaded. `make_plan` makes one."""

    request: Request
    source: DataSource
    dataset: Dataset
    backbone: type[Backbone]
    algorithms: tuple[type[Algorithm], ...]
    scenarios: tuple[Scenario, ...]
    seeds: Sequence[int]
    chosen: tuple[Layer, ...]
    """The user's settings, and then a study's."""

    @property
    def profile(self) -> Profile:
        return PROFILES[self.request.profile]

    @property
    def layers(self) -> tuple[Layer, ...]:
        return *settings.default_layers(self.dataset, self.request.profile), *self.chosen

    def with_settings(self, values: Mapping[str, Any]) -> Plan:
        """The same plan, with `values` above all its other settings."""
        varied = replace(self, chosen=(*self.chosen, Layer(values)))
        if values.keys() & self.source.settings.model_fields.keys():
            return replace(varied, dataset=self.source.load(varied._data_settings()))
        return varied

    def notes(self) -> list[str]:
        """What the user should know of the data before training starts."""
        of_scenarios = (note for scenario in self.scenarios for note in self.dataset.notes_for(scenario))
        return list(dict.fromkeys([*self.dataset.notes, *of_scenarios]))

    def runs(self, *, tuning: bool = False) -> list[Run]:
        """Methods x seeds x scenarios. With `tuning` they are scored on validation data, which then does not train."""
        runs = [run for algorithm in self.algorithms for run in self._runs_of(algorithm, tuning)]
        if not runs:
            raise UsageError("Target trains on the target's labels, and there are too few. Choose another method.")
        for run in {run.algorithm: run for run in runs}.values():
            check_memory(run, self.dataset)
            if not uses_shipped_code(run):
                check_weights(run, self.dataset)
        return runs

    def context(self, run: Run) -> Context:
        """What is stored beside one of this plan's runs."""
        dataset, algorithm, profile = self.dataset, ALGORITHMS[run.algorithm], self.request.profile
        return Context(
            task=dataset.task,
            profile=profile,
            fingerprint=dataset.fingerprint,
            caveat=dataset.caveat,
            changed=self._changed(run),
            development=run.scenario in dataset.development,
            extended=algorithm.extended_to_regression and dataset.task == "regression",
            bound=algorithm.trains_on_target,
            columns={option: value for option, value in asdict(self.request.columns).items() if value},
        )

    @cached_property
    def chosen_by_oracle(self) -> set[str]:
        """The methods that have a setting which target labels chose."""
        task, layers = self.dataset.task, self.layers
        return {each.name for each in self.algorithms if settings.method_settings(each, task, layers).oracle}

    @cached_property
    def _domain_digests(self) -> dict[str, str]:
        return identity.domain_digests(self.dataset)

    def _changed(self, run: Run) -> dict[str, Any]:
        """The settings of the run's method that are not its defaults."""
        algorithm = ALGORITHMS[run.algorithm]
        layers = settings.default_layers(self.dataset, self.request.profile)
        defaults = settings.method_settings(algorithm, self.dataset.task, layers).values
        # A plain `learning_rate` changes the whole table, and not this method's row.
        unaddressed = settings.method_training(algorithm, [*layers, *map(Layer.without_methods, self.chosen)])
        shared = run.training.model_dump(include=set(settings.PER_METHOD))
        usual, actual = defaults | shared | unaddressed, shared | run.method_settings
        return {key: value for key, value in actual.items() if value != usual[key]}

    def _data_settings(self) -> Any:
        return _data_settings(self.source, self.request, self.chosen)

    def _runs_of(self, algorithm: type[Algorithm], tuning: bool) -> list[Run]:
        dataset, holdout = self.dataset, tuning or self.dataset.from_user
        backbone_settings = settings.shared_settings(self.backbone.Settings, self.layers)
        self.backbone.check(len(dataset.sensors), dataset.length, backbone_settings)
        training = settings.shared_settings(TrainingSettings, self.layers)
        template = Run(
            dataset=dataset.name,
            domains={},
            data_settings=self._data_settings().model_dump(),
            algorithm=algorithm.name,
            settings=settings.method_settings(algorithm, dataset.task, self.layers).values,
            backbone=self.backbone.name,
            backbone_settings=backbone_settings.model_dump(mode="json"),
            training=training.model_copy(update={"epochs": None}) if self.request.steps else training,
            sources=(),
            target="",
            seed=0,
            steps=0,
            holdout=holdout,
            split="validation" if tuning else "test",
            code=identity.code_identity(algorithm, self.backbone),
            method_training=settings.method_training(algorithm, self.layers),
            has_network=algorithm.has_network,
        )
        labelled = {
            name: len(domain.parts(holdout=holdout, trains_as_target=algorithm.trains_on_target).fit.labelled())
            for name, domain in dataset.domains.items()
        }
        runs = []
        for seed, (sources, target) in product(self.seeds, self.scenarios):
            if sum(labelled[name] for name in ((target,) if algorithm.trains_on_target else sources)):
                domains = {name: self._domain_digests[name] for name in (*sources, target)}
                run = replace(template, domains=domains, sources=sources, target=target, seed=seed)
                runs.append(self._with_budget(run, sum(labelled[name] for name in sources)))
        return runs

    def _with_budget(self, run: Run, source_windows: int) -> Run:
        """An epoch is one of the source for every method, so Target gets the steps that the others get."""
        rounded = math.floor if self.dataset.name in self.profile.drops_last_batch else math.ceil
        epoch = max(1, rounded(source_windows / run.training.batch_size))
        steps = run.training.epochs * epoch if run.training.epochs else self.request.steps or self.profile.steps
        assert steps, "a profile has either steps or epochs"
        if not (self.profile.scores_epochs and run.split == "test"):
            return replace(run, steps=steps)
        return replace(run, steps=steps, scored_every=epoch * math.ceil(steps / epoch / MOST_SCORED_EPOCHS))


def _data_settings(source: DataSource, request: Request, chosen: Sequence[Layer]) -> Any:
    return settings.shared_settings(
        source.settings, [Layer(PROFILES[request.profile].settings_for(source.name)), *chosen]
    )


def _check_budget(request: Request) -> None:
    if request.profile not in PROFILES:
        raise UsageError(f"Unknown profile {request.profile!r}. Choose from: {', '.join(PROFILES)}.")
    for name, value, most in (("seeds", request.seeds, MAX_RUNS), ("steps", request.steps, MAX_STEPS)):
        if value is not None and not (isinstance(value, int) and 1 <= value <= most):
            raise UsageError(f"--{name} must be a whole number from 1 to {most:,}, not {value}.")


def make_plan(request: Request, dataset: Dataset | None = None, varied: Sequence[str] = ()) -> Plan:
    """Check a request, the quick things first, and load its data.

    Args:
        request: what the user asked for.
        dataset: data that is already in memory, in place of the request's.
        varied: the keys of the settings that a study will vary.
    """
    _check_budget(request)
    plugins.load(request.plugins)
    backbone = BACKBONES[request.backbone or PROFILES[request.profile].backbone]
    source = in_memory(dataset) if dataset else find_data(request)
    from_file = [settings.file_layer(request.settings_file)] if request.settings_file else []
    chosen = (*from_file, Layer(request.settings))
    candidates = select_methods(request.algos, backbone, source.task)
    for layer in (*chosen, Layer(dict.fromkeys(varied))):
        settings.check_keys(layer, candidates, (source.settings, backbone.Settings, TrainingSettings))

    dataset = source.load(_data_settings(source, request, chosen))
    algorithms = select_methods(request.algos, backbone, dataset.task)
    scenarios = select_scenarios(request.scenarios, dataset)
    seeds = range(request.seeds or PROFILES[request.profile].seeds)
    if (count := len(algorithms) * len(scenarios) * len(seeds)) > MAX_RUNS:
        raise UsageError(f"That is {count:,} runs; the limit is {MAX_RUNS:,}. Choose fewer --scenarios or --seeds.")
    return Plan(request, source, dataset, backbone, algorithms, scenarios, seeds, chosen)
