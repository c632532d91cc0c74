"""AdaTime's five sets. HHAR, Sleep-EDF and MFD are read from generated files only."""

import shutil

import numpy as np
import pytest
import torch

from seabench.datasets.errors import DataError
from seabench.datasets.public.adatime import HHAR, MFD, SETS, SLEEP_EDF, UCIHAR, WISDM, Settings
from seabench.datasets.public.catalogue import DATASETS

RAW = Settings(normalise="none")
WINDOWS = 12
LAYOUTS = {"channels first": lambda values: values, "channels last": lambda values: values.transpose(0, 2, 1)}
each_set = pytest.mark.parametrize("chosen", SETS, ids=lambda chosen: chosen.name)


def generated(chosen, split, number):
    random = np.random.default_rng([SETS.index(chosen), split == "test", number])
    return random.normal(3 * (split == "test"), 1 + number, (WINDOWS, chosen.sensors, chosen.length)).astype("float32")


def write(folder, chosen, numbers=(0, 1), stored=LAYOUTS["channels first"]):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        for split in ("train", "test"):
            content = {"samples": stored(generated(chosen, split, number)), "labels": torch.arange(WINDOWS) % 3}
            torch.save(content, folder / f"{split}_{number}.pt")
    return folder


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("packed", [False, True], ids=["folders", "archives"])
def test_each_set_finds_its_files_among_all_five_in_either_axis_order(layout, packed, tmp_path):
    for chosen in SETS:
        folder = write(tmp_path / "data" / chosen.folder, chosen, stored=LAYOUTS[layout])
        if packed:
            shutil.make_archive(folder, "zip", folder)
            shutil.rmtree(folder)
    for chosen in SETS:
        data = DATASETS[chosen.name].load(tmp_path / "data", RAW)
        assert (data.name, list(data.domains)) == (chosen.name, ["0", "1"])
        np.testing.assert_array_equal(data.domains["1"].train.values(), generated(chosen, "train", 1))
        np.testing.assert_array_equal(data.domains["0"].test.values(), generated(chosen, "test", 0))
        assert "of AdaTime's ten pairs" in data.notes[0]


@pytest.mark.parametrize("chosen", [SLEEP_EDF, MFD], ids=lambda chosen: chosen.name)
def test_one_channel_may_be_stored_without_its_axis(chosen, tmp_path):
    data = chosen.load(write(tmp_path / "data", chosen, stored=lambda values: values[:, 0]), RAW)
    np.testing.assert_array_equal(data.domains["1"].test.values(), generated(chosen, "test", 1))


@each_set
def test_no_set_takes_the_files_of_another(chosen, tmp_path):
    numbers = {WISDM.name: (7, 18), HHAR.name: range(9)}.get(chosen.name, (0, 1))
    for folder in (write(tmp_path / name, chosen, numbers) for name in (chosen.folder, "unnamed")):
        assert len(chosen.load(folder, RAW).domains) == len(numbers)
        for other in SETS:
            if other is not chosen:
                with pytest.raises(DataError, match=other.name):
                    other.load(folder, RAW)


def test_files_that_could_be_wisdm_or_hhar_need_a_named_folder(tmp_path):
    for chosen in (WISDM, HHAR):
        with pytest.raises(DataError, match=f"a folder named {chosen.folder}"):
            chosen.load(write(tmp_path / "data", chosen), RAW)


def test_a_missing_file_and_foreign_labels_are_named(tmp_path):
    folder = write(tmp_path / "FD", MFD)
    (folder / "test_1.pt").unlink()
    with pytest.raises(DataError, match=r"test_1\.pt is missing"):
        MFD.load(folder, RAW)
    torch.save({"samples": generated(MFD, "test", 1), "labels": torch.arange(WINDOWS)}, folder / "test_1.pt")
    with pytest.raises(DataError, match=r"test_1\.pt .* a label from 0 to 2"):
        MFD.load(folder, RAW)


def test_the_test_file_is_scaled_by_the_training_file_unless_adatimes_way_is_chosen(tmp_path):
    folder = write(tmp_path / "HAR", UCIHAR)
    train, test = generated(UCIHAR, "train", 1), generated(UCIHAR, "test", 1)
    for normalise, reference in (("zscore", train), ("zscore-per-file", test)):
        domain = UCIHAR.load(folder, Settings(normalise=normalise)).domains["1"]
        expected = (test - reference.mean((0, 2), keepdims=True)) / reference.std((0, 2), keepdims=True)
        np.testing.assert_allclose(domain.test.values(), expected, atol=1e-4)


@pytest.mark.parametrize(("chosen", "domains"), [(UCIHAR, 17), (WISDM, 19)], ids=["ucihar", "wisdm"])
def test_the_real_sets_have_ten_pairs_and_validation_parts_that_share_no_step(chosen, domains, real_data):
    data = chosen.load(real_data(chosen.name), Settings())
    assert (len(data.domains), len(data.all_scenarios()), data.notes) == (domains, 10, ())
    for domain in data.domains.values():
        assert domain.train.values().shape[1:] == (chosen.sensors, 128)
        fit, validation = (
            {window[:, start : start + 8].tobytes() for window in part.values() for start in range(0, 128, 8)}
            for part in (domain.fit, domain.validation)
        )
        assert validation
        assert not fit & validation
