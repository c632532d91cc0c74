"""MLflow, as a mirror of the stored runs. Nothing depends on it, so its failure loses nothing."""

import logging
import os
import re
import shlex
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from filelock import FileLock

from seabench.storage.runs import digest
from seabench.storage.store import Record, Store

TAG = "seabench_run"
BATCH = 900


def synchronise(store: Store, records: Iterable[Record]) -> str:
    """Log the runs that MLflow lacks, and return what to tell the user."""
    folder = store.folder.resolve() / "mlflow"
    database = folder / "mlflow.db"
    external = os.environ.get("MLFLOW_TRACKING_URI")
    uri = external or "sqlite:///" + database.as_posix().replace("%", "%25").replace("?", "%3F")
    wanted = {f"{record.id}-{record.summary['status']}": record for record in records}
    # Lets a finished folder skip MLflow's import. When anything is new, MLflow itself says what it has.
    ledger = folder / f"logged-{digest(uri)}.txt"
    try:
        folder.mkdir(exist_ok=True)
        with FileLock(folder / ".lock"):  # two processes that create the database at once both crash
            logged = set(ledger.read_text().split()) if ledger.exists() and (external or database.exists()) else set()
            if wanted.keys() - logged:
                _log_missing(store, wanted, uri, None if external else folder / "artifacts")
                store.write(f"mlflow/{ledger.name}", "\n".join(wanted.keys() | logged))
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:300]
        return f"MLflow logging failed ({reason}).\nAll results are stored; the next command logs them."
    if external:
        return "The runs are logged to MLFLOW_TRACKING_URI."
    return f"To browse the runs: {shlex.quote(_mlflow_command())} ui --backend-store-uri {shlex.quote(uri)}"


def _mlflow_command() -> str:
    beside = Path(sys.executable).with_name("mlflow")
    return "mlflow" if shutil.which("mlflow") or not beside.exists() else str(beside)


def _log_missing(store: Store, wanted: dict[str, Record], uri: str, artifacts: Path | None) -> None:
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    import mlflow

    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.ERROR)
    client = mlflow.MlflowClient(uri)
    by_experiment = defaultdict(list)
    for key, record in wanted.items():
        caveat = record.summary["caveat"]
        by_experiment[f"seabench {record.run.dataset[:200]}" + (f" ({caveat})" if caveat else "")].append(key)
    for name, keys in by_experiment.items():
        if experiment := client.get_experiment_by_name(name):
            identifier = experiment.experiment_id
        else:
            kind = {"mlflow.experimentKind": "custom_model_development"}  # opens on the runs, not on traces
            identifier = client.create_experiment(name, artifacts.as_uri() if artifacts else None, kind)
        present = _present(client, identifier)
        for key in keys:
            if not (key in present and present[key].status != "RUNNING"):
                if key in present:  # an earlier command was stopped while it logged this run
                    client.delete_run(present[key].run_id)
                _log(client, identifier, key, wanted[key], store.detail(wanted[key]))


def _present(client: Any, experiment: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    token = None
    while True:
        page = client.search_runs([experiment], max_results=1000, page_token=token)
        found |= {run.data.tags.get(TAG): run.info for run in page}
        if not (token := page.token):
            return found


def _key(text: str) -> str:
    return re.sub(r"[^\w/ -]", "_", text)


def _log(client: Any, experiment: str, key: str, record: Record, detail: dict[str, Any]) -> None:
    from mlflow.entities import Metric, Param

    run, summary, now = record.run, record.summary, int(time.time() * 1000)
    tags = {TAG: key, **{f"version.{name}": value for name, value in summary["versions"].items()}}
    tags |= {"mlflow.source.git.commit": summary["versions"]["revision"], "mlflow.source.name": "seabench"}
    tags |= {name: summary[name][:5000] for name in ("error", "caveat") if summary.get(name)}
    title = f"{run.algorithm} {run.source}:{run.target} seed {run.seed}"[:240] + f" {record.id[:6]}"
    started = now - int(1000 * summary.get("train_seconds", 0))
    identifier = client.create_run(experiment, started, tags, title).info.run_id

    row = record.row()
    names = ("dataset", "algorithm", "source", "target", "seed", "steps", "profile", "split", "backbone")
    settings = (
        run.data_settings | run.backbone_settings | run.training | run.settings | {name: row[name] for name in names}
    )
    final = record.metrics | record.risks | ({"train_seconds": summary["train_seconds"]} if record.ok else {})
    metrics = [Metric(_key(name), value, now, run.steps) for name, value in final.items()]
    for kind, prefix in (("curves", "loss"), ("gradients", "gradient_norm")):
        for term, points in detail.get(kind, {}).items():
            metrics += [Metric(_key(f"{prefix}/{term}"), value, now, step) for step, value in points]
    parameters = [Param(_key(name), str(value)[:500]) for name, value in settings.items() if value is not None]
    for start in range(0, max(1, len(metrics)), BATCH):
        client.log_batch(identifier, metrics[start : start + BATCH], [] if start else parameters)
    client.set_terminated(identifier, "FINISHED" if record.ok else "FAILED", now)
