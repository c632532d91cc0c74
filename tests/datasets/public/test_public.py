"""The public data sets: their protocols, and finding, fetching and checking their files."""

import functools
import hashlib
import http.server
import io
import os
import subprocess
import sys
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest
from support import ROOT, command, results

from seabench.datasets.errors import DataError
from seabench.datasets.public import cmapss, dsads, opportunity


@pytest.fixture(scope="module")
def engines(real_data):
    return cmapss.load(real_data("cmapss"), cmapss.Settings())


@pytest.fixture(scope="module")
def nasa(real_data):
    with zipfile.ZipFile(real_data("cmapss") / "CMAPSSData.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files, folder=""):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(folder + name, data)
    return content.getvalue()


def test_cmapss_counts(engines):
    domains = engines.domains.values()
    assert [len(domain.train) for domain in domains] == [14_731, 38_419, 18_820, 46_558]
    assert [len(set(domain.train.groups)) for domain in domains] == [100, 260, 100, 249]
    assert [len(domain.test) for domain in domains] == [100, 259, 100, 248]
    assert [len(domain.scaler.conditions) for domain in domains] == [1, 6, 1, 6]
    starts = [domain.test.values()[:, :, :2] for domain in domains]
    assert [(pair[..., 0] == pair[..., 1]).all(1).sum() for pair in starts] == [12, 38, 6, 26]
    assert not any(set(domain.fit.groups) & set(domain.validation.groups) for domain in domains)


def test_cmapss_values_equal_a_plain_pandas_reading(engines, nasa):
    train, test = (
        pd.read_csv(io.BytesIO(nasa[f"{kind}_FD004.txt"]), sep=r"\s+", header=None) for kind in ("train", "test")
    )
    columns = [4 + sensor for sensor in (2, 3, 4, 7, 8, 9, 11, 12, 13, 14, 15, 17, 20, 21)]
    by_condition = train.groupby(train[2].round())[columns]

    def scaled(rows):
        low, high = (ends.loc[rows[2].round()].to_numpy() for ends in (by_condition.min(), by_condition.max()))
        return (2 * (rows[columns].to_numpy() - low) / (high - low) - 1).T

    domain = engines.domains["4"]
    np.testing.assert_allclose(domain.train[:1].values()[0], scaled(train[:60]), atol=1e-5)
    np.testing.assert_allclose(domain.test[-1:].values()[0], scaled(test[-60:]), atol=1e-5)
    life = train.groupby(0)[1].transform("max") - train[1]
    assert domain.train.labels.tolist() == life[train[1] >= 60].clip(upper=125).tolist()
    assert domain.test.labels.tolist() == [min(125, int(value)) for value in nasa["RUL_FD004.txt"].split()]


def test_cmapss_loose_or_nested_files_give_the_same_data_and_settings_do_not(engines, nasa, tmp_path):
    for name, data in nasa.items():
        (tmp_path / name).write_bytes(data.replace(b"\n", b"\r\n"))
    assert cmapss.load(tmp_path, cmapss.Settings()).fingerprint == engines.fingerprint
    for other in ({"normalise": "zscore"}, {"window": 30}, {"stride": 2}):
        assert cmapss.load(tmp_path, cmapss.Settings(**other)).fingerprint != engines.fingerprint

    (nested := tmp_path / "nested").mkdir()
    (nested / "6. Turbofan.zip").write_bytes(zipped({"set/CMAPSSData.zip": zipped(nasa)}))
    assert cmapss.load(nested, cmapss.Settings()).fingerprint == engines.fingerprint

    (tmp_path / "train_FD002.txt").write_bytes(nasa["train_FD002.txt"].rsplit(b"\n", 2)[0])
    with pytest.raises(DataError, match=r"train_FD002\.txt is truncated or corrupt"):  # though it was cached whole
        cmapss.load(tmp_path, cmapss.Settings())


def test_cmapss_padding_adds_early_training_windows_and_leaves_the_others(engines, real_data):
    plain, domain = engines.domains["2"], cmapss.load(real_data("cmapss"), cmapss.Settings(padding=40)).domains["2"]
    assert len(domain.train) == len(plain.train) + 40 * 260
    np.testing.assert_array_equal(domain.test.values(), plain.test.values())
    np.testing.assert_array_equal(domain.train[40:60].values(), plain.train[:20].values())

    first_cycles = plain.train[:1].values()[0, :, :20]
    np.testing.assert_array_equal(domain.train[:1].values()[0], np.pad(first_cycles, ((0, 0), (40, 0)), "edge"))
    life = 149  # of FD002's first engine
    assert domain.train.labels[:41].tolist() == [min(125, life - cycle) for cycle in range(20, 61)]
    with pytest.raises(ValueError, match="less than the window, 30"):
        cmapss.Settings(window=30, padding=30)


def test_dsads(real_data):
    data = dsads.load(real_data("dsads"), dsads.Settings(normalise="none"))
    domain = data.domains["3"]
    assert [len(part) for part in (domain.train, domain.fit, domain.validation, domain.test)] == [
        19 * n for n in (48, 38, 10, 12)
    ]
    with zipfile.ZipFile(next(real_data("dsads").glob("*.zip"))) as archive:
        segment = np.loadtxt(archive.open("data/a02/p3/s49.txt"), delimiter=",")
    np.testing.assert_allclose(domain.test.values()[12], segment.T, rtol=1e-6)
    assert data.classes[int(domain.test.labels[12])] == "a02"

    windows = dsads.load(real_data("dsads"), dsads.Settings(normalise="window")).domains["3"].test.values()
    np.testing.assert_allclose(windows[12], ((segment - segment.mean(0)) / segment.std(0)).T, atol=1e-3)


def test_opportunity_reads_the_real_fragment(real_data):
    content = (real_data("opportunity") / "S1-Drill.first-901-rows.dat").read_bytes()
    signal, labels = opportunity.read_recording(content, "fragment")
    rows = [line.split() for line in content.decode().splitlines()]
    assert signal.shape == (901, 110)
    assert np.isnan(labels).all()
    assert signal[0, :3].tolist() == [40, 1031, 49]
    for channel, column in ((32, 33), (33, 37), (42, 50), (78, 102), (109, 133)):
        expected = pd.Series([float(row[column]) for row in rows]).interpolate(limit_direction="both")
        np.testing.assert_allclose(signal[:, channel], expected, rtol=1e-6)


@functools.cache
def recordings():
    """Files of Opportunity's layout, with invented values."""
    random, files = np.random.default_rng(0), {}
    for subject in range(1, 5):
        for index, name in enumerate(opportunity.RECORDINGS):
            rows = random.integers(-999, 999, (384, 250)).astype(float)
            rows[:, 1], rows[:, 2], rows[10:20, 2], rows[:, 34:37] = index, np.arange(384), np.nan, np.nan
            rows[:, 243] = np.repeat([1, 1, 0, 2, 4, 5], 64)
            files[f"S{subject}-{name}.dat"] = "".join(" ".join(f"{v:g}" for v in row) + "\n" for row in rows).replace(
                "nan", "NaN"
            )
    return files


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The generated archive on a loopback server, as the place to download Opportunity from."""
    archive = zipped(recordings(), "OpportunityUCIDataset/dataset/")
    (tmp_path / "www").mkdir()
    (tmp_path / "www" / "data.zip").write_bytes(archive)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "www")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/data.zip"
        monkeypatch.setenv("SEABENCH_OPPORTUNITY_URL", f"{url}#sha256={hashlib.sha256(archive).hexdigest()}")
        yield url
        server.shutdown()


def test_opportunity_protocol(tmp_path):
    (tmp_path / "copy.zip").write_bytes(zipped(recordings()))
    data = opportunity.load(tmp_path, opportunity.Settings(normalise="none"))
    domain = data.domains["2"]
    assert [sorted(set(part.values()[:, 0].ravel())) for part in (domain.train, domain.validation, domain.test)] == [
        [0, 1, 2, 3],
        [4],
        [5],
    ]
    assert [data.classes[int(label)] for label in domain.test.labels] == ["stand", "walk", "sit", "lie"]
    assert domain.test.values()[:, 1].tolist() == [list(range(start, start + 128)) for start in (0, 128, 192, 256)]
    assert "not the published recordings" in data.caveat


def test_the_papers_command_downloads_and_trains(served, tmp_path):
    options = [
        "--steps",
        "2",
        "--seeds",
        "1",
        "--set",
        "batch_size=4",
        "--no-mlflow",
        "--workers",
        "1",
        "--out",
        tmp_path / "out",
    ]
    done = subprocess.run(
        [sys.executable, "benchmark/run.py", "--algos", "SEA++", "DANN", "--dataset", "opportunity", *options],
        cwd=ROOT,
        env=os.environ | {"SEABENCH_DATA": str(tmp_path / "data")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert results(tmp_path / "out").status.tolist() == ["ok"] * 24
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["opportunity.zip"]


@pytest.mark.parametrize(("suffix", "cause"), [("", "wrong checksum"), (".gone", "download failed")])
def test_a_bad_download_leaves_nothing_and_says_where_to_get_the_data(
    served, suffix, cause, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("SEABENCH_OPPORTUNITY_URL", served + suffix)
    assert command("run", "--dataset", "opportunity", "--data-dir", tmp_path / "data", "--out", tmp_path / "out") == 2
    message = capsys.readouterr().err
    assert cause in message
    assert "archive.ics.uci.edu" in message
    assert not list((tmp_path / "data").iterdir())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda files: zipped(files)[:-5000], "opportunity.zip is truncated or corrupt"),
        (lambda files: zipped(files).replace(b"NaN", b"NaX", 1), "S1-Drill.dat is truncated or corrupt"),
        (lambda files: zipped(files | {"S2-ADL3.dat": files["S2-ADL3.dat"][:-99]}), "S2-ADL3.dat is truncated"),
        (lambda files: zipped(files | {"S2-ADL3.dat": ""}), "S2-ADL3.dat is truncated"),
        (
            lambda files: zipped({name: text for name, text in files.items() if name != "S4-ADL5.dat"}),
            "S4-ADL5.dat is missing",
        ),
    ],
)
def test_damaged_files_are_named(damage, message, tmp_path):
    (tmp_path / "opportunity.zip").write_bytes(damage(recordings()))
    with pytest.raises(DataError, match=message):
        opportunity.load(tmp_path, opportunity.Settings())
