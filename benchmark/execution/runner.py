"""Makes the runs that an output folder lacks, and stores each as it arrives."""

from collections.abc import Collection, Sequence
from types import TracebackType
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from seabench.algorithms import ALGORITHMS
from seabench.backbones import BACKBONES
from seabench.datasets.domain import Dataset, Scenario
from seabench.errors import UsageError
from seabench.execution import pools, scheduling
from seabench.execution.jobs import Job, Result
from seabench.planning import plugins
from seabench.planning.plan import Plan
from seabench.planning.request import Execution
from seabench.storage import tracking
from seabench.storage.runs import Run
from seabench.storage.store import Record, Store, csv_text, provenance, slug
from seabench.training.machine import check_device


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} hours"


class Runner:
    """A context manager. However it is left, `runs.csv` then lists every stored run."""

    def __init__(self, how: Execution) -> None:
        for name, value in (("workers", how.workers), ("stack", how.stack)):
            if value is not None and not 1 <= value <= 4096:
                raise UsageError(f"--{name} must be from 1 to 4096, not {value}.")
        if how.compile not in ("auto", "on", "off"):
            raise UsageError(f"Unknown --compile {how.compile!r}. Choose from: auto, on, off.")
        if how.shard:
            scheduling.parse_shard(how.shard)
        if not (how.scheduler and how.device == "cuda"):  # a cluster's GPUs cannot be seen from here
            check_device(how.device)
        self.how, self.store = how, Store(how.out)
        self.console = Console(quiet=how.quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.say = self.console.print
        self.everything: dict[str, Record] = {}
        """All the folder's runs, once the context is left."""
        self._pool: pools.Serial | None = None
        self._client: Any = None

    def __enter__(self) -> Self:
        if not self.how.dry_run:
            self.store.check_writable()
            self._client = pools.connect(self.how.scheduler) if self.how.scheduler else None
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        if self._pool:
            self._pool.close()
        if self._client:
            self._client.close()
        if not self.how.dry_run:
            with self.store.lock():
                self.everything = self.store.records()
                if self.everything:
                    self.store.write_index(self.everything.values())
            if self.how.mlflow and kind is None:
                self.say(tracking.synchronise(self.store, self.everything.values()))

    def complete(self, plan: Plan, runs: Sequence[Run], listed: Collection[str] | None = None) -> dict[str, Record]:
        """The runs' records, after making those that are missing. The tables show only the `listed` ones (all)."""
        runs = list({run.id: run for run in runs}.values())
        runs = scheduling.shard(runs, self.how.shard) if self.how.shard else runs
        shown = {run.id for run in runs} if listed is None else listed
        records = {key: r for key, r in self.store.records({run.id for run in runs}).items() if self._is_final(r)}
        missing = [run for run in runs if run.id not in records]
        jobs = scheduling.jobs(missing, plan.dataset, self.how)
        workers = self._announce(plan, len(runs), missing, jobs)
        if self.how.dry_run:
            return records

        for record in records.values():
            if record.id in shown and not record.summary["listed"]:  # a sweep made it
                record.summary["listed"] = True
                self.store.put(record, self.store.detail(record))
        if not jobs:
            return records
        shares = {
            run.id: scheduling.seconds(job, plan.dataset) / len(job.trainings) / len(runs)
            for job in jobs
            for runs in job.trainings
            for run in runs
        }
        columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn(), TimeRemainingColumn()
        with Progress(*columns, console=self.console, transient=True, disable=not self.console.is_terminal) as bar:
            task = bar.add_task(f"{len(records)}/{len(runs)} runs", total=sum(shares.values()))
            for results in self._pool_for(plan.dataset, workers).map(jobs):
                for result in results:
                    record = records[result.run.id] = self._keep(result, plan, result.run.id in shown)
                    bar.update(task, advance=shares[record.id], description=f"{len(records)}/{len(runs)} runs")
                    if not (self.console.is_terminal and record.ok):
                        self.say(f"[{len(records)}/{len(runs)}] {_outcome(record)}")
        return records

    def _is_final(self, record: Record) -> bool:
        if not record.ok:
            return record.summary["error"].startswith("diverged")  # it would again; other failures may not recur
        files = [record.summary.get("model", "-")] if self.how.save_models else []
        files += [record.summary["predictions"]] if "predictions" in record.summary else []
        return all((self.store.folder / name).exists() for name in files)

    def _announce(self, plan: Plan, planned: int, missing: Sequence[Run], jobs: Sequence[Job]) -> int:
        dataset, how = plan.dataset, self.how
        name = dataset.name + (f" ({dataset.caveat})" if dataset.caveat else "")
        counts = f"{name}, profile {plan.request.profile}: {planned:,} runs, {planned - len(missing):,} already stored"
        if not jobs:
            self.say(f"{counts}.")
            return 0
        portable = all(plugins.workers_can_load(ALGORITHMS[name]) for name in {run.algorithm for run in missing})
        portable &= plugins.workers_can_load(BACKBONES[missing[0].backbone])
        if self._client and not portable:
            raise UsageError(
                "A cluster cannot load a class from this script. Put it in a file, and pass that as a plug-in."
            )
        if self._client:
            if not (workers := len(self._client.nthreads())):
                self.say("The scheduler has no workers yet. Training starts when one joins.")
        else:
            workers = scheduling.worker_count(jobs, dataset, how) if portable else 1
        seconds = sum(scheduling.seconds(job, dataset) for job in jobs)
        plural = "s" * (workers > 1)
        if how.device == "cpu" or self._client:
            seconds /= max(1, workers)
        where = f"{workers} CPU worker{plural}" if how.device == "cpu" else f"a fast GPU, with {workers} worker{plural}"
        self.say(f"{counts}. Estimate: {duration(seconds)} on {where}.")
        if seconds > 3600 and plan.request.profile == "paper":
            self.say("For a first look, add --profile quick. An interrupted grid resumes where it stopped.")
        if not (how.scheduler or scheduling.has_compiler()) and scheduling.wants_compiling(missing[0], dataset, how):
            self.say("No C++ compiler was found, so training runs eagerly and takes about half as long again.")
        return workers

    def _pool_for(self, dataset: Dataset, workers: int) -> pools.Serial:
        """Workers are kept between calls, with their data and compiled code."""
        if self._pool and (self._pool.dataset is not dataset or (type(self._pool) is pools.Serial and workers > 1)):
            self._pool.close()
            self._pool = None
        if not self._pool:
            if self._client:
                self._pool = pools.Cluster(dataset, self._client)
            else:
                self._pool = pools.Local(dataset, workers) if workers > 1 else pools.Serial(dataset)
        return self._pool

    def _keep(self, result: Result, plan: Plan, listed: bool) -> Record:
        run, dataset = result.run, plan.dataset
        summary: dict[str, Any] = result.summary | {
            "task": dataset.task,
            "profile": plan.request.profile,
            "caveat": dataset.caveat,
            "changed": plan.changed(run.algorithm, run.settings),
            "listed": listed,
            "development": Scenario(run.sources, run.target) in dataset.development and not dataset.from_user,
            "extended": ALGORITHMS[run.algorithm].extended_to_regression and dataset.task == "regression",
            "versions": provenance(),
        }
        stem = slug(run.dataset, run.algorithm, run.source, "to", run.target, f"seed{run.seed}", run.id[:8])
        if result.model:
            summary["model"] = f"models/{stem}.safetensors"
            self.store.write(summary["model"], result.model)
        positions = dataset.domains[run.target].positions
        if result.predictions is not None and positions is not None:
            summary["predictions"] = f"predictions/{stem}.csv"
            rows = ([*where, value] for where, value in zip(positions.itertuples(index=False), result.predictions))
            self.store.write(summary["predictions"], csv_text([[*positions.columns, "prediction"], *rows]))
        record = Record(run.id, run, summary)
        self.store.put(record, result.detail | {"classes": dataset.classes, "sensors": dataset.sensors})
        return record


def _outcome(record: Record) -> str:
    run = record.run
    figures = ", ".join(f"{name} {value:.2f}" for name, value in record.metrics.items())
    outcome = record.summary.get("error") or figures or "done"
    return f"{run.algorithm} {run.source}:{run.target} seed {run.seed}: {outcome}"
