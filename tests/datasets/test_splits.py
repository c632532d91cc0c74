"""The split of users' data, at every length and count of recordings."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seabench.datasets.splits import hold_out_by_label
from seabench.datasets.windows import cut, from_array

seeds = st.integers(0, 999)
LABELS = {
    "wear": lambda group, size, random: np.arange(size) > size * random.uniform(0.3, 0.7),
    "one class a recording": lambda group, size, random: np.full(size, group % 3),
    "cycles": lambda group, size, random: np.arange(size) // 25 % 4,
    "one rare fault": lambda group, size, random: (group == 0) & (np.arange(size) > 0.8 * size),
    "sparse": lambda group, size, random: np.where(random.random(size) < 0.1, np.arange(size) > size / 2, np.nan),
}


def recorded(sizes, length, stride, kind, seed=0):
    random = np.random.default_rng(seed)
    labels = np.concatenate([LABELS[kind](group, size, random) for group, size in enumerate(sizes)])
    return cut(random.normal(size=(sum(sizes), 1)).astype(np.float32), sizes, length, stride, labels)


def classes(windows):
    return set(windows.labelled().labels)


@given(
    st.lists(st.integers(1, 300), min_size=1, max_size=25),
    st.integers(1, 40),
    st.integers(1, 20),
    st.sampled_from(list(LABELS)),
    st.booleans(),
)
def test_the_sides_share_no_step_and_most_of_every_class_trains(sizes, length, stride, kind, classification):
    windows = recorded(sizes, length, stride, kind)
    rest, held = hold_out_by_label(windows, classification)
    assert not (rest.covered() & held.covered()).any()
    assert 2 * len(rest.labelled()) >= len(windows.labelled())
    for label in classes(windows) if classification else ():
        assert 2 * (rest.labels == label).sum() > (windows.labels == label).sum()


@given(
    st.lists(st.integers(400, 900), min_size=1, max_size=12), st.integers(2, 12), st.sampled_from(list(LABELS)), seeds
)
def test_every_class_is_held_out_where_it_has_room(sizes, length, kind, seed):
    windows = recorded(sizes, length, 1, kind, seed)
    assert classes(hold_out_by_label(windows, True)[1]) == classes(windows)


@given(st.integers(3, 40), st.integers(40, 200), st.booleans())
def test_whole_groups_are_held_out_from_three_on(count, size, classification):
    windows = recorded([size] * count, 8, 1, "wear")
    rest, held = hold_out_by_label(windows, classification)
    assert not set(rest.groups) & set(held.groups)
    assert len(rest) + len(held) == len(windows)
    assert 0.1 <= len(held) / len(windows) <= 0.34


@pytest.mark.parametrize("size", [1000, 20_000])
def test_one_life_is_held_out_from_its_start_to_its_end(size):
    life = np.arange(size, dtype=np.float32)
    rest, held = hold_out_by_label(cut(life[:, None], [size], 10, 1, life), classification=False)
    assert set(held.labels * 4 // size) == {0, 1, 2, 3}
    assert len(rest) > 0.6 * size
    assert len(held) > 0.1 * size


@given(seeds, st.sampled_from([2, 8, 16]), st.integers(1, 6))
def test_ready_cut_windows_share_no_step_either(seed, stride, recordings):
    source = recorded([600] * recordings, 16, stride, "one class a recording", seed)
    rest, held = hold_out_by_label(from_array(source.values(), source.labels), True, ready_cut=True)
    assert not (source[rest.groups].covered() & source[held.groups].covered()).any()
    assert classes(held) == classes(source)
    assert 2 * len(rest) > len(source)
