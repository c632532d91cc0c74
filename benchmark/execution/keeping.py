"""Between a plan and its output folder: which runs are there already, and how a new result is kept."""

from collections.abc import Sequence
from dataclasses import replace

from seabench.execution.jobs import Result
from seabench.planning.plan import Plan
from seabench.planning.request import Execution
from seabench.storage.format_1 import former_id
from seabench.storage.record import Diverged, Finished, Record
from seabench.storage.run import Run
from seabench.storage.shipped import shipped_among
from seabench.storage.store import Store
from seabench.storage.text import csv_text, slug


def stored_records(store: Store, plan: Plan, runs: Sequence[Run]) -> dict[str, Record]:
    """The records that answer these runs, by the runs' IDs."""
    former = {run.id: former_id(run, plan.dataset.fingerprint) for run in runs}
    found = store.records({*former, *former.values()})
    return {key: record for key in former if (record := found.get(key) or found.get(former[key]))}


def shipped_records(plan: Plan, runs: Sequence[Run]) -> dict[str, Record]:
    """The records that seabench ships of exactly these runs, by ID, as this plan would store them."""
    found, records = shipped_among({run.id for run in runs}), {}
    for run in (run for run in runs if run.id in found):
        shipped = found[run.id]
        records[run.id] = replace(shipped, context=plan.context(run), listed=False, shipped=True)
    return records


def is_final(record: Record, run: Run, store: Store, how: Execution) -> bool:
    """Whether training `run` again would add nothing to its `record`."""
    outcome = record.outcome
    if record.shipped and not how.shipped:
        return False
    if not isinstance(outcome, Finished):
        return isinstance(outcome, Diverged)
    has_model = bool(outcome.model) and (store.folder / outcome.model).exists()
    lost_predictions = bool(outcome.predictions) and not (store.folder / outcome.predictions).exists()
    lacks_epochs = bool(run.scored_every and outcome.metrics) and not record.by_epoch
    return (has_model or not how.save_models) and not lost_predictions and not lacks_epochs


def with_flags(record: Record, store: Store, listed: bool, oracle: bool) -> Record:
    """A stored record, with the flags that a new request for it brings."""
    if listed and not record.listed:
        record = store.mark(record, "listed")
    if oracle and not record.oracle:
        record = store.mark(record, "oracle")
    return record


def new_record(result: Result, plan: Plan, listed: bool, earlier: Record | None) -> Record:
    """A result's record. It takes the place of an `earlier` one of the same run, and so its ID and flags."""
    run = result.run
    oracle = run.algorithm in plan.chosen_by_oracle
    record = Record(run.id, run, result.outcome, plan.context(run), result.versions, listed, oracle)
    return replace(record, id=earlier.id, listed=earlier.listed, oracle=earlier.oracle) if earlier else record


def keep(record: Record, result: Result, plan: Plan, store: Store) -> Record:
    """Write a result's model and predictions, and then its record, which names them."""
    run, outcome = record.run, record.outcome
    stem = slug(run.dataset, run.algorithm, run.source, "to", run.target, f"seed{run.seed}", record.id[:8])
    if isinstance(outcome, Finished):
        if result.model:
            outcome = replace(outcome, model=f"models/{stem}.safetensors")
            store.write(outcome.model, result.model)
        positions = plan.dataset.domains[run.target].positions
        if result.predictions is not None and positions is not None:
            outcome = replace(outcome, predictions=f"predictions/{stem}.csv")
            rows = ([*where, value] for where, value in zip(positions.itertuples(index=False), result.predictions))
            store.write(outcome.predictions, csv_text([[*positions.columns, "prediction"], *rows]))
    record = replace(record, outcome=outcome)
    store.put(record, result.detail)
    return record
