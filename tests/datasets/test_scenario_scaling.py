"""The choice of scaling, judged by a plain classifier on the windows that it gives."""

import numpy as np
import pandas as pd
import pytest
from exports import OLD_TO_NEW, SENSORS, hall, halls, load, reader, said, with_cells
from sklearn.linear_model import LogisticRegression

from seabench.datasets.domain import Scenario
from seabench.datasets.errors import DataError
from seabench.datasets.outliers import blank_sentinels
from seabench.datasets.windows import pool

FANS = halls(offset=9)
NEW, RANDOM = FANS.hall == "new", np.random.default_rng(0)


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


def accuracy(dataset, scaling=None, scenario=OLD_TO_NEW):
    domains = dataset.for_scenario(scenario, scaling).domains
    source, target = pool([domains[name].fit for name in scenario.sources]), domains[scenario.target].test
    model = LogisticRegression().fit(source.values()[:, :, -3:].mean(2), source.labels)
    return 100 * model.score(target.values()[:, :, -3:].mean(2), target.labels)


def scaled(dataset, name="new"):
    return dataset.for_scenario(OLD_TO_NEW).domains[name].train.signal


@pytest.mark.parametrize(
    ("new", "choice", "fails"),
    [
        ({"offset": 9}, "separate, as", "shared"),
        ({"gain": 1.8, "offset": 32}, "separate, as", "shared"),
        ({"dusty": False}, "shared with old, as another mix of labels", "separate"),
        ({"dusty": False, "offset": 9}, "separate, allowing for its mix", "separate"),
        ({"dusty": False, "offset": [0, 0, 4]}, "separate, allowing for its mix", "separate"),
        ({"dusty": False, "offset": [0, 15, 0]}, "separate, allowing for its mix", "separate"),
    ],
)
def test_the_default_is_right_where_one_fixed_choice_is_wrong(read, new, choice, fails):
    data = read(halls(**new))
    assert accuracy(data) > 95
    assert accuracy(data, fails) < 70
    assert f"Scaling for old:new: {choice}" in said(data)


def test_the_targets_labels_change_no_scaling(read):
    table = halls(dusty=False, offset=3)
    choices = [
        read(with_cells(table, NEW, "health", labels)).scalers_for(OLD_TO_NEW)
        for labels in ("clean", "", RANDOM.choice(["clean", "clogged"], NEW.sum()))
    ]
    assert choices[0] == choices[1] == choices[2]


def test_zscore_keeps_its_meaning(read):
    signal = scaled(read(halls(dusty=False), normalise="zscore"))
    np.testing.assert_allclose([signal.mean(0), signal.std(0)], [[0] * 3, [1] * 3], atol=1e-5)


def test_sources_are_matched_at_equal_labels(read):
    table = pd.concat([hall("a"), hall("b", dusty=False, offset=6), hall("c", dusty=False), hall("new", offset=-4)])
    data, scenario = read(table), Scenario(("a", "b", "c"), "new")
    assert [scaler.basis for scaler in data.scalers_for(scenario).values()][2:] == [
        "matched to a at equal labels",
        "shared with a",
    ]
    assert accuracy(data, scenario=scenario) > 95


