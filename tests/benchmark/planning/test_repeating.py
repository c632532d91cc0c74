import pytest
from support import command, quick_run, results, sensor_table

import seabench


@pytest.mark.parametrize(
    "budget", [{"steps": 7}, {"steps": None, "settings": {"epochs": 1, "jitter": 0.3, "heads": 2}}]
)
def test_a_stored_run_repeats_from_its_file_or_its_id(budget, tmp_path):
    first = quick_run("Exo+SCA", tmp_path / "first", scenarios="1+3:2", seeds=2, **budget).iloc[1]
    seabench.tables(tmp_path / "first", pack=True, mlflow=False)
    for index, reference in enumerate(
        (tmp_path / "first" / "runs" / f"{first.id}.jsonl", tmp_path / "first" / first.id[:8])
    ):
        again = seabench.run(repeat=reference, out=tmp_path / str(index), mlflow=False)
        assert again[["id", "seed", "rmse"]].values.tolist() == [[first.id, 1, first.rmse]]


def test_in_its_own_folder_it_trains_again_and_leaves_the_stored_result(tmp_path, capsys):
    [key] = quick_run("Coral", tmp_path).id
    before = (tmp_path / "runs" / f"{key}.jsonl").read_bytes()
    assert command("run", "--repeat", key, "--out", tmp_path, "--no-mlflow") == 0
    assert capsys.readouterr().out.count("[1/1] Coral") == 2
    assert (tmp_path / "runs" / f"{key}.jsonl").read_bytes() == before
    assert command("run", "--repeat", key, "--steps", 9, "--out", tmp_path) == 2
    assert command("run", "--repeat", "xyz", "--out", tmp_path) == 2


def test_a_users_run_needs_only_the_path_of_its_data(tmp_path, capsys):
    sensor_table().to_csv(path := tmp_path / "plant.csv", index=False)
    columns = {"domain_column": "site", "label_column": "state", "group_column": "unit", "ignore_columns": ["wear"]}
    [key] = quick_run("Source", tmp_path / "a", path, scenarios="north:south", window=8, **columns).id
    assert command("run", "--repeat", tmp_path / "a" / key, "--out", tmp_path / "b") == 2
    assert "--dataset" in capsys.readouterr().err
    assert (
        command("run", "--repeat", tmp_path / "a" / key, "--dataset", path, "--out", tmp_path / "b", "--no-mlflow") == 0
    )
    assert results(tmp_path / "b").equals(results(tmp_path / "a"))
