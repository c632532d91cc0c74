"""Users' files: every ordinary way to save one gives the clean file's data, or a message that names the cause."""

import os

import numpy as np
import pandas as pd
import pytest
import torch
from exports import contents, load, saved
from support import sensor_table

from seabench.datasets.domain import Scenario
from seabench.datasets.errors import DataError
from seabench.datasets.user import table_files

TABLE = sensor_table().drop(columns="wear")
CLEAN = TABLE.to_csv(index=False)
OPTIONS = {"domain_column": "site", "label_column": "state", "group_column": "unit", "time_column": "time", "window": 8}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        return load(saved(content, tmp_path / "plant.csv"), **OPTIONS | options)

    return read


def dated(pattern, table=TABLE):
    return table.assign(time=pd.to_datetime(table.time).dt.strftime(pattern)).sample(frac=1, random_state=0)


def changed(column, value, rows=3):
    table = TABLE.astype({column: object})
    table.loc[rows, column] = value
    return table


SAME = {
    "semicolons and decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title rows": 'Export of "site" 7, by unit\n\n' + CLEAN,
    "empty rows and a footer": CLEAN.replace("\nsouth,u0", "\n\n,,,,,,\nsouth,u0") + "\nExported on Monday\n",
    "repeated header": CLEAN + CLEAN.partition("\n")[0],
    "letter case and spaces": TABLE.rename(columns=lambda name: f" {name.upper()} "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "unsorted rows and columns": TABLE.sample(frac=1, random_state=0).iloc[:, ::-1],
    "names in another case": changed("site", "North").assign(
        state=TABLE.state.where(TABLE.index % 7 > 0, TABLE.state.str.upper())
    ),
    "saved index": TABLE.to_csv(),
    "thousands": TABLE.assign(speed=TABLE.speed.map("{:,.2f}".format)),
    "German thousands": TABLE.assign(speed=TABLE.speed.map("{:,.2f}".format).str.translate({44: ".", 46: ","})).to_csv(
        index=False, sep=";", decimal=","
    ),
    "exponents": TABLE.assign(load=TABLE.load.map("{:.6E}".format)),
    "day first": dated("%d.%m.%Y %H:%M"),
    "month first": dated("%m/%d/%Y %I:%M %p"),
    "month names": dated("%d %b %Y %H:%M"),
    "seconds": dated("%s"),
    "a column of remarks": TABLE.assign(remark="fine, so far"),
}


@pytest.mark.parametrize("form", SAME)
def test_ordinary_forms_give_the_same_data(read, form):
    assert contents(read(SAME[form])) == contents(read(CLEAN))


def test_what_is_understood(read):
    data = read(TABLE.assign(remark="x", empty=None))
    assert (data.task, data.sensors, data.classes) == ("classification", ("heat", "load", "speed"), ("busy", "idle"))
    assert "Columns left out: remark (text), empty (empty)" in data.notes
    north = data.domains["north"]
    raw = north.test.values() * np.array(north.scaler.scales).T + np.array(north.scaler.offsets).T
    rows = TABLE.iloc[north.test.starts[0] :][:8]
    np.testing.assert_allclose(raw[0], rows[list(data.sensors)].T, atol=1e-3)
    assert data.classes[int(north.test.labels[0])] == rows.state.iloc[-1]


def test_parquet_and_folders_give_the_same_data(read, tmp_path):
    expected = contents(read(CLEAN))
    TABLE.assign(time=pd.to_datetime(TABLE.time)).set_index("time").to_parquet(tmp_path / "plant.parquet")
    assert contents(load(tmp_path / "plant.parquet", **OPTIONS)) == expected
    (folder := tmp_path / "sites").mkdir()
    for site, rows in TABLE.groupby("site"):
        rows.drop(columns="site").to_csv(folder / f"{site}.csv", index=False)
    assert contents(load(folder, **OPTIONS | {"domain_column": None})) == expected


@pytest.mark.parametrize("placeholder", ["", "NA", "-1"])
def test_a_target_without_labels_is_split_and_scaled_the_same(read, placeholder):
    scenario = Scenario(("north",), "south")
    labelled = read(CLEAN).for_scenario(scenario).domains["south"]
    data = read(changed("state", placeholder, TABLE.site == "south"))
    bare = data.for_scenario(scenario).domains["south"]
    assert not bare.has_labels
    assert data.classes == ("busy", "idle")
    for part in ("fit", "train"):
        np.testing.assert_array_equal(getattr(bare, part).values(), getattr(labelled, part).values())


def test_names_stay_text(read):
    table = TABLE.replace({"north": "007", "south": "NA", "busy": "None", "idle": "1e3"})
    data = read(table)
    assert (list(data.domains), data.classes) == (["007", "NA"], ("1e3", "None"))


def test_numeric_labels_decide_the_task(read):
    assert read(TABLE.assign(state=TABLE.heat)).task == "regression"
    whole = TABLE.assign(state=(TABLE.state == "busy") * 10.0)
    assert read(whole).classes == ("0", "10")
    assert read(whole, task="regression").task == "regression"


def test_gaps_short_groups_and_duplicate_times_are_counted(read):
    table = pd.concat(
        [changed("load", [None, "inf", "#N/A"], [3, 4, 70]), TABLE[5:6].assign(heat=21), TABLE[:2].assign(unit="new")]
    )
    data = read(table.assign(constant=1))
    assert "Gaps interpolated (missing or infinite values): 3" in data.notes
    assert "Duplicate times, kept in the file's order: 1" in data.notes
    assert "Recordings shorter than the window, left out: 1 of 7 in north" in data.notes
    assert all(np.isfinite(domain.train.signal).all() for domain in data.domains.values())


EARLY = TABLE.assign(
    time=pd.Timestamp("2026-01-01") + pd.to_timedelta(TABLE.index % 60 % 30 * 8 + 744 * (TABLE.index % 60 // 30), "h")
)
THOUSANDS = TABLE.assign(speed=1.001 + TABLE.index * 7 % 11 / 1000, load=1, heat=2).to_csv(
    index=False, sep=";", float_format="%.3f"
)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (changed("load", "1.2O"), {}, r"line 5: '1\.2O' in the column 'load' is not a number"),
        (TABLE.assign(heat=TABLE.heat.astype(str) + " C"), {}, "'heat' is not a number"),
        (changed("site", ""), {}, "line 5.*needs its domain"),
        (changed("time", "soon"), {}, "line 5: 'soon'.*neither a number nor a date"),
        (dated("%d/%m/%Y %H:%M", EARLY), {}, "day first or month first"),
        (THOUSANDS, {}, "decimal or a thousands mark"),
        (CLEAN.replace("heat", "Load"), {}, "two columns named 'Load'"),
        (CLEAN.replace("idle\n", "idle,9\n", 1), {}, "line 2 has more cells"),
        (CLEAN.replace("idle\n", "idle,9,9\n", 1), {}, "line 2"),
        (CLEAN, {"label_column": "mode"}, "no column 'mode'. Its columns are: site, unit"),
        (CLEAN, {"group_column": None}, "several recordings are mixed"),
        (CLEAN, {"window": 61}, "longest recording of north has 60 rows"),
        (CLEAN, {"window": 10**6}, "outside the limits"),
        (CLEAN, {"window": None}, "needs --window"),
        (CLEAN, {"stride": 0}, "at least 1"),
        (CLEAN, {"task": "regression"}, "'idle' is not a number"),
        (TABLE[TABLE.site == "north"], {}, "2 to 1,000 domains"),
        (TABLE.assign(state=""), {}, "No domain has labels"),
        (TABLE[:0], {}, "no rows"),
        ("", {}, "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_bad_tables_are_refused_with_the_cause(read, content, options, message):
    with pytest.raises(DataError, match=message):
        read(content, **options)


def test_options_settle_what_a_file_leaves_open(read):
    assert contents(read(dated("%d/%m/%Y %H:%M", EARLY), date_format="%d/%m/%Y %H:%M")) == contents(read(EARLY))
    centres = [read(THOUSANDS, decimal=mark).domains["north"].scaler.offsets[0][2] for mark in ".,"]
    assert centres[1] == pytest.approx(1000 * centres[0])


def test_a_huge_table_is_refused_unread(tmp_path):
    (path := tmp_path / "huge.csv").touch()
    os.truncate(path, table_files.MAX_TEXT_BYTES + 1)
    with pytest.raises(DataError, match="the limit is 2 GiB"):
        load(path, **OPTIONS)


def test_npz_and_adatime_layouts(tmp_path):
    values, labels = np.random.default_rng(0).normal(size=(60, 2, 8)), np.arange(60) % 3
    np.savez(tmp_path / "one.npz", X=values, y=labels, domain=np.repeat(["a", "b"], 30))
    np.savez(tmp_path / "two.npz", X_a=values[:30], y_a=labels[:30], X_b=values[30:], y_b=labels[30:])
    assert contents(load(tmp_path / "one.npz")) == contents(load(tmp_path / "two.npz"))

    (folder := tmp_path / "adatime").mkdir()
    for name, rows in (
        ("train_0", slice(20)),
        ("test_0", slice(20, 30)),
        ("train_1", slice(30, 55)),
        ("test_1", slice(55, 60)),
    ):
        torch.save({"samples": torch.tensor(values[rows]), "labels": labels[rows]}, folder / f"{name}.pt")
    data = load(folder)
    assert data.classes == ("0", "1", "2")
    assert data.domains["1"].test.labels.tolist() == labels[55:].tolist()


@pytest.mark.parametrize("kind", ["npz", "pt"])
def test_array_files_run_no_code(tmp_path, kind):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    if kind == "npz":
        np.savez(tmp_path / "data.npz", X=np.array([MakesAFolder()]))
    for name in ("train_0", "test_0") if kind == "pt" else ():
        torch.save({"samples": MakesAFolder()}, tmp_path / f"{name}.pt")
    with pytest.raises(DataError, match=r"plain arrays|never loaded"):
        load(tmp_path)
    assert not (tmp_path / "ran").exists()
