"""How the domains of one scenario are scaled, and which of its sensors cannot be used. No target label is seen."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seabench.datasets.codes import CodeFinder, Codes, notes_on
from seabench.datasets.errors import DataError
from seabench.datasets.label_shift import judge_source, judge_target
from seabench.datasets.profiles import Profile
from seabench.datasets.scaling import Scaler, Scaling
from seabench.datasets.survey import Survey

if TYPE_CHECKING:
    from seabench.datasets.domain import Domain, Scenario

STUCK, STUCK_RATIO = 0.1, 10
"""A sensor is stuck if it stands still for this share of the target's time, and so many times more than in a source."""
FLICKER_LEVELS = 3
KEPT_SCALED = 16
"""This many scaled copies of domains are kept for the next run."""


class Choice(NamedTuple):
    scalers: dict[str, Scaler]
    """The target's, then the sources'."""
    notes: list[str]


class _Scaled(NamedTuple):
    scaler: Scaler
    profile: Profile

    def followed_by(self, gain: np.ndarray, shift: np.ndarray) -> "_Scaled":
        return _Scaled(self.scaler.followed_by(gain, shift), self.profile.moved(gain, shift))


class ScenarioScaler:
    """Makes each choice once, for the domains of one data set."""

    def __init__(self, domains: Mapping[str, "Domain"], sensors: Sequence[str], classes: Sequence[str]) -> None:
        self.domains, self.sensors, self.classification = domains, np.array(sensors), bool(classes)
        self._code_finder = CodeFinder(domains, self.classification)
        self._surveys: dict[tuple[str, str], Survey] = {}
        self._choices: dict[tuple[Scenario, Scaling], Choice] = {}
        self._sources: dict[tuple[str, str, Scaling, bytes], _Scaled] = {}
        self._scaled: dict[tuple[str, str], Domain] = {}

    def scaled(self, name: str, scaler: Scaler) -> "Domain":
        key = name, repr(scaler)
        domain = self._scaled.pop(key, None) or self.domains[name].scaled_by(scaler)
        self._scaled = dict([*self._scaled.items(), (key, domain)][-KEPT_SCALED:])
        return domain

    def choose(self, scenario: "Scenario", scaling: Scaling) -> Choice:
        if (scenario, scaling) not in self._choices:
            self._choices[scenario, scaling] = self._choose(scenario, scaling)
        return self._choices[scenario, scaling]

    def _survey(self, name: str, codes: Codes) -> Survey:
        key = name, repr(codes)
        if key not in self._surveys:
            self._surveys[key] = Survey(self.domains[name], self.classification, codes)
        return self._surveys[key]

    def _source(self, name: str) -> Survey:
        return self._survey(name, self._code_finder.in_source(name))

    def notes(self, scenario: "Scenario", scaling: Scaling) -> list[str]:
        """The choice and its reasons, and the codes and spikes that it removes."""
        scalers, reasons = self.choose(scenario, scaling)
        notes = list(reasons)
        for name, scaler in scalers.items():
            notes += notes_on(scaler.codes, self.domains[name].raw_signal(), self.sensors.tolist(), f" in {name}")
            counts = self._survey(name, scaler.codes).spike_counts(scaler)
            if spikes := [f"{sensor} {count:,}" for sensor, count in zip(self.sensors, counts) if count]:
                notes.append(f"Spikes interpolated in {name}: {counts.sum():,} ({', '.join(spikes[:20])})")
        return notes

    def _choose(self, scenario: "Scenario", scaling: Scaling) -> Choice:
        target = self._survey(scenario.target, self._code_finder.in_target(scenario.target, scenario.sources))
        surveys = {name: self._source(name) for name in scenario.sources}
        reach = np.max([survey.impulse_reach for survey in surveys.values()], axis=0)
        sources = self._on_one_scale(scenario.sources, scaling, reach)
        unusable, frozen = self._unusable_sensors(target, list(surveys.values())), _frozen(target, surveys.values())
        informative = ~np.isin(self.sensors, list(unusable)) & ~frozen
        scaler, reason = self._target_scaler(target, sources, scaling, reach, informative)
        if not scaler.basis.startswith("shared"):  # a constant has no moments to match
            unusable = dict.fromkeys(self.sensors[frozen], f"constant in {scenario.target}") | unusable
        if len(unusable) == len(self.sensors):
            raise DataError(f"No sensor can be used for {scenario.target}: {_with_reasons(unusable)}.")

        scalers = {scenario.target: scaler} | {name: source.scaler for name, source in sources.items()}
        surveys[scenario.target] = target
        limits = {name: surveys[name].limits(scaler, reach) for name, scaler in scalers.items()}
        states = self._code_finder.states({name: survey.codes for name, survey in surveys.items()})
        # What is ordinary in a source is no spike in the target, however rare it is there.
        ordinary = np.max([limits[name] for name in sources], axis=0)
        for name, scaler in scalers.items():
            spike_limits = np.maximum(limits[name], ordinary).tolist()
            scaler = replace(scaler, spike_limits=spike_limits, codes=surveys[name].codes, states=states)
            scalers[name] = scaler.without(np.isin(self.sensors, list(unusable)))

        pooled = "+".join(scenario.sources) if len(sources) <= 4 else f"{len(sources)} sources"
        title = f"{pooled}:{scenario.target}"
        notes = [f"Scaling for {title}: {scalers[scenario.target].basis}, {reason}"]
        if unusable:
            notes.append(f"Sensors left out for {title}: {_with_reasons(unusable)}")
        return Choice(scalers, notes)

    def _on_one_scale(self, names: Sequence[str], scaling: Scaling, reach: np.ndarray) -> dict[str, _Scaled]:
        """The sources, so scaled that together they have z-scores. The first is the reference for the others."""
        reference = max(names, key=lambda name: self._source(name).richness)
        sources = {name: self._beside(reference, name, scaling, reach) for name in (reference, *names)}
        if len(sources) == 1 or scaling == "separate":
            return sources
        mean, deviation = Profile.pooled([source.profile for source in sources.values()]).moments()
        gain = 1 / np.where(deviation > 1e-6, deviation, 1)
        return {name: source.followed_by(gain, -gain * mean) for name, source in sources.items()}

    def _beside(self, reference: str, name: str, scaling: Scaling, reach: np.ndarray) -> _Scaled:
        """A source in the z-scores of the reference."""
        key = reference, name, scaling, reach.tobytes()
        if key in self._sources:
            return self._sources[key]
        survey = self._source(name)
        scaler = replace(survey.robust_scaler(reach), basis="separate")
        chosen = separate = _Scaled(scaler, survey.labelled_profile(scaler, reach))
        if name != reference and scaling != "separate":
            first = self._beside(reference, reference, scaling, reach)
            scaler = replace(scaler.borrowing_from(first.scaler), basis=f"shared with {reference}")
            chosen = _Scaled(scaler, survey.labelled_profile(scaler, reach))
            if scaling != "shared" and (
                fit := judge_source(first.profile, chosen.profile, separate.profile, self.classification)
            ):
                scaler, profile = separate.followed_by(fit.gain, fit.shift)
                chosen = _Scaled(replace(scaler, basis=f"matched to {reference} at equal labels"), profile)
        self._sources[key] = chosen
        return chosen

    def _target_scaler(
        self, target: Survey, sources: dict[str, _Scaled], scaling: Scaling, reach: np.ndarray, informative: np.ndarray
    ) -> tuple[Scaler, str]:
        """The scaler, and the reason for it. Only the `informative` sensors (a mask) have a say."""
        reference = next(iter(sources))
        separate = replace(target.robust_scaler(reach), basis="separate")
        shared = replace(separate.borrowing_from(sources[reference].scaler), basis=f"shared with {reference}")
        if scaling != "auto":
            return separate if scaling == "separate" else shared, "as asked"
        verdict = judge_target(
            Profile.pooled([source.profile for source in sources.values()]).keeping(informative),
            target.profile(shared, reach).keeping(informative),
            target.profile(separate, reach).keeping(informative),
            self.classification,
        )
        fitted = separate.followed_by(verdict.fit.gain, verdict.fit.shift)
        if verdict.kind == "reweighted":
            return replace(fitted, basis="separate, allowing for its mix of labels"), verdict.reason
        if verdict.odd_sensors is not None:
            basis = f"{shared.basis} but for {', '.join(self.sensors[verdict.odd_sensors][:20])}"
            return replace(shared.with_sensors_of(fitted, verdict.odd_sensors), basis=basis), verdict.reason
        return shared if verdict.kind == "shared" else separate, verdict.reason

    def _unusable_sensors(self, target: Survey, sources: Sequence[Survey]) -> dict[str, str]:
        """The sensors from which the sources can teach nothing about the target, with the reason for each."""
        stillness = np.where(target.dead, 1, target.stillness)
        usual_stillness = np.max([source.stillness for source in sources], axis=0)
        value = target.extremes[0]
        seen = np.any([(source.extremes[0] <= value) & (value <= source.extremes[1]) for source in sources], axis=0)
        stands_still = stillness >= np.maximum(STUCK, STUCK_RATIO * usual_stillness)
        reasons = {
            f"stuck in {target.domain.name}": stands_still | (_frozen(target, sources) & ~seen),
            f"empty in {target.domain.name}": np.isnan(value),
            "constant in the source": np.all([source.dead for source in sources], axis=0),
        }
        return {str(sensor): reason for reason, applies in reasons.items() for sensor in self.sensors[applies]}


def _frozen(target: Survey, sources: Iterable[Survey]) -> np.ndarray:
    """Which sensors are constant in the target, or only flicker in their last digit where the sources' range widely."""
    low, high = target.extremes
    flickers = target.level_counts <= FLICKER_LEVELS
    for source in sources:
        widths = np.max(source.bulk.scales, axis=0)
        flickers &= (source.level_counts > 10 * FLICKER_LEVELS) & (high - low < widths / 10)
    return target.dead | flickers


def _with_reasons(sensors: Mapping[str, str]) -> str:
    return ", ".join(f"{name} ({reason})" for name, reason in sensors.items())
