"""The domain that `adapt` predicts: which one it is, its windows, and the labels that it has."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from seabench.datasets.domain import Dataset, Scenario
from seabench.datasets.user import cells
from seabench.datasets.windows import Windows
from seabench.errors import UsageError


@dataclass(frozen=True)
class Target:
    name: str
    windows: Windows
    """On the source's scale: those to predict, in order, and then any labelled ones that the stride steps over."""
    positions: pd.DataFrame
    """Where each window to predict ends."""
    labels: pd.Series
    """A class name or a value for each window that has one, by the window's number."""

    @classmethod
    def of(cls, name: str, whole: Windows, positions: pd.DataFrame, known: Windows, classes: tuple[str, ...]) -> Target:
        """`known` are labelled windows of `whole`'s signal. Their labels index the `classes`, if there are any."""
        starts = np.concatenate([whole.starts, np.setdiff1d(known.starts, whole.starts)])
        groups = np.concatenate([whole.groups, known.groups[~np.isin(known.starts, whole.starts)]])
        windows = replace(whole, starts=starts, labels=np.full(len(starts), np.nan), groups=groups)
        values = np.array(classes, object)[known.labels.astype(int)] if classes else known.labels
        labels = pd.Series(values, pd.Index(starts).get_indexer(pd.Index(known.starts)))
        # A user's column may be called `line` or `file`, as ours are.
        repeated = positions.columns.duplicated() | positions.columns.isin(
            ["label", "prediction", "confidence", "low", "high"]
        )
        titles = [f"{title} (position)" if again else title for title, again in zip(positions.columns, repeated)]
        return cls(name, windows, positions.set_axis(titles, axis=1), labels)

    @property
    def predicted(self) -> Windows:
        return self.windows[: len(self.positions)]

    def with_labels(self, labels: pd.Series) -> Target:
        """These labels too. They replace any that the same windows had."""
        kept = self.labels.drop(labels.index, errors="ignore")
        return replace(self, labels=pd.concat([kept, labels]) if len(kept) else labels)


def chosen_scenario(dataset: Dataset, target: str | None) -> Scenario:
    """The `target`, by default the one domain that lacks labels, and all the other labelled domains as its sources."""
    names = list(dataset.domains)
    if target is None:
        targets = list(dict.fromkeys(scenario.target for scenario in dataset.all_scenarios()))
        if len(targets) != 1:
            raise UsageError(f"Say which domain to predict with --target: {cells.listed(targets or names)}.")
        [target] = targets
    target = cells.one_of(target, names, "--target")
    if not (sources := tuple(name for name in names if name != target and dataset.domains[name].has_labels)):
        raise UsageError(f"No domain but {target!r} has labels, so there is nothing to learn from.")
    return Scenario(sources, target)


def on_the_sources_scale(dataset: Dataset, scenario: Scenario) -> Dataset:
    """The scenario's domains, of which every window trains."""
    scaled, domains = dataset.for_scenario(scenario), {}
    for name, domain in scaled.domains.items():
        assert domain.whole is not None
        # Where labels lie between the stride's windows, `test` has windows for those too.
        every = domain.whole if name == scenario.target else max(domain.whole, domain.test, key=len)
        domains[name] = replace(domain, train=every, fit=every)
    return replace(scaled, domains=domains, pairs=(scenario,))


def target_in(dataset: Dataset, name: str) -> Target:
    domain = dataset.domains[name]
    assert domain.whole is not None
    assert domain.positions is not None
    known = max(domain.whole, domain.test, key=len).labelled()
    return Target.of(name, domain.whole, domain.positions, known, dataset.classes)
