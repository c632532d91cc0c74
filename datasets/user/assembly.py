"""What all readers of users' data share: a domain's splits and identity, the default scenarios, and the account."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import cast, get_args

import numpy as np
import pandas as pd

from seabench.datasets.domain import Dataset, Domain, Parts, Scenario, scenarios
from seabench.datasets.errors import DataError
from seabench.datasets.public.catalogue import DATASETS
from seabench.datasets.scaling import Normalise, Scaler, Scaling
from seabench.datasets.splits import hold_out_by_label
from seabench.datasets.user.cells import listed
from seabench.datasets.user.labels import Labelling
from seabench.datasets.user.layout import Layout
from seabench.datasets.windows import Windows

REVISION = 4
"""Raise this when a change to cleaning, splitting or scaling can change a result. Stored runs are then made again."""
MAX_DOMAINS = 1000
MOST_DOMAINS_IN_PAIRS = 4
"""If more domains than this are all labelled, each is by default the target of all the others, not of each other."""


def check_domain_count(count: int, advice: str = "") -> None:
    if not 2 <= count <= MAX_DOMAINS:
        raise DataError(f"Adaptation takes 2 to {MAX_DOMAINS:,} domains, and the data has {count:,}. {advice}".strip())


@dataclass(frozen=True)
class Assembly:
    """Makes the domains of one data set, and then the data set."""

    sensors: tuple[str, ...]
    labelling: Labelling
    normalise: Scaling | Normalise
    layout: Layout
    ready_cut: bool

    @property
    def _scaling(self) -> Scaling | None:
        return cast(Scaling, self.normalise) if self.normalise in get_args(Scaling) else None

    def domain(
        self,
        name: str,
        whole: Windows,
        positions: pd.DataFrame,
        *,
        scored: Windows | None = None,
        conditions: np.ndarray | None = None,
        trained: int | None = None,
        split: bool = True,
    ) -> Domain:
        """A domain of the windows `whole`, whose signal is raw, and which end at these `positions`.

        `scored` are those and more, if some labels lie between the windows. `trained` says how many of the first
        windows are for training, if the files keep a test part. Without `split`, nothing is held out.
        """
        scored = whole if scored is None else scored
        train = whole[:trained]
        fit, validation = self._hold_out(scored) if split else (whole, whole[:0])
        if trained is not None and self._can_score(whole[trained:], whole):
            test = whole[trained:]
            supervised = Parts(*self._hold_out(train), test=test)
        elif len(validation.labelled()):
            test = scored
            supervised = Parts(*self._hold_out(fit), test=validation)
        else:  # too few labels to train on some, and to score the others
            test = scored
            supervised = Parts(whole[:0], whole[:0], whole[:0])
        digest = self._digest(scored, len(train), positions, conditions)
        unscaled = Scaler("none", (), [], [])
        domain = Domain(
            name, unscaled, train, test, fit, validation, digest, whole, positions, supervised, whole.signal, conditions
        )
        method = "zscore" if self._scaling else cast(Normalise, self.normalise)
        return domain.scaled_by(Scaler.fit(method, whole.signal, train.covered(), conditions))

    def _hold_out(self, windows: Windows) -> tuple[Windows, Windows]:
        return hold_out_by_label(windows, bool(self.labelling.classes), ready_cut=self.ready_cut)

    def _can_score(self, test: Windows, whole: Windows) -> bool:
        """Whether `test` has labels of every class that `whole` has."""
        tested, present = test.labelled().labels, whole.labelled().labels
        return bool(np.isin(present, tested).all() if self.labelling.classes else len(tested) or not len(present))

    def _digest(self, windows: Windows, trained: int, positions: pd.DataFrame, conditions: np.ndarray | None) -> str:
        """Of all that can change the domain's results, and of nothing that another domain decides."""
        labels, classes = windows.labels, []
        if self.labelling.classes:  # by name, as another domain's classes shift the numbers
            present = np.unique(windows.labelled().labels)
            classes = [self.labelling.classes[int(index)] for index in present]
            labels = np.where(np.isnan(labels), np.nan, np.searchsorted(present, labels))
        options = {key: value for key, value in self.layout.stored().items() if key != "usual_step"}
        described = [REVISION, self.normalise, self.labelling.task, self.sensors, classes, windows.length, trained]
        digest = hashlib.sha256(json.dumps([*described, options, list(positions)]).encode())
        places = pd.util.hash_pandas_object(positions.set_axis(range(positions.shape[1]), axis=1), index=False)
        for array in (windows.signal, windows.starts, windows.groups, labels, places.to_numpy(), conditions):
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def dataset(self, name: str, domains: dict[str, Domain], notes: Sequence[str]) -> Dataset:
        length, values = next(iter(domains.values())).train.length, self.labelling.values
        labels = listed(self.labelling.classes) or f"{np.nanmin(values):g} to {np.nanmax(values):g}"
        understood = [
            f"Task: {self.labelling.task}. Labels: {labels}",
            f"Sensors ({len(self.sensors)}): {listed(self.sensors)}",
            f"Windows of {length} steps" + (f", stride {self.layout.stride}:" if self.layout.stride else ":"),
            *(f"  {domain.name}: {_window_counts(domain)}" for domain in list(domains.values())[:50]),
        ]
        patch = min(range(max(1, length // 8), max(1, length // 4) + 1), key=lambda size: length % size)
        return Dataset(
            # A built-in data set's name would bring its tuned defaults and its place in the tables.
            f"{name} (own)" if name.casefold() in DATASETS else name,
            self.labelling.task,
            self.sensors,
            domains,
            self.labelling.classes,
            pairs=_default_scenarios(domains),
            development=(),
            defaults={"patch": patch},
            from_user=True,
            layout=self.layout.stored(),
            notes=(*understood, *notes),
            scaling=self._scaling,
        )


def _window_counts(domain: Domain) -> str:
    total = len(domain.whole or domain.train)
    fit, validation, scored = (len(part.labelled()) for part in (domain.fit, domain.validation, domain.test))
    if not (fit or scored):
        return f"{total:,}; no labels"
    return f"{total:,}. As a source, {fit:,} train and {validation:,} validate; as a target, {scored:,} are scored"


def _default_scenarios(domains: dict[str, Domain]) -> tuple[Scenario, ...]:
    """The well-labelled domains, pooled, for each of the others."""
    counts = {name: len(domain.train.labelled()) or len(domain.fit.labelled()) for name, domain in domains.items()}
    shares = {name: count / len(domains[name].train) for name, count in counts.items()}
    most, fullest = max(counts.values()), max(shares.values())
    sources = tuple(
        name for name in domains if counts[name] and (2 * counts[name] >= most or 2 * shares[name] >= fullest)
    )
    if len(sources) < len(domains):
        return tuple(Scenario(sources, target) for target in domains if sources and target not in sources)
    if len(domains) <= MOST_DOMAINS_IN_PAIRS:
        return scenarios(permutations(domains, 2))
    return tuple(Scenario(tuple(name for name in domains if name != target), target) for target in domains)
