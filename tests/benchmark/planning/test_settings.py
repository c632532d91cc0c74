"""Which layer of settings wins, and which runs are marked as an oracle's."""

import json

import pandas as pd
import pytest
from support import command, plan, quick_run

import seabench
from seabench.algorithms import ALGORITHMS
from seabench.planning import paper
from seabench.planning.settings import Layer, method_settings, tuned_layer

TINY = {"scenarios": "1:2", "seeds": 1, "steps": 2, "mlflow": False, "workers": 1}


@pytest.fixture
def settings_file(tmp_path):
    def write(settings, **others):
        (tmp_path / "settings.json").write_text(json.dumps({"settings": settings, **others}))
        return tmp_path / "settings.json"

    return write


def test_a_later_layer_wins_however_its_key_is_spelled(settings_file):
    path = settings_file({"Coral.lambda_coral": 3, "heads": 1})
    made = plan(["Coral"], settings_file=path, settings={"lambda_coral": 7, "heads": 2})
    [run], [varied] = made.runs(), made.with_settings({"lambda_coral": 9}).runs()
    assert (run.settings["lambda_coral"], run.backbone_settings["heads"], varied.settings["lambda_coral"]) == (7, 2, 9)
    assert plan(["Coral"], settings_file=path).runs()[0].settings["lambda_coral"] == 3


def test_within_a_layer_the_methods_name_wins():
    [run] = plan(["Coral"], settings={"deepcoral.lambda_coral": 3, "lambda_coral": 7}).runs()
    assert run.settings["lambda_coral"] == 3


def test_vary_beats_the_file_and_set(settings_file, tmp_path):
    options = {"settings_file": settings_file({"Coral.lambda_coral": 3}), "settings": {"Coral.lambda_coral": 4}}
    rows = seabench.sweep("Coral", "demo-rul", vary={"lambda_coral": [1, 2]}, out=tmp_path, **options, **TINY)
    assert sorted(rows.changed) == ["lambda_coral=1.0", "lambda_coral=2.0"]


def test_tuning_leaves_alone_what_is_set_in_any_spelling(tmp_path):
    settings = {"cluda.reversal": 0.5, "queue": 50}
    rows = seabench.sweep("CLUDA", "demo-rul", tune=True, trials=3, settings=settings, out=tmp_path, **TINY)
    assert rows.settings.str.contains("reversal=0.5 ").tolist() == [True] * 3


def test_the_settings_of_a_row_can_be_given_back_to_set(tmp_path):
    first = quick_run("SEA", tmp_path / "first", settings={"jitter": 0.2})
    options = ["--dataset", "demo-rul", "--scenarios", "1:2", "--seeds", 1, "--steps", 3, "--no-mlflow"]
    assert command("run", "--algos", "SEA", *options, "--set", *first.settings[0].split(), "--out", tmp_path) == 0
    assert pd.read_csv(tmp_path / "runs.csv").id.tolist() == first.id.tolist()


def test_an_oracles_settings_are_marked_in_every_table_also_on_runs_that_were_stored_before(settings_file, tmp_path):
    quick_run(["Coral", "Source"], tmp_path, settings={"lambda_coral": 3})
    assert "‡" not in (tmp_path / "tables" / "table1.md").read_text()
    path = settings_file(
        {"Coral.lambda_coral": 3}, selected_by="few-shot (ORACLE: uses labelled target validation data)"
    )
    rows = quick_run(["Coral", "Source"], tmp_path, settings_file=path)
    assert rows.tuned_with_target_labels.tolist() == [True, False]
    seabench.tables(tmp_path, mlflow=False)
    for name in ("tables/table1.md", "tables/statistics.md", "report.html"):
        text = (tmp_path / name).read_text()
        assert ("Coral‡" in text, "Source‡" in text, "‡ An oracle" in text) == (True, False, True)


def test_shipped_defaults_count_as_an_oracles_until_the_user_replaces_them():
    layers = [tuned_layer("cmapss", "quick"), Layer({"lambda_coral": 1})]
    assert [method_settings(ALGORITHMS["Coral"], "regression", layers[:n]).oracle for n in range(3)] == [
        False,
        True,
        False,
    ]


def test_the_papers_ablations_are_the_registered_ones():
    assert list(paper.ABLATIONS) == [algorithm.name for algorithm in ALGORITHMS if algorithm.variant_of]
