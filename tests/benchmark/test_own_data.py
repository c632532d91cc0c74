"""A user's files, from the command line to the figures, the stored predictions and `predict`."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
from exports import OPTIONS, SENSORS, hall, halls, saved, with_cells
from support import ROOT, command

import seabench
from seabench.errors import UsageError

FANS = halls(offset=9)
NEW, OLD, RANDOM = FANS.hall == "new", FANS.hall == "old", np.random.default_rng(0)
QUICK = {"seeds": 1, "mlflow": False, "workers": 1, "scenarios": "old:new", "steps": 40, "backbone": "cnn"}


@pytest.fixture
def run(tmp_path):
    """From a table or a path to its one run's row. `model` and `predictions` are whole paths."""

    def row(data, method="Source", **options):
        path = saved(data, tmp_path / "fans.csv") if isinstance(data, pd.DataFrame | str) else data
        options = {"out": tmp_path / "out", "settings": {"learning_rate": 0.01}} | QUICK | OPTIONS | options
        found = seabench.run(method, path, save_models=True, **options).iloc[0].copy()
        found["model"], found["predictions"] = options["out"] / found.model, options["out"] / found.predictions
        return found

    return row


@pytest.fixture
def predict(capsys):
    """`seabench predict`: its table, and what it said."""

    def printed(*arguments):
        capsys.readouterr()
        assert command("predict", *arguments) == 0
        output = capsys.readouterr()
        return pd.read_csv(io.StringIO(output.out)), output.err

    return printed


HARMED = {
    "nothing": FANS,
    "a healthy target": halls(dusty=False),
    "a spike": with_cells(FANS, 900, "temp", 7300),
    "sentinels": with_cells(FANS, FANS.index[NEW][::70], ["temp", "current"], -999),
    "a stuck sensor": with_cells(FANS, NEW, "current", 3),
    "NA beside labels": with_cells(FANS, NEW & (FANS.fan > 2), "health", "NA"),
}


@pytest.mark.parametrize("harm", HARMED)
def test_the_target_is_predicted_well_despite(run, harm):
    found = run(HARMED[harm])
    assert found.accuracy > 92
    assert found.accuracy_low < found.accuracy <= found.accuracy_high


def test_noise_scores_as_noise_however_rare_the_fault(run):
    table = FANS.assign(health=np.where((FANS.fan == 5) & (FANS.t > 65), "fault", "ok"))
    table[SENSORS] = RANDOM.normal(size=(len(table), 3))
    assert 45 < run(table).macro_f1 < 60


def test_a_short_fault_between_two_strides_trains_and_is_scored(run):
    found = run(FANS.assign(health=np.where(FANS.t.isin([21, 22]), "trip", FANS.health)), stride=10)
    assert found.scored_windows >= 8 * (8 + 1)
    assert "unscored_classes" not in found


THREE = with_cells(FANS, OLD & (FANS.t > 70), "health", "jammed")


@pytest.mark.parametrize(
    ("table", "unscored", "has_figure"),
    [
        (halls(dusty=False), "clogged", False),
        (with_cells(THREE, NEW & (FANS.t > 70), "health", ""), "jammed", False),
        (THREE, "jammed", True),
    ],
    ids=["one class", "a class that may lie among the unlabelled", "a class that the target does not have"],
)
def test_a_class_without_labels_is_never_counted_as_right(run, table, unscored, has_figure, tmp_path, capsys):
    found = run(table)
    assert (found.unscored_classes, pd.notna(found.macro_f1)) == (unscored, has_figure)
    assert f"with no label of {unscored}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("labelled", "count", "widths"),
    [(FANS.fan == 3, 71, (20, 60)), (FANS.fan.isin([0, 4]) & FANS.t.isin([15, 75]), 4, (60, 100))],
)
def test_whatever_labels_there_are_score_with_their_count_and_an_interval(run, labelled, count, widths, capsys):
    found = run(with_cells(FANS, NEW & ~labelled, "health", ""))
    assert found.scored_windows == count
    assert widths[0] < found.accuracy_high - found.accuracy_low < widths[1]
    printed = capsys.readouterr().out
    assert f"Scored windows: {count} in old→new" in printed
    assert f"{found.accuracy_low:.2f} to {found.accuracy_high:.2f}" in printed


def test_a_single_label_is_scored_though_target_cannot_run(run, capsys):
    run(with_cells(FANS, NEW & (FANS.index != 700), "health", ""), ["Source", "Target"])
    assert "Scored windows: 1 in old→new, with no label of" in capsys.readouterr().out


def test_target_is_scored_on_windows_that_it_did_not_train_on(run, capsys):
    run(FANS, ["Source", "Target"])
    assert "Scored windows: 568 in old→new (142 for Target)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("data", "given", "out"),
    [
        ("runs.csv", "runs.csv", "."),
        ("runs.csv", "link.csv", "."),
        ("runs.csv", "other.csv", "."),
        ("tables/table2.csv", "tables/table2.csv", "."),
        ("data/fans.csv", "data", "data"),
        ("data/out/fans.csv", "data", "data/out"),
    ],
)
def test_no_input_is_overwritten(run, tmp_path, data, given, out):
    before = saved(FANS, tmp_path / data).read_bytes()
    saved(FANS, tmp_path / "other.csv")
    (tmp_path / "link.csv").symlink_to(tmp_path / data)
    with pytest.raises(UsageError, match="Choose another --out"):
        run(tmp_path / given, out=tmp_path / out)
    assert (tmp_path / data).read_bytes() == before


def test_results_may_lie_beside_or_below_the_data(run, tmp_path):
    path = saved(FANS, tmp_path / "data" / "fans.csv")
    assert run(path.parent, out=path.parent / "out").id == run(path.parent, out=path.parent / "out").id
    assert run(path, out=path.parent).status == "ok"


