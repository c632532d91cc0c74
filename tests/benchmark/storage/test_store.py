"""No stored result is lost."""

import shutil

import pytest
from support import ROOT, command, quick_run, results

import seabench
from seabench.storage.store import Store
from seabench.training import fitting


def broken(*arguments):
    raise MemoryError("none left")


def test_a_failed_retraining_for_a_model_is_reported_and_replaces_nothing(tmp_path, monkeypatch):
    good = quick_run("Coral", tmp_path)
    monkeypatch.setattr(fitting, "train", broken)
    assert quick_run("Coral", tmp_path, save_models=True).error.tolist() == ["MemoryError: none left"]
    assert results(tmp_path).rmse.tolist() == pytest.approx(good.rmse.tolist())


def test_a_study_that_saves_models_leaves_a_listed_run_in_the_tables(tmp_path):
    quick_run("Coral", tmp_path, settings={"lambda_coral": 2})
    options = {"scenarios": "1:2", "seeds": 1, "steps": 3, "workers": 1, "mlflow": False, "out": tmp_path}
    seabench.sweep("Coral", "demo-rul", vary={"lambda_coral": [2, 3]}, save_models=True, **options)
    listed = {r.run.settings["lambda_coral"]: r.listed for r in Store(tmp_path).records().values() if r.outcome.model}
    assert listed == {2: True, 3: False}


def test_packed_folders_merge_by_copying_and_a_failure_hides_no_result(tmp_path, monkeypatch):
    quick_run(["Coral", "Source"], tmp_path / "a")
    monkeypatch.setattr(fitting, "train", broken)
    quick_run(["Coral", "DANN"], tmp_path / "b")
    for name in "ab":
        seabench.tables(tmp_path / name, pack=True, mlflow=False)
        shutil.rmtree(tmp_path / name / "runs")
        shutil.copytree(tmp_path / name, tmp_path / "both", dirs_exist_ok=True)
    for _ in range(2):
        seabench.tables(tmp_path / "both", pack=True, mlflow=False)
        assert results(tmp_path / "both").status.tolist() == ["ok", "failed", "ok"]
    assert len(list(tmp_path.glob("both/packed/*"))) == 1


def test_an_unreadable_entry_among_the_runs_is_skipped_and_named(tmp_path, capsys):
    quick_run("Source", tmp_path)
    (tmp_path / "runs" / "gone.jsonl").symlink_to(tmp_path / "nowhere")
    (tmp_path / "runs" / "folder.jsonl").mkdir()
    assert command("tables", "--out", tmp_path, "--no-mlflow") == 0
    assert "gone.jsonl" in capsys.readouterr().err
    assert len(results(tmp_path)) == 1


def test_runs_of_format_1_are_resumed(real_data, capsys):
    grid = ["--algos", "Source", "SEA++", "Boosting", "--profile", "quick", "--data-dir", real_data("cmapss")]
    assert (
        command("run", *grid, "--set", "normalise=zscore", "--dry-run", "--out", ROOT / "results" / "cmapss-best") == 0
    )
    assert "108 runs, 108 already stored" in capsys.readouterr().out
