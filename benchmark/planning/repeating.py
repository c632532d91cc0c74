"""From a stored run back to the plan that makes it again."""

from dataclasses import replace
from pathlib import Path

from seabench.datasets.public.catalogue import DATASETS
from seabench.datasets.user.columns import Columns
from seabench.errors import UsageError
from seabench.planning.plan import Plan, make_plan
from seabench.planning.request import Request
from seabench.planning.settings import Layer
from seabench.storage.record import Record
from seabench.storage.store import Store, read_records


def find_record(reference: str | Path, out: str | Path) -> Record:
    """`reference` is a run's file, `FOLDER/ID`, or an ID in the folder `out`. The start of an ID is enough."""
    path = Path(reference)
    if path.is_file():
        found = list(read_records(path, first_line_only=True))
    else:
        folder = path.parent if len(path.parts) > 1 else Path(out)
        found = [record for record in Store(folder).records().values() if record.id.startswith(path.name)]
    if len(found) != 1:
        raise UsageError(f"--repeat takes one run's file, FOLDER/ID or ID, and {reference} names {len(found)} runs.")
    return found[0]


def plan_to_repeat(record: Record, given: Request) -> Plan:
    """The plan of that one run. `given` adds what a record cannot hold: where the data and the plug-ins are."""
    run = record.run
    if given != Request(dataset=given.dataset, data_dir=given.data_dir, plugins=given.plugins, columns=given.columns):
        raise UsageError("--repeat takes the method, scenario, seed and settings from the stored run. Leave them out.")
    if not (given.dataset or run.dataset in DATASETS):
        raise UsageError(f"That run trained on your data {run.dataset!r}. Say where it is with --dataset.")
    apart = {f"{run.algorithm}.{key}": value for key, value in run.method_training.items()}
    values = run.shared_settings | run.settings | apart
    request = replace(
        given,
        algos=[run.algorithm],
        dataset=given.dataset or run.dataset,
        profile=record.context.profile,
        seeds=1,
        steps=None if run.training.epochs else run.steps,
        backbone=run.backbone,
        settings=values,
        columns=Columns(**record.context.columns) if given.columns == Columns() else given.columns,
    )
    plan = make_plan(request)
    if missing := {*run.sources, run.target} - plan.dataset.domains.keys():
        raise UsageError(f"That run needs the domain {min(missing)!r}, which the data lacks.")
    return replace(plan, scenarios=(run.scenario,), seeds=[run.seed], chosen=(Layer(values, record.oracle),))
