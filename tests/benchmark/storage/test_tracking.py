import shlex

import mlflow
import pytest
from support import command, quick_run, results

from seabench.storage import tracking

GRID = ["run", "--algos", "SEA++", "Exo", "--dataset", "demo-rul", "--scenarios", "1:2", "--steps", 10, "--seeds", 2]


def logged(uri):
    client = mlflow.MlflowClient(uri)
    return client, client.search_runs([client.get_experiment_by_name("seabench demo-rul (simulated)").experiment_id])


def test_a_failure_loses_nothing_and_later_commands_log_each_run_once(tmp_path, monkeypatch, capsys):
    out, finish, calls = tmp_path / "a b%20", mlflow.MlflowClient.set_terminated, []

    def fails_the_second_time(*arguments):
        calls.append(1)
        if len(calls) == 2:
            raise OSError("disk full")
        finish(*arguments)

    monkeypatch.setattr(mlflow.MlflowClient, "set_terminated", fails_the_second_time)
    assert command(*GRID, "--out", out) == 0
    assert "MLflow logging failed (disk full)" in capsys.readouterr().out
    for _ in range(2):
        assert command(*GRID, "--out", out) == 0
        [ledger] = out.glob("mlflow/logged-*")
        ledger.unlink()  # it is only a shortcut
    line = next(line for line in capsys.readouterr().out.splitlines() if " ui " in line)
    assert (out / "mlflow" / "mlflow.db").exists()
    client, runs = logged(shlex.split(line)[-1])
    assert [run.info.status for run in runs] == ["FINISHED"] * 4
    assert sorted(run.data.metrics["rmse"] for run in runs) == pytest.approx(sorted(results(out).rmse))

    run = next(run for run in runs if run.data.params["algorithm"] == "SEA++")
    assert {"lambda_sca", "patch", "normalise", "seed"} <= run.data.params.keys()
    assert {"version.torch", "version.revision", tracking.TAG} <= run.data.tags.keys()
    for term in ("task", "exo", "sca", "sfa"):
        assert [point.step for point in client.get_metric_history(run.info.run_id, f"loss/{term}")] == [5, 10]
        assert run.data.metrics[f"gradient_norm/{term}"] > 0


def test_the_tracking_uri_is_honoured(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{tmp_path}/elsewhere.db")
    monkeypatch.chdir(tmp_path)
    assert command(*GRID) == 0
    assert len(logged(uri)[1]) == 4
    assert not (tmp_path / "out" / "mlflow" / "mlflow.db").exists()


def test_what_was_deleted_stays_deleted_and_logging_goes_on(tmp_path):
    def names(experiment):
        found = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
        return sorted(run.data.params["algorithm"] for run in found)

    quick_run(["Source", "Coral"], tmp_path, mlflow=True, experiment="mine")
    client = mlflow.MlflowClient(f"sqlite:///{tmp_path}/mlflow/mlflow.db")
    experiment = client.get_experiment_by_name("mine").experiment_id
    client.delete_run(client.search_runs([experiment], "params.algorithm = 'Coral'")[0].info.run_id)
    next(tmp_path.glob("mlflow/logged-*")).unlink()
    quick_run("DDC", tmp_path, mlflow=True, experiment="mine")
    assert names("mine") == ["DDC", "Source"]
    client.delete_experiment(experiment)
    quick_run("DANN", tmp_path, mlflow=True, experiment="mine")
    assert names("mine (2)") == ["DANN"]
