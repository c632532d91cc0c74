"""MLflow, as a mirror of the stored runs. Nothing depends on it, so its failure loses nothing."""

import itertools
import logging
import os
import re
import shlex
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock

from seabench.storage import index
from seabench.storage.record import Detail, Finished, Record
from seabench.storage.run import digest
from seabench.storage.store import Store

TAG = "seabench_run"
BATCH = 900
_PARAMETERS = ("dataset", "algorithm", "source", "target", "seed", "steps", "profile", "split", "backbone")


def synchronise(store: Store, records: Iterable[Record], experiment: str | None = None) -> str:
    """Log the runs that were never logged, and return what to tell the user.

    Args:
        store: the output folder, which holds the database unless `MLFLOW_TRACKING_URI` names another.
        records: the runs that MLflow should have had.
        experiment: its name. The default is `MLFLOW_EXPERIMENT_NAME`, or else one experiment per data set.
    """
    folder = store.folder.resolve() / "mlflow"
    database = folder / "mlflow.db"
    external = os.environ.get("MLFLOW_TRACKING_URI")
    uri = external or "sqlite:///" + database.as_posix().replace("%", "%25").replace("?", "%3F")
    experiment = experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME")
    # The ledger lets a finished folder skip MLflow's import, and keeps runs that were deleted for good from returning.
    ledger = folder / f"logged-{digest(uri)}.txt"
    try:
        folder.mkdir(exist_ok=True)
        with FileLock(folder / ".lock"):  # two processes that create the database at once both crash
            logged = set(ledger.read_text().split()) if ledger.exists() and (external or database.exists()) else set()
            if new := [record for record in records if _key(record) not in logged]:
                _log_all(store, new, _client(uri), experiment, None if external else folder / "artifacts")
                store.write(f"mlflow/{ledger.name}", "\n".join(logged | set(map(_key, new))))
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:300]
        return f"MLflow logging failed ({reason}).\nAll results are stored; the next command logs them."
    if external:
        return "The runs are logged to MLFLOW_TRACKING_URI."
    return f"To browse the runs: {shlex.quote(_mlflow_command())} ui --backend-store-uri {shlex.quote(uri)}"


def _key(record: Record) -> str:
    return f"{record.id}-{record.status}"


def _mlflow_command() -> str:
    beside = Path(sys.executable).with_name("mlflow")
    return "mlflow" if shutil.which("mlflow") or not beside.exists() else str(beside)


def _client(uri: str) -> Any:
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    import mlflow

    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.ERROR)
    return mlflow.MlflowClient(uri)


def _default_experiment(record: Record) -> str:
    name = f"seabench {record.run.dataset[:200]}"
    return f"{name} ({record.context.caveat})" if record.context.caveat else name


def _log_all(store: Store, records: list[Record], client: Any, experiment: str | None, artifacts: Path | None) -> None:
    by_experiment = defaultdict(list)
    for record in records:
        by_experiment[experiment or _default_experiment(record)].append(record)
    for name, members in by_experiment.items():
        identifier = _open_experiment(client, name, artifacts)
        present, wanted = set(), set(map(_key, members))
        for run in _runs_in(client, identifier):
            if run.info.status != "RUNNING":
                present.add(run.data.tags.get(TAG))
            elif run.data.tags.get(TAG) in wanted and run.info.lifecycle_stage == "active":
                client.delete_run(run.info.run_id)  # an earlier command was stopped while it logged this run
        for record in members:
            if _key(record) not in present:
                _log(client, identifier, record, store.detail(record))


def _open_experiment(client: Any, name: str, artifacts: Path | None) -> str:
    """A deleted experiment keeps its name, so its successor is numbered."""
    for number in itertools.count(1):
        numbered = name if number == 1 else f"{name} ({number})"
        if not (experiment := client.get_experiment_by_name(numbered)):
            break
        if experiment.lifecycle_stage == "active":
            return experiment.experiment_id
    kind = {"mlflow.experimentKind": "custom_model_development"}  # opens on the runs, not on traces
    return client.create_experiment(numbered, artifacts.as_uri() if artifacts else None, kind)


def _runs_in(client: Any, experiment: str) -> Iterator[Any]:
    """The deleted ones too."""
    from mlflow.entities import ViewType

    token = None
    while True:
        page = client.search_runs([experiment], run_view_type=ViewType.ALL, max_results=1000, page_token=token)
        yield from page
        if not (token := page.token):
            return


def _valid_name(text: str) -> str:
    return re.sub(r"[^\w/ -]", "_", text)


def _tags(record: Record) -> dict[str, str]:
    remarks = {"error": record.error[:5000], "caveat": record.context.caveat}
    return {
        TAG: _key(record),
        "mlflow.source.name": "seabench",
        "mlflow.source.git.commit": record.versions["revision"],
        "tuned_with_target_labels": str(record.oracle),
        "shipped": str(record.shipped),
        **{f"version.{name}": value for name, value in record.versions.items()},
        **{name: text for name, text in remarks.items() if text},
    }


def _log(client: Any, experiment: str, record: Record, detail: Detail) -> None:
    from mlflow.entities import Metric, Param

    run, row, now = record.run, index.row(record), int(time.time() * 1000)
    final = record.metrics | record.risks | record.best_epoch
    if isinstance(record.outcome, Finished):
        final["train_seconds"] = record.outcome.train_seconds
    started = now - int(1000 * final.get("train_seconds", 0))
    title = f"{str(run)[:240]} {record.id[:6]}"
    identifier = client.create_run(experiment, started, _tags(record), title).info.run_id

    metrics = [Metric(_valid_name(name), value, now, run.steps) for name, value in final.items()]
    for prefix, curves in (("loss", detail.curves), ("gradient_norm", detail.gradients)):
        for term, points in curves.items():
            metrics += [Metric(_valid_name(f"{prefix}/{term}"), value, now, step) for step, value in points]
    settings = run.shared_settings | run.method_settings | {name: row[name] for name in _PARAMETERS}
    parameters = [Param(_valid_name(name), str(value)[:500]) for name, value in settings.items() if value is not None]
    for start in range(0, max(1, len(metrics)), BATCH):
        client.log_batch(identifier, metrics[start : start + BATCH], [] if start else parameters)
    client.set_terminated(identifier, "FINISHED" if record.ok else "FAILED", now)