def test_a_corrected_file_gets_fresh_predictions(run):
    run(FANS)
    found = pd.read_csv(run(FANS.assign(t=FANS.t + 500, fan=FANS.fan + 20)).predictions)
    assert found.iloc[0][["fan", "t"]].tolist() == [20, 509]


@pytest.mark.filterwarnings("ignore:These sensors lie far")
def test_predict_finds_a_files_domain_as_training_did(run, predict, tmp_path):
    for name, rows in FANS.groupby("hall"):
        saved(rows.drop(columns="hall"), tmp_path / "halls" / f"{name}.csv")
    model, old = run(tmp_path / "halls", domain_column=None).model, FANS[OLD].drop(columns="hall")
    for name, options in (("halls/old.csv", ()), ("OLD.csv", ()), ("old/june.csv", ()), ("x.csv", ("--domain", "Old"))):
        found, said = predict(model, saved(old, tmp_path / name), *options)
        assert (found.prediction == found.merge(old).health).mean() > 0.92
        assert "Scaling used: old's" in said
    assert "Scaling used: new's (separate) for x, as the target" in predict(model, tmp_path / "x.csv")[1]


def test_predict_reads_as_training_did(run, predict, tmp_path):
    times = (pd.Timestamp("2025-01-01") + pd.to_timedelta(3 * FANS.t, "h")).dt.strftime("%d/%m/%Y %H:%M")
    thousands = (1000 * FANS.temp).map("{:,.0f}".format).str.replace(",", ".")
    table = FANS.assign(t=times, temp=thousands).drop(columns=["current", "hum"])
    trained = run(table, decimal=",", date_format="%d/%m/%Y %H:%M")
    found, _ = predict(trained.model, saved(table[NEW], tmp_path / "later.csv"))
    pd.testing.assert_frame_equal(found, pd.read_csv(trained.predictions))


@pytest.mark.parametrize("emptied", [lambda table: table, lambda table: table.drop(columns="hum")])
def test_predict_needs_no_sensor_that_the_target_lacked(run, predict, tmp_path, emptied):
    table = with_cells(FANS, NEW, "hum", "")
    trained = run(table)
    found, _ = predict(trained.model, saved(emptied(table[NEW]), tmp_path / "later.csv"))
    pd.testing.assert_frame_equal(found, pd.read_csv(trained.predictions))


@pytest.mark.filterwarnings("ignore:These sensors lie far")
@pytest.mark.parametrize(("rows", "value"), [(FANS.t % 4 == 0, -1000), (FANS.t >= 0, 0)], ids=["a code", "stuck"])
def test_predict_takes_a_fault_that_the_logger_develops_later_for_missing_readings(run, predict, tmp_path, rows, value):
    later = with_cells(FANS, rows, "hum", value)[NEW]
    found, said = predict(run(FANS).model, saved(later, tmp_path / "later.csv"))
    assert f"Taken for missing readings (hum = {value})" in said
    assert (found.prediction == found.merge(later).health).mean() > 0.92


def test_predict_keeps_a_rare_state_that_training_saw(run, predict, tmp_path):
    table = with_cells(FANS, (FANS.fan == 2) & FANS.t.between(30, 45), "hum", 0)
    trained = run(table)
    found, said = predict(trained.model, saved(table[NEW], tmp_path / "later.csv"))
    assert "missing readings" not in said
    pd.testing.assert_frame_equal(found, pd.read_csv(trained.predictions))


def test_a_model_with_damaged_weights_is_refused(run, tmp_path, capsys):
    model = run(FANS).model
    with safetensors.safe_open(model, "pt") as file:
        description = file.metadata()
    weights = {name: value * np.nan for name, value in safetensors.torch.load_file(model).items()}
    safetensors.torch.save_file(weights, tmp_path / "damaged.safetensors", description)
    assert command("predict", tmp_path / "damaged.safetensors", tmp_path / "fans.csv") == 2
    assert "damaged" in capsys.readouterr().err


def test_an_operating_condition_that_one_machine_has_alone_runs(run):
    table = FANS.assign(speed=np.where((FANS.fan == 6) & (FANS.t < 12), "trial", "usual"))
    assert run(table, condition_column="speed").accuracy > 90


def test_many_labelled_domains_make_one_scenario_for_each_unlabelled_one(tmp_path):
    table = pd.concat([*(hall(f"h{number}", 2, 40) for number in range(9)), hall("new", 2, 40).assign(health="")])
    options = QUICK | OPTIONS | {"scenarios": None, "steps": 2}
    rows = seabench.run("Source", saved(table, tmp_path / "fans.csv"), out=tmp_path / "out", **options)
    assert rows[["source", "target"]].to_numpy().tolist() == [["+".join(f"h{number}" for number in range(9)), "new"]]


def test_a_young_turbofan_fleet_is_not_taken_for_an_old_one(run, real_data, tmp_path):
    stored = ROOT / "results" / "young-fleet"
    arguments = [stored / "make_tables.py", real_data("cmapss") / "CMAPSSData.zip", tmp_path]
    subprocess.run([sys.executable, *arguments], check=True)
    columns = {"domain_column": "fleet", "label_column": "rul", "group_column": "engine", "time_column": "cycle"}
    found = run(tmp_path / "young-all-columns.csv", "Boosting", scenarios="FD001:FD003", window=30, **columns)
    documented = pd.read_csv(stored / "runs.csv").query("dataset == 'young-all-columns'").rmse.min()
    assert found.rmse == pytest.approx(documented, abs=1)  # versions of scikit-learn draw other features
    assert found.rmse < 18
