"""The one training loop."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from seabench.algorithms import Algorithm, Batch, Stage, TrainingData, Update
from seabench.backbones.runtime.compiling import compiling
from seabench.training.batches import Batches, Examples, chunks
from seabench.training.optimisers import Optimiser
from seabench.training.replay import WARM_UP, Replayed
from seabench.training.settings import TrainingSettings
from seabench.training.stack import Stack
from seabench.training.step import Step, gradient_norms, parameters_of

CURVE_POINTS = 40
LONGEST_INTERVAL = 250


@dataclass
class Log:
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=lambda: defaultdict(list))
    """Each unweighted term's mean over the interval that ends at a step."""
    gradients: dict[str, list[tuple[int, float]]] = field(default_factory=lambda: defaultdict(list))
    """The norm of each weighted term's gradient on the encoder."""
    error: str = ""
    seconds: float = 0.0


class Watcher(NamedTuple):
    """Looks at the members after each `every` steps but the last. Nothing that it does reaches the training."""

    every: int
    look: Callable[[], object]


class Trainer:
    """Trains one run, or several of one method as a stack. It reads from the device once per interval."""

    def __init__(
        self,
        members: Sequence[Algorithm],
        examples: Sequence[Examples],
        seeds: Sequence[int],
        settings: TrainingSettings,
        device: str = "cpu",
        watcher: Watcher | None = None,
        make_step: Callable[[Stack, Stage, Update], Step] = Step,
    ) -> None:
        """`members` are the untrained methods, one a run, each with its entry of `examples` and `seeds`."""
        self.members, self.examples, self.settings, self.device = members, examples, settings, device
        self.seeds, self.steps = seeds, members[0].problem.steps
        self.batches = Batches(examples, seeds, settings, device)
        self.logs = [Log() for _ in members]
        self.seconds, self.watcher, self.make_step = 0.0, watcher, make_step

    def train(self, compiled: bool = False, replay: bool = False) -> list[Log]:
        """`replay` runs the steps as CUDA graphs."""
        self._call_hook("prepare")
        # Not the plain seed, whose stream drew the initial weights.
        generators = {seed: torch.Generator(self.device).manual_seed(seed ^ 0x5EA5EED) for seed in self.seeds}
        stack = Stack([member.train() for member in self.members], [generators[seed] for seed in self.seeds])
        shares = list(accumulate((stage.share for stage in self.members[0].stages()), initial=0.0))
        with compiling(compiled, stacked=len(self.members) > 1):
            for index in range(len(shares) - 1):
                first, end = (round(self.steps * share / shares[-1]) for share in shares[index : index + 2])
                self._run_stage(
                    stack, index, range(first, end), replay, untimed=WARM_UP + 1 if replay else int(compiled)
                )
        self._call_hook("finish")
        for log in self.logs:
            log.seconds = self.seconds / len(self.logs)
        return self.logs

    def _call_hook(self, name: str) -> None:
        started = time.perf_counter()
        for member, (source, labels, target), log, seed in zip(self.members, self.examples, self.logs, self.seeds):
            windows = partial(chunks, target, self.device) if target else lambda: iter(())
            labels = labels.to(self.device, non_blocking=True)
            data = TrainingData(partial(chunks, source, self.device), labels, windows, source.domains)
            if not log.error:
                torch.default_generator.manual_seed(seed)
                with torch.no_grad():
                    getattr(member.eval(), name)(data)
        self.seconds += time.perf_counter() - started

    def _run_stage(self, stack: Stack, index: int, steps: range, replay: bool, untimed: int) -> None:
        """The first `untimed` steps compile or record."""
        for member in self.members:
            if begin := member.stages()[index].begin:
                begin()
        stage = self.members[0].stages()[index]
        parts = [(part, stack.leaves(parameters_of(part.modules))) for part in stage.parts]
        optimiser = Optimiser(parts, self.settings, self.device, replay)
        updates = [self.make_step(stack, stage, update) for update in stage.updates]
        interval = min(LONGEST_INTERVAL, max(5, self.steps // CURVE_POINTS))

        def step(batch: Batch) -> Tensor:
            optimiser.follow_schedule(batch.step, steps)
            values = torch.cat([update(batch, optimiser) for update in updates], -1)
            if stage.after_step:
                with torch.no_grad():
                    stack.call(stage.after_step, batch)
            return values

        advance: Callable[[Batch], Tensor] = Replayed(step, stack.generators) if replay else step
        for part in (steps[start : start + interval] for start in range(0, len(steps), interval)):
            if all(log.error for log in self.logs):
                return
            started, history = time.perf_counter(), []
            numbers = torch.arange(part.start, part.stop, device=self.device)
            for (windows, labels), number, progress in zip(self.batches.take(len(part)), numbers, numbers / self.steps):
                batch = Batch(windows, labels, number, progress)
                history.append(advance(batch))
                if untimed:
                    started, untimed = time.perf_counter(), untimed - 1
                started += self._let_watch(stack, done=part.start + len(history))
            values = torch.stack(history).cpu().numpy()
            self.seconds += time.perf_counter() - started
            self._record(part, [name for update in updates for name in update.names], values)
            if steps[len(steps) // 2] in part or steps[-1] in part:
                self._record_gradients(part.stop, gradient_norms(updates, batch))

    def _let_watch(self, stack: Stack, done: int) -> float:
        """Call the watcher if it is due after `done` steps, and return the seconds that it took."""
        if not self.watcher or done % self.watcher.every or done == self.steps:
            return 0.0
        if self.device != "cpu":
            torch.cuda.synchronize(self.device)  # or the queued steps would count as the watcher's time
        started = time.perf_counter()
        modes = {module: module.training for member in self.members for module in member.modules()}
        with stack.undisturbed(), compiling(False):
            self.watcher.look()
        for module, training in modes.items():
            module.training = training
        return time.perf_counter() - started

    def _record(self, steps: range, names: list[str], values: np.ndarray) -> None:
        for log, terms in zip(self.logs, values.swapaxes(0, 1)):
            if log.error:
                continue
            if len(broken := np.argwhere(~np.isfinite(terms))):
                row, term = broken[0]
                log.error = f"diverged at step {steps[row] + 1}: the {names[term]} term is {terms[row, term]}"
                continue
            for name, mean in dict(zip(names, terms.mean(0, dtype=float))).items():
                log.curves[name].append((steps.stop, float(f"{mean:.5g}")))

    def _record_gradients(self, step: int, norms: dict[str, list[float]]) -> None:
        for name, each in norms.items():
            for log, norm in zip(self.logs, each):
                if norm and np.isfinite(norm) and not log.error:
                    log.gradients[name].append((step, float(f"{norm:.4g}")))
