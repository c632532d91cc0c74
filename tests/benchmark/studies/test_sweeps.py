import json
import os
import subprocess
from dataclasses import replace

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage
from support import SEABENCH, command, plan, results, wait_for_runs

import seabench
from seabench.execution import jobs
from seabench.storage.record import Detail
from seabench.storage.store import Store
from seabench.studies import selection

SMALL = [
    "--dataset",
    "demo-rul",
    "--scenarios",
    "1:2",
    "--seeds",
    "1",
    "--steps",
    "30",
    "--no-mlflow",
    "--workers",
    "1",
]


def test_the_label_free_rules_closed_forms():
    weights, losses = np.array([1.0, 2, 3]), np.array([0.0, 1, 1])
    assert selection.iwcv(losses, weights) == pytest.approx(5 / 3)
    assert selection.deep_embedded_validation(losses, weights) == pytest.approx(1 / 6)
    assert selection.deep_embedded_validation(np.full(3, 0.7), weights) == pytest.approx(0.7)
    assert (
        selection.deep_embedded_validation(losses, np.ones(3))
        == selection.iwcv(losses, np.ones(3))
        == pytest.approx(2 / 3)
    )


def test_importance_weights_estimate_the_density_ratio():
    random, points = np.random.default_rng(0), np.array([[-0.5, 0, 0, 0], [0.5, 0, 0, 0], [1.5, 0, 0, 0]])
    source, target = random.normal(size=(4000, 4)), random.normal([1, 0, 0, 0], size=(2000, 4))
    np.testing.assert_allclose(selection.importance(source, target, points), np.exp(points[:, 0] - 0.5), rtol=0.35)


def test_few_shot_takes_five_of_each_class():
    true = np.repeat([0.0, 1], [95, 5])
    assert selection.with_labels("classification", true, np.zeros(100), 0) == {
        "few-shot": 0.5,
        "target-validation": 0.05,
    }


@pytest.mark.parametrize("study", [["--vary", "heads", "lambda_sca"], ["--tune", "--trials", "8", "--algos", "Coral"]])
def test_a_killed_sweep_resumes_to_the_same_result(study, tmp_path):
    assert command("sweep", *study, *SMALL, "--out", tmp_path / "whole") == 0
    with subprocess.Popen([*SEABENCH, "sweep", *study, *SMALL, "--quiet", "--out", tmp_path / "killed"]) as running:
        wait_for_runs(tmp_path / "killed", 4, running)
        running.kill()
    assert not (tmp_path / "killed" / "studies").exists()
    for _ in range(2):
        assert command("sweep", *study, *SMALL, "--out", tmp_path / "killed") == 0
        pd.testing.assert_frame_equal(results(tmp_path / "killed"), results(tmp_path / "whole"), check_exact=True)
    files = list(tmp_path.glob("whole/studies/*.json"))
    assert files
    assert all(path.read_text() == (tmp_path / "killed" / "studies" / path.name).read_text() for path in files)


def test_a_sweep_shares_runs_with_the_tables_without_crowding_them(tmp_path, capsys):
    assert command("sweep", "--vary", "heads=1,3", "normalise=zscore,minmax", *SMALL, "--out", tmp_path) == 0
    assert len(results(tmp_path)) == 3
    assert {path.name for path in tmp_path.glob("figures/*.png")} == {
        "figure7.png",
        "sweep_demo-rul_SEA++_normalise.png",
    }
    storage = JournalStorage(JournalFileBackend(str(tmp_path / "studies" / "sweep_demo-rul_SEA++_heads.journal")))
    trials = optuna.load_study(study_name=None, storage=storage).trials
    assert trials[0].value == pytest.approx(results(tmp_path).query("settings.str.contains('heads=1')").rmse.item())

    for settings, tables in (("heads=3", 2), ("heads=1", 4)):
        capsys.readouterr()
        assert command("run", "--algos", "SEA++", *SMALL, "--set", settings, "--out", tmp_path) == 0
        assert "1 already stored" in capsys.readouterr().out
        assert (tmp_path / "tables" / "table1.md").read_text().count("### ") == tables


