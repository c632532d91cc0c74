"""What is stored of a run: how it ended, what tables need to know of it, and its curves and predictions."""

from dataclasses import dataclass, field
from typing import Any, Literal

from seabench.datasets.domain import Task
from seabench.datasets.metrics import HIGHER_IS_BETTER
from seabench.storage.run import Run
from seabench.storage.snapshot import Snapshot

BEST_EPOCH = "oracle_"
"""The prefix of a metric at its best epoch."""
Curves = dict[str, list[tuple[int, float]]]
"""(step, value) points, by the name of a loss term."""


@dataclass(frozen=True)
class Finished:
    metrics: dict[str, float]
    """Empty where the target has no labels."""
    risks: dict[str, float] = field(default_factory=dict)
    """Each selection rule's score."""
    train_seconds: float = 0.0
    device: str = "cpu"
    compiled: bool = False
    stack: int = 1
    model: str = ""
    predictions: str = ""
    """The last two are paths within the output folder, where there are such files."""
    earlier_epochs: dict[str, list[float]] = field(default_factory=dict)
    """Each test metric after each `Run.scored_every` steps, before the last step."""
    scored_windows: int = 0
    """How many labelled windows the metrics rest on. 0 if there are none, or if the run does not say."""
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    """On a user's data, each main metric's 95% interval."""
    unscored_classes: tuple[str, ...] = ()
    """On a user's data, the source's classes that none of those windows has."""
    kind: Literal["finished"] = "finished"


@dataclass(frozen=True)
class Diverged:
    """A number stopped being finite. It would again, so the run is not repeated."""

    error: str
    kind: Literal["diverged"] = "diverged"


@dataclass(frozen=True)
class Crashed:
    """An exception, or a worker that died. The next command tries the run again."""

    error: str
    traceback: str = ""
    kind: Literal["crashed"] = "crashed"


Outcome = Finished | Diverged | Crashed


@dataclass(frozen=True)
class Context:
    """What was true of the request that made a run. With it, tables need neither the data nor the method's code."""

    task: Task
    profile: str
    fingerprint: str
    """Of the whole data set, with the domains that the run does not use."""
    caveat: str = ""
    changed: dict[str, Any] = field(default_factory=dict)
    """The method's settings that are not its defaults."""
    development: bool = False
    """Whether defaults were chosen on this scenario."""
    extended: bool = False
    """Whether the method's form on this task is seabench's."""
    bound: bool = False
    """Whether it trained on the target's labels."""
    columns: dict[str, Any] = field(default_factory=dict)
    """The options with which a user's data was read."""


@dataclass(frozen=True)
class Record:
    id: str
    run: Run
    outcome: Outcome
    context: Context
    versions: dict[str, str] = field(default_factory=dict)
    """Of the packages on the machine that trained."""
    listed: bool = True
    """Whether the tables show it. They leave out runs that only a study asked for."""
    oracle: bool = False
    """Whether target labels chose some of its settings."""
    shipped: bool = False
    """Whether its result came with seabench, in place of training."""

    @property
    def ok(self) -> bool:
        return isinstance(self.outcome, Finished)

    @property
    def status(self) -> str:
        return "ok" if self.ok else "failed"

    @property
    def error(self) -> str:
        return "" if isinstance(self.outcome, Finished) else self.outcome.error

    @property
    def metrics(self) -> dict[str, float]:
        return self.outcome.metrics if isinstance(self.outcome, Finished) else {}

    @property
    def by_epoch(self) -> dict[str, list[float]]:
        """Each test metric after each epoch, the last included. Empty unless the run recorded them."""
        if not (self.run.scored_every and isinstance(self.outcome, Finished)):
            return {}
        earlier = self.outcome.earlier_epochs
        return {name: [*earlier.get(name, ()), last] for name, last in self.metrics.items()}

    @property
    def best_epoch(self) -> dict[str, float]:
        """Each metric at its best epoch, as `oracle_rmse` and so on: the target's test labels choose that epoch."""
        return {
            BEST_EPOCH + name: max(values) if name in HIGHER_IS_BETTER else min(values)
            for name, values in self.by_epoch.items()
        }

    @property
    def risks(self) -> dict[str, float]:
        return self.outcome.risks if isinstance(self.outcome, Finished) else {}


@dataclass(frozen=True)
class Detail:
    """The bulky part of a result. Packing leaves it out."""

    curves: Curves = field(default_factory=dict)
    gradients: Curves = field(default_factory=dict)
    true: list[float] = field(default_factory=list)
    predicted: list[float] = field(default_factory=list)
    """On the target's test windows: values, or indices into `classes`."""
    classes: tuple[str, ...] = ()
    sensors: tuple[str, ...] = ()
    discrepancy: list[float] = field(default_factory=list)
    initial_discrepancy: list[float] = field(default_factory=list)
    """Each sensor's distance between the domains, after training and before it."""
    snapshot: Snapshot | None = None
