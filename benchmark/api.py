"""The Python interface. The command line passes its options to these functions under the same names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seabench.errors import UsageError
from seabench.planning.request import Columns, Execution, Request
from seabench.reporting import layouts, outputs
from seabench.storage import tracking
from seabench.storage.store import Record, Store, columns

if TYPE_CHECKING:
    import pandas as pd


def _sort_options(options: Mapping[str, Any]) -> tuple[Request, Execution]:
    known = {
        kind: [field.name for field in fields(kind) if field.name != "columns"]
        for kind in (Request, Columns, Execution)
    }
    valid = [name for names in known.values() for name in names]
    if unknown := options.keys() - set(valid):
        raise UsageError(f"Unknown option {min(unknown)!r}. Choose from: {', '.join(valid)}.")
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() & {"algos", "scenarios", "plugins", "ignore_columns"}:
        given[name] = tuple(map(str, [given[name]] if isinstance(given[name], str | Path) else given[name]))
    request, table, how = ({name: given[name] for name in names if name in given} for names in known.values())
    return Request(**request, columns=Columns(**table)), Execution(**how)


def _frame(records: Iterable[Record]) -> "pd.DataFrame":
    import pandas as pd

    rows = [record.row() for record in records]
    return pd.DataFrame(rows, columns=columns(rows))


def run(algos: str | Sequence[str] = "all", dataset: str | Path | None = None, **options: Any) -> "pd.DataFrame":
    """Train methods x scenarios x seeds, store the runs under `out`, and return their rows of `runs.csv`."""
    from seabench.execution.runner import Runner
    from seabench.planning.plan import Plan

    request, how = _sort_options({"algos": algos, "dataset": dataset, **options})
    runner, plan = Runner(how), Plan(request)
    runs = plan.runs()
    for note in plan.notes():
        runner.say(note)
    with runner:
        done = runner.complete(plan, runs)
    records = [done[run.id] for run in runs if run.id in done]
    if not how.dry_run:
        outputs.write_tables(runner.store, runner.everything.values())
        runner.say(f"Runs and tables are in {runner.store.folder}. For the report: seabench tables --out {how.out}")
        runner.say(layouts.for_console(records))
    return _frame(records)


def sweep(
    algos: str | Sequence[str] = "SEA++",
    dataset: str | Path | None = None,
    *,
    vary: Mapping[str, Sequence[Any] | None] | None = None,
    tune: bool = False,
    trials: int = 20,
    select: str = "dev",
    **options: Any,
) -> "pd.DataFrame":
    """Vary settings one at a time (by default, as the paper does), or with `tune` search them all."""
    from seabench.execution.runner import Runner
    from seabench.planning.plan import Plan
    from seabench.studies import sweeps

    if tune and vary:
        raise UsageError("Choose one of --tune and --vary.")
    request, how = _sort_options({"algos": algos, "dataset": dataset, **options})
    grids = {} if tune else vary or dict.fromkeys(sweeps.PAPER_SWEEPS)
    if tune and not request.scenarios:
        request = replace(request, scenarios=["dev"])
    runner, plan = Runner(how), Plan(request, swept=list(grids))
    for note in plan.notes():
        runner.say(note)
    with runner:
        records = sweeps.tune(plan, runner, trials, select) if tune else sweeps.sensitivity(plan, runner, grids)
    if not (tune or how.dry_run):
        for path in outputs.write_figures(runner.store, runner.everything):
            runner.say(path)
    return _frame(records)


def tables(
    out: str | Path = "out", *, against: str = "SEA++", pack: bool = False, mlflow: bool = True, quiet: bool = False
) -> list[Path]:
    """Write the tables, the figures and the report from the runs stored under `out`, and return their paths."""
    store = Store(out)
    if not (records := store.records()):
        raise UsageError(f"There are no stored runs in {out}. Make some with `seabench run --out {out} ...`.")
    store.check_writable()
    with store.lock():
        store.write_index(records.values())
    paths = outputs.write_everything(store, records, against) + ([store.pack()] if pack else [])
    message = tracking.synchronise(store, records.values()) if mlflow else ""
    if not quiet:
        print(layouts.for_console([record for record in records.values() if record.summary["listed"]]))
        print(*paths, message, sep="\n")
    return paths
