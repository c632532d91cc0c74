import numpy as np
import pytest
import torch

from seabench.datasets.arrays import read_pt
from seabench.datasets.errors import DataError

SAMPLES = np.random.default_rng(0).normal(size=(4, 3, 8))
either_format = pytest.mark.parametrize("zipped", [True, False])


def saved(folder, zipped, **contents):
    torch.save(contents, folder / "train.pt", _use_new_zipfile_serialization=zipped)
    return folder / "train.pt"


@either_format
def test_arrays_are_read_from_both_of_pytorchs_formats(zipped, tmp_path):
    samples, labels = read_pt(saved(tmp_path, zipped, samples=SAMPLES, labels=np.arange(4)), "train.pt")
    np.testing.assert_array_equal(samples, SAMPLES)
    assert labels.tolist() == [0, 1, 2, 3]


@either_format
@pytest.mark.parametrize("labels", [print, np.array([1, "a"], object)])
def test_other_objects_are_never_loaded(zipped, labels, tmp_path):
    with pytest.raises(DataError, match="never loaded"):
        read_pt(saved(tmp_path, zipped, samples=SAMPLES, labels=labels), "train.pt")