@pytest.mark.parametrize("dataset", ["demo-rul", "demo-har"])
def test_each_rule_picks_the_trial_that_it_scores_lowest(dataset, tmp_path):
    options = {"scenarios": "1:3", "seeds": 1, "steps": 40, "mlflow": False, "workers": 1, "out": tmp_path}
    for rule in selection.RULES:
        rows = seabench.sweep(["DDC", "Coral", "Source"], dataset, tune=True, trials=4, select=rule, **options)
        assert rows.algorithm.value_counts().to_dict() == {"DDC": 4, "Coral": 4}
        assert set(rows.split) == {"validation"}
        path = tmp_path / "studies" / f"tuned_{dataset}_{rule}.json"
        stored = json.loads(path.read_text())
        assert ("ORACLE" in stored["selected_by"]) == (rule in ("few-shot", "target-validation"))
        best = rows.query("algorithm == 'Coral'").sort_values(rule, kind="stable").iloc[0]
        assert f"lambda_coral={stored['settings']['Coral.lambda_coral']} " in best.settings
    assert seabench.run("Coral", dataset, settings_file=path, **options).settings.item() == best.settings


@pytest.mark.parametrize("rule", selection.RULES)
def test_the_chosen_rule_decides_against_all_the_others(rule, tmp_path):
    options = {"scenarios": "1:2", "seeds": 1, "steps": 2, "mlflow": False, "out": tmp_path, "tune": True, "trials": 3}
    seabench.sweep("Coral", "demo-rul", select=rule, **options)
    store = Store(tmp_path)
    for favourite in store.records().values():
        for record in store.records().values():
            record.risks.update(
                {name: float((name == rule) != (record.id == favourite.id)) for name in selection.RULES}
            )
            store.put(record, Detail())
        seabench.sweep("Coral", "demo-rul", select=rule, **options)
        chosen = json.loads((tmp_path / "studies" / f"tuned_demo-rul_{rule}.json").read_text())["settings"]
        assert chosen == {"Coral.lambda_coral": favourite.run.settings["lambda_coral"]}


def test_target_labels_move_only_the_rules_that_admit_to_them():
    made = plan(["Coral"], "demo-rul")
    target, job = made.dataset.domains["2"], jobs.Job((jobs.Training(tuple(made.runs(tuning=True))),))
    shuffled = {
        part: replace(getattr(target, part), labels=getattr(target, part).labels[::-1])
        for part in ("fit", "validation")
    }
    changed = replace(made.dataset, domains=made.dataset.domains | {"2": replace(target, test=None, **shuffled)})
    before, after = (jobs.perform(job, data)[0].outcome.risks for data in (made.dataset, changed))
    assert {rule for rule in selection.RULES if before[rule] != after[rule]} == set(selection.USES_TARGET_LABELS)


def test_tuning_another_method_keeps_the_first_ones_winners_and_needs_no_symbolic_link(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "symlink")
    path, found = tmp_path / "studies" / "tuned_demo-rul_source-risk.json", []
    for method in ("Coral", "DDC", "Coral"):
        study = ["--tune", "--trials", 2, "--select", "source-risk", "--algos", method]
        assert command("sweep", *study, *SMALL, "--out", tmp_path) == 0
        found.append(json.loads(path.read_text())["settings"])
    assert found[0].items() < found[1].items() == found[2].items()
    assert pd.read_csv(path.with_suffix(".csv")).algorithm.value_counts().to_dict() == {"Coral": 2, "DDC": 2}
    assert all(f'"{name}"' in path.with_suffix(".journal").read_text() for name in ("Coral", "DDC"))


def test_three_trials_try_the_default_and_both_sides_of_it(tmp_path):
    options = {"scenarios": "1:2", "seeds": 1, "steps": 2, "mlflow": False, "workers": 1, "out": tmp_path}
    seabench.sweep("Coral", "demo-rul", tune=True, trials=3, **options)
    tried = sorted(record.run.settings["lambda_coral"] for record in Store(tmp_path).records().values())
    assert tried == [0.00215, 0.01, 0.0464]  # the middles of the thirds of 0.001 to 0.1
