"""Makes the runs that an output folder lacks, and stores each as it arrives."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from types import TracebackType
from typing import Self

from seabench.datasets.domain import Dataset
from seabench.errors import UsageError
from seabench.execution import keeping, scheduling
from seabench.execution.estimates import note_compiled
from seabench.execution.jobs import Job, Result
from seabench.execution.pools import Workers
from seabench.execution.progress import about_shipped, announcement, plain_console, progress
from seabench.planning.plan import Plan
from seabench.planning.request import Execution
from seabench.storage import tracking
from seabench.storage.record import Detail, Record
from seabench.storage.revisions import uses_shipped_code
from seabench.storage.run import Run
from seabench.storage.store import Store
from seabench.storage.versions import mark_current


class Runner:
    """A context manager. However it is left, `runs.csv` then lists every stored run."""

    def __init__(self, how: Execution) -> None:
        scheduling.check_execution(how)
        self.how, self.store = how, Store(how.out)
        self.console = plain_console(how.quiet)
        self.say = self.console.print
        self.everything: dict[str, Record] = {}
        """All the folder's runs, once the context is left."""

    def __enter__(self) -> Self:
        if not self.how.dry_run:
            self.store.check_writable()
        self._workers = Workers(None if self.how.dry_run else self.how.scheduler)
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> None:
        self._workers.close()
        if not self.how.dry_run:
            self.everything = self.store.write_index()
            if self.how.mlflow and kind is None:
                self.say(tracking.synchronise(self.store, self.everything.values(), self.how.experiment))

    def introduce(self, plan: Plan) -> None:
        """Check that a user's data is safe from the results, and say how it was read."""
        if plan.dataset.from_user and plan.request.dataset:
            self.store.check_apart_from(plan.request.dataset)
        for note in plan.notes():
            self.say(note)

    def complete(
        self, plan: Plan, runs: Sequence[Run], listed: Collection[str] | None = None, again: bool = False
    ) -> dict[str, Record]:
        """The runs' records by the runs' IDs, after training those that are missing.

        Args:
            plan: the one that the runs come from, or one with the same data.
            runs: all that are wanted, stored or not.
            listed: the IDs of those that the tables should show. By default, all.
            again: train the stored ones too. Their stored results stay as they are.
        """
        runs = list({run.id: run for run in runs}.values())
        if self.how.shard:
            runs = scheduling.shard(runs, plan.dataset, self.how.shard)
        listed = {run.id for run in runs} if listed is None else listed
        stored = keeping.stored_records(self.store, plan, runs)
        final = self._final(runs, stored)
        if not again:
            standing_in = self._shipped(plan, [run for run in runs if run.id not in final])
            stored, final = stored | standing_in, final | standing_in.keys()
        jobs = scheduling.jobs([run for run in runs if again or run.id not in final], plan.dataset, self.how)
        workers = self._worker_count(jobs, plan.dataset)
        if not self.how.quiet:  # its estimate takes a moment
            self.say(announcement(plan, len(runs), jobs, workers, self.how))
        if self.how.dry_run:
            return {key: stored[key] for key in final}

        for key, record in stored.items():
            oracle = record.run.algorithm in plan.chosen_by_oracle
            stored[key] = keeping.with_flags(record, self.store, key in listed, oracle)
        records = dict(stored)
        if jobs:
            with progress(self.console, len(runs), jobs, plan.dataset) as advance:
                for results in self._workers.pool(plan.dataset, workers).map(jobs):
                    for result in results:
                        key = result.run.id
                        records[key] = self._record(result, plan, key in listed, stored.get(key), key in final)
                        advance(records[key])
            note_compiled(jobs, plan.dataset)
        mark_current(self.store, records.values())
        return records

    def _final(self, runs: Sequence[Run], records: Mapping[str, Record]) -> set[str]:
        """The IDs of the runs for which `records` leave nothing to train."""
        answered = [run for run in runs if run.id in records]
        return {run.id for run in answered if keeping.is_final(records[run.id], run, self.store, self.how)}

    def _shipped(self, plan: Plan, missing: Sequence[Run]) -> dict[str, Record]:
        """The shipped records that stand in for `missing` runs, now stored. Unless asked for, they are only named."""
        shipped, asking = keeping.shipped_records(plan, missing), replace(self.how, shipped=True)
        usable = [
            shipped[run.id]
            for run in missing
            if run.id in shipped and keeping.is_final(shipped[run.id], run, self.store, asking)
        ]
        if usable or (self.how.shipped and any(map(uses_shipped_code, missing))):
            self.say(about_shipped(usable, self.how.shipped))
        if not self.how.shipped:
            return {}
        for record in () if self.how.dry_run else usable:
            self.store.put(record, Detail())
        return {record.id: record for record in usable}

    def _record(self, result: Result, plan: Plan, listed: bool, earlier: Record | None, final: bool) -> Record:
        record = keeping.new_record(result, plan, listed, earlier)
        if earlier and earlier.ok and (final or not record.ok):
            return record  # the user sees it, but it replaces no good result
        return keeping.keep(record, result, plan, self.store)

    def _worker_count(self, jobs: Sequence[Job], dataset: Dataset) -> int:
        if not jobs:
            return 0
        portable = scheduling.workers_can_load([job.first for job in jobs])
        if not self._workers.client:
            return scheduling.worker_count(jobs, dataset, self.how) if portable else 1
        if not portable:
            raise UsageError(
                "A cluster cannot load a class from this script. Put it in a file, and pass that as a plug-in."
            )
        return len(self._workers.client.nthreads())
