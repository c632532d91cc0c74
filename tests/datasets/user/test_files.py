"""Formats, folders and shapes, as users have them."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from exports import OPTIONS, SENSORS, contents, hall, halls, load, reader, said, saved

from seabench.datasets.errors import DataError
from seabench.datasets.user import table_files
from seabench.datasets.user.ready_cut import from_arrays

FANS = halls(3, 40)
BY_PLACE = OPTIONS | {"domain_column": None, "group_column": None}
STACKED = FANS.melt(["hall", "fan", "t", "health"], var_name="tag").sort_values(["hall", "fan", "t"])


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return contents(reader(tmp_path_factory.mktemp("clean"))(FANS))


def with_units(table):
    return pd.concat(
        [pd.DataFrame([{"t": "min", "current": "A", "hum": "%", "temp": "°C"}], columns=table.columns), table]
    )


WRITERS = {
    "fans.csv.gz": lambda path: FANS.to_csv(path, index=False),
    "fans.tsv.bz2": lambda path: FANS.to_csv(path, index=False, sep="\t"),
    "fans.csv.xz": lambda path: FANS.to_csv(path, index=False),
    "fans.csv.zip": lambda path: FANS.to_csv(path, index=False),
    "spaces.txt": lambda path: FANS.to_csv(path, index=False, sep=" "),
    "units.csv": lambda path: with_units(FANS).to_csv(path, index=False),
    "dashes.csv": lambda path: saved(FANS.to_csv(index=False).replace("\n", "\n,,-,-,-,-,\n", 1), path),
    "appended.csv": lambda path: saved(
        "".join(with_units(rows).to_csv(index=False) for _, rows in FANS.groupby("hall")), path
    ),
    "footer.csv": lambda path: saved(FANS.to_csv(index=False) + "\nRows,240\nEND\n", path),
    "numpy.csv": lambda path: saved("# " + FANS.to_csv(index=False), path),
    "totals.csv": lambda path: pd.concat([FANS, FANS[SENSORS].sum().to_frame().T.assign(hall="Total")]).to_csv(path),
    "break.csv": lambda path: FANS.rename(columns={"current": "Current\n(A)"}).to_csv(path, index=False),
    "stacked.csv": lambda path: STACKED.assign(unit="x").to_csv(path, index=False, sep=";", decimal=","),
    "stacked.parquet": lambda path: STACKED.assign(health=STACKED.health.where(STACKED.tag == "hum")).to_parquet(path),
    "fans.xlsx": lambda path: with_units(FANS).to_excel(path, index=False, startrow=2, startcol=1),
    "fans.feather": lambda path: FANS.to_feather(path),
    "odd.parquet": lambda path: FANS.assign(
        bins=[[1.5]] * len(FANS), blob=b"\xfe", tags=[{"a": 1}] * len(FANS)
    ).to_parquet(path),
    "types.parquet": lambda path: (
        FANS.assign(t=pd.to_timedelta(FANS.t, "s"), since=pd.Timestamp(0))
        .astype({"hall": "category", "health": "category", "hum": "Float64"})
        .to_parquet(path)
    ),
    "partitions.parquet": lambda path: FANS.to_parquet(path, partition_cols=["hall", "fan"]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_data(clean, tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert contents(load(tmp_path / name, **OPTIONS)) == clean


def test_worksheets_are_domains_and_the_others_are_named(clean, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Remarks": ["none"]}).to_excel(book, sheet_name="About", index=False)
        for name, rows in FANS.groupby("hall"):
            rows.drop(columns="hall").to_excel(book, sheet_name=name, index=False)
    data = load(tmp_path / "book.xlsx", **OPTIONS | {"domain_column": None})
    assert contents(data) == clean
    assert "Files skipped: book.xlsx [About] (other columns)" in data.notes


@pytest.fixture
def tree(tmp_path):
    for (name, fan), rows in FANS.groupby(["hall", "fan"]):
        saved(rows.drop(columns=["hall", "fan"]), tmp_path / "tree" / "export" / name / f"fan{fan}.csv")
    return tmp_path / "tree"


def test_a_folder_is_a_domain_a_file_a_recording_and_nothing_is_skipped_unsaid(clean, tree):
    for name in ("notes.txt", "export/new/fan9.mat", "out/runs.csv", "out/runs/1.jsonl"):
        saved("a,b\n1,2\n", tree / name)
    data = load(tree, **BY_PLACE)
    assert contents(data) == clean
    assert all(name in said(data) for name in ("notes.txt", "fan9.mat (unsupported format)", "out (results)"))
    assert data.domains["new"].positions.iloc[-1].tolist() == ["39", "new/fan2.csv"]
    assert contents(load(tree.parent / shutil.make_archive(str(tree), "zip", tree), **BY_PLACE)) == clean


def test_a_pattern_finds_the_domain_in_a_files_name(clean, tmp_path):
    for (name, fan), rows in FANS.groupby(["hall", "fan"]):
        saved(rows.drop(columns=["hall", "fan"]), tmp_path / f"{name}_{fan}.csv")
    assert contents(load(tmp_path, **BY_PLACE, domain_pattern="(.+)_")) == clean
    with pytest.raises(DataError, match=r"finds no name in new_0\.csv"):
        load(tmp_path, **BY_PLACE, domain_pattern="old")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("fans.mat", r"unsupported format \(\.mat\)"),
        ("fans.bin", "unsupported format"),
        ("fans.xlsx", "Cannot read fans.xlsx"),
        ("fans.csv.gz", "Cannot read fans.csv.gz"),
        ("fans.zip", "Cannot unpack"),
        ("fans.parquet", "Cannot read fans.parquet"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, message):
    (tmp_path / name).write_bytes(bytes(range(128, 256)))
    with pytest.raises(DataError, match=message):
        load(tmp_path / name, **OPTIONS)


def test_the_size_limit_counts_what_a_file_unpacks_to(tmp_path, monkeypatch):
    FANS.to_csv(path := tmp_path / "fans.csv.gz")
    monkeypatch.setattr(table_files, "MAX_TEXT_BYTES", path.stat().st_size + 100)
    with pytest.raises(DataError, match="too large"):
        load(path, **OPTIONS)


def test_a_stacked_table_that_is_in_doubt_is_refused_with_the_option(read, clean):
    table = STACKED.rename(columns={"tag": "what"})
    with pytest.raises(DataError, match="--sensor-name-column"):
        read(table)
    assert contents(read(table, sensor_name_column="what")) == clean
    with pytest.raises(DataError, match="logged at different times"):
        read(STACKED.assign(t=STACKED.t + STACKED.tag.map({"current": 0, "hum": 0.3, "temp": 0.6})))


def test_a_file_for_each_sensor_is_not_taken_for_a_file_for_each_machine(tmp_path):
    for (name, fan, tag), rows in STACKED.groupby(["hall", "fan", "tag"]):
        rows = rows[["t", "value", "health"]]
        if fan == 0:
            saved(rows, tmp_path / "sensors" / name / f"{tag}.csv")
        if tag == "temp":
            saved(rows, tmp_path / "machines" / name / f"{fan}.csv")
    with pytest.raises(DataError, match="each seems to hold one sensor"):
        load(tmp_path / "sensors", **BY_PLACE)
    assert load(tmp_path / "machines", **BY_PLACE).sensors == ("value",)


def test_labelled_domains_are_pooled_for_each_unlabelled_one(read):
    labelled = [hall(name, 1, 30) for name in "abcde"]
    bare = [hall(name, 1, 30).assign(health=None) for name in "yz"]
    assert read(pd.concat(labelled + bare)).all_scenarios() == ((tuple("abcde"), "y"), (tuple("abcde"), "z"))
    assert read(pd.concat(labelled)).all_scenarios()[1] == (tuple("acde"), "b")
    assert len(read(pd.concat(labelled[:3])).all_scenarios()) == 6


def test_a_digest_follows_its_domain_alone(read):
    before = read(FANS).domains["new"].digest
    other = hall("attic", 2, 50).replace({"clean": "airy"})
    assert read(pd.concat([other, FANS])).domains["new"].digest == before
    for edit in ({"t": FANS.t + 1}, {"fan": FANS.fan + 1}, {"health": FANS.health.replace({"clean": "clear"})}):
        assert read(FANS.assign(**edit)).domains["new"].digest != before


def windows_file(path, values, **arrays):
    np.savez(path, X=values, y=np.arange(len(values)) % 2, domain=np.repeat(["a", "b"], len(values) // 2), **arrays)
    return path


@pytest.mark.parametrize(
    ("sensors", "steps", "smooth"), [(3, 128, False), (1, 50, False), (9, 100, False), (9, 24, True), (40, 20, True)]
)
@pytest.mark.parametrize("last", [False, True])
def test_the_sensors_may_come_before_or_after_the_steps(tmp_path, sensors, steps, smooth, last):
    values = np.random.default_rng(0).normal(size=(20, sensors, steps))
    values = values.cumsum(2) if smooth else values
    data = load(windows_file(tmp_path / "x.npz", values.transpose(0, 2, 1) if last else values))
    assert (len(data.sensors), data.length) == (sensors, steps)


def test_axes_that_nothing_settles_are_refused_with_the_option(tmp_path):
    values = np.random.default_rng(0).normal(size=(20, 30, 10))
    with pytest.raises(DataError, match="--channels first or --channels last"):
        load(windows_file(tmp_path / "x.npz", values))
    assert load(tmp_path / "x.npz", channels="first").length == 10
    assert load(windows_file(tmp_path / "x.npz", values, sensors=list("abcdefghij"))).length == 30


def test_a_ragged_list_is_called_that(tmp_path):
    ragged = [np.zeros((2, 5)), np.zeros((2, 6))]
    with pytest.raises(DataError, match="X_source is ragged"):
        from_arrays(ragged, np.arange(2), ragged, None, "auto")
    for name in ("train_0", "test_0"):
        torch.save({"samples": list(map(torch.from_numpy, ragged))}, tmp_path / f"{name}.pt")
    with pytest.raises(DataError, match="ragged"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("folder", "name", "options", "shape"),
    [
        ("wisdm", "adatime-wisdm-19-subjects.zip", {}, (19, 3, 128)),
        ("cwru", "cwru-windows.npz", {}, (4, 2, 1024)),
        ("opportunity", "arm-excerpt.npz", {}, (3, 6, 128)),
        ("battery", "xjtu-tju-cells.zip", {"label_column": "capacity", "window": 16}, (4, 16, 16)),
    ],
)
def test_real_files_load_as_they_are(real_data, folder, name, options, shape):
    data = load(real_data(folder) / name, **options)
    assert (len(data.domains), len(data.sensors), data.length) == shape
    assert all(len(domain.fit) > len(domain.whole) / 2 for domain in data.domains.values())