def test_operating_conditions_are_scaled_apart_even_if_one_machine_has_one(read):
    table = halls(dusty=False).assign(speed=lambda table: np.where(table.t // 7 % 2, "high", "low"))
    table.loc[table.speed == "high", SENSORS] += 20
    for fan in range(8):
        data = read(
            with_cells(table, NEW & (table.fan == fan) & (table.t < 3), "speed", "test"), condition_column="speed"
        )
        assert accuracy(data) > 95


@pytest.mark.parametrize("domain", ["old", "new"])
@pytest.mark.parametrize(
    ("every", "values", "note"),
    [
        (10_000, 4321, "Spikes interpolated in {}: 1 (temp 1)"),
        (64, RANDOM.uniform(200, 9000, 10) * RANDOM.choice([-1, 1], 10), "Spikes interpolated in {}: 10 (temp 10)"),
        (200, 0, "Spikes interpolated in {}: 4 (temp 4)"),
        (5, -1000, "Taken for missing readings in {} (temp = -1000): 128"),
        (12, 888.8, "Taken for missing readings in {} (temp = 888.8): 54"),
        (5, -999, "9999): 128"),
        (64, 3.4e38, "9999): 10"),
    ],
)
def test_spikes_and_sentinels_are_counted_and_move_nothing_else(read, domain, every, values, note):
    rows = FANS.index[FANS.hall == domain][3::every]
    data = read(with_cells(FANS, rows, "temp", values))
    assert note.format(domain) in said(data)
    differences = np.abs(scaled(data, domain) - scaled(read(FANS), domain))
    assert np.median(differences) < 0.05
    assert differences.max() < 2


@pytest.mark.parametrize(
    "rows", [FANS.t % 5 == 0, (FANS.fan == 1) & (FANS.t > 30)], ids=["now and then", "until the end"]
)
def test_the_targets_dropouts_to_zero_are_missing_readings(read, rows):
    data = read(with_cells(FANS, NEW & rows, "temp", 0))
    assert "Taken for missing readings in new (temp = 0)" in said(data)
    assert accuracy(data) > 95


@pytest.mark.parametrize(
    ("in_source", "in_target", "gain", "offset"),
    [(0, 0, 1, 0), (0, 0, 1.8, -500), (150, 150, 1, 0), (RANDOM.uniform(0.01, 0.05, 160), 0, 1, 0)],
    ids=["off", "off, in other units", "at full scale", "off, behind a dead band"],
)
def test_a_state_that_the_source_has_too_is_no_missing_reading(read, in_source, in_target, gain, offset):
    table = with_cells(halls(), FANS.t < 20, "health", "stopped")
    table.loc[~NEW & (table.t < 20), "temp"], table.loc[NEW & (table.t < 20), "temp"] = in_source, in_target
    table.loc[NEW, "temp"] = gain * table.temp + offset
    data = read(table)
    assert "missing readings" not in said(data)
    assert accuracy(data) > 90


@pytest.mark.parametrize("size", [15, 500])
def test_the_impulses_of_a_fault_are_no_spikes(tmp_path, size):
    labels = np.tile(np.arange(100) % 4 == 0, 2)
    labels[120:] = False
    values = RANDOM.normal(size=(200, 1, 128))
    values[labels, 0, 40] += size * RANDOM.uniform(0.8, 1.2, labels.sum())
    np.savez(tmp_path / "x.npz", X=values, y=labels, domain=np.repeat(["old", "new"], 100))
    data = load(tmp_path / "x.npz")
    peaks = data.for_scenario(OLD_TO_NEW).domains["new"].whole.values().max((1, 2))
    assert peaks[labels[100:]].min() > 2 * peaks[~labels[100:]].max()
    assert "Spikes" not in said(data)


def test_a_lasting_excursion_is_no_spike(read):
    data = read(with_cells(FANS, NEW & (FANS.fan == 0) & (FANS.t > 60), "temp", 300 + RANDOM.normal(size=19).round(2)))
    assert (scaled(data)[61:80, 2] > 50).all()
    assert accuracy(data) > 95


@pytest.mark.parametrize(
    "values", [np.arange(900, 1100.0), np.tile([0, 999.0], 50), np.append(RANDOM.normal(size=500), [997, 999, 1002])]
)
def test_a_reading_of_999_is_no_sentinel(values):
    assert blank_sentinels(values[:, None].copy()) == 0


@pytest.mark.parametrize(
    ("rows", "value", "reason"),
    [
        (NEW, 56.5, "stuck in new"),
        (NEW & (FANS.t > 30), 70, "stuck in new"),
        (NEW, 70 + RANDOM.integers(2, size=NEW.sum()) / 100, "stuck in new"),
        (NEW, "", "empty in new"),
        (NEW, -999, "empty in new"),
        (~NEW, 20, "constant in the source"),
    ],
)
def test_a_sensor_that_cannot_help_is_named_and_left_out_on_both_sides(read, rows, value, reason):
    data = read(with_cells(FANS, rows, "temp", value))
    assert f"Sensors left out for old:new: temp ({reason})" in said(data)
    assert not scaled(data)[:, 2].any()
    assert not scaled(data, "old")[:, 2].any()
    assert accuracy(data) > 90


def test_a_sensor_that_rests_while_all_is_well_is_not_stuck(read):
    table = halls(dusty=False)
    leak = np.where(table.health == "clogged", RANDOM.uniform(1, 2, len(table)), 0)
    data = read(table.assign(leak=leak))
    assert not data.scalers_for(OLD_TO_NEW)["new"].left_out.any()
    assert accuracy(data) > 95


def test_a_target_without_one_live_sensor_is_refused(read):
    with pytest.raises(DataError, match="No sensor can be used for new"):
        read(with_cells(FANS, NEW, SENSORS, 1)).scalers_for(OLD_TO_NEW)


def fleet(name, share_of_life, seed):
    """Six sensors that drift ever faster until failure."""
    random, parts = np.random.default_rng(seed), []
    for fan, life in enumerate(random.integers(90, 130, 12)):
        left = life - np.arange(int(share_of_life * life))
        values = random.normal(np.outer(np.exp(-left / 30), [3, -2, 4, 2, -3, 3]), 0.4)
        parts.append(pd.DataFrame(values).add_prefix("s").assign(hall=name, fan=fan, t=life - left, health=left))
    return pd.concat(parts)


@pytest.mark.parametrize(
    ("gain", "offset", "basis"), [(1, 0, "shared with old"), (1.8, 32, "shared with old but for s2")]
)
def test_a_young_fleet_stays_young_though_one_sensor_logs_in_other_units(read, gain, offset, basis):
    old, young = fleet("old", 1, 0), fleet("new", 0.6, 1)
    data = read(pd.concat([old, young.assign(s2=gain * young.s2 + offset)]))
    assert data.scalers_for(OLD_TO_NEW)["new"].basis == basis
    truth = (young.filter(regex="^s") - old.filter(regex="^s").mean()) / old.filter(regex="^s").std()
    np.testing.assert_allclose(scaled(data).mean(0), truth.mean(), atol=0.15)
