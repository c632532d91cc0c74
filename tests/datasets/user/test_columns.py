"""Which columns are sensors, and which labels are labels."""

import numpy as np
import pytest
from exports import OLD_TO_NEW, SENSORS, contents, halls, reader, said, with_cells

from seabench.datasets.errors import DataError

FANS = halls(4, 60)
NEW, CLOGGED, RANDOM = FANS.hall == "new", FANS.health == "clogged", np.random.default_rng(0)
WEAR = FANS.assign(health=(100 - FANS.t * (1 + FANS.fan / 7) + RANDOM.normal(size=len(FANS))).round(3))
JITTERY = FANS.assign(t=(FANS.t + RANDOM.uniform(0, 0.3, len(FANS))).round(3))


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


IMPOSTORS = {
    "row numbers": (FANS.assign(x=FANS.index), "a counter"),
    "row numbers of a shuffled file": (FANS.sample(frac=1, random_state=0).assign(x=range(len(FANS))), "a counter"),
    "row numbers with some gone": (FANS.assign(x=np.cumsum(RANDOM.choice([1, 1, 1, 2], len(FANS)))), "a counter"),
    "a counter that wraps": (FANS.assign(x=FANS.index % 32), "a counter"),
    "a countdown": (FANS.assign(x=900 - 2.5 * FANS.t), "a counter"),
    "the time again": (JITTERY.assign(x=1.7e9 + 60 * JITTERY.t), "a counter"),
    "an hour meter": (FANS.assign(x=(1000 + 50 * FANS.fan + FANS.t / 24).round(1)), "a counter"),
    "the time of arrival": (FANS.assign(x=1.7e9 + 60 * FANS.t + RANDOM.integers(3, size=len(FANS))), "a counter"),
    "a code": (FANS.assign(x=np.where(CLOGGED, 17, 3)), "a copy of the label"),
    "a flag that the target lacks": (FANS.assign(x=CLOGGED.where(~NEW)), "a copy of the label"),
    "a flag for two classes": (
        with_cells(FANS, CLOGGED & (FANS.t > 50), "health", "jammed").assign(x=CLOGGED),
        "a copy of the label",
    ),
    "other units": (WEAR.assign(x=32 + 1.8 * WEAR.health), "a copy of the label"),
    "a rounded logarithm": (WEAR.assign(x=np.log(WEAR.health).round(2)), "a copy of the label"),
}
REAL = {
    "a slow rise": FANS.assign(x=(FANS.index / 10 + RANDOM.normal(0, 0.01, len(FANS))).round(3)),
    "a rise without noise": FANS.assign(x=np.exp(FANS.t / 500)),
    "a rise at each machine's pace": FANS.assign(x=FANS.t * (0.1 + FANS.fan / 50)),
    "a meter": FANS.assign(x=RANDOM.integers(3, 9, len(FANS)).cumsum()),
    "a triangle": FANS.assign(x=np.abs(FANS.t - 30)),
    "a perfect predictor": FANS.assign(x=(CLOGGED + RANDOM.normal(0, 0.01, len(FANS))).round(3)),
    "a switch that mostly agrees": FANS.assign(x=CLOGGED ^ (RANDOM.random(len(FANS)) < 0.03)),
    "a precise gauge": WEAR.assign(x=WEAR.health + RANDOM.normal(0, 0.3, len(FANS))),
}


@pytest.mark.parametrize("kind", IMPOSTORS)
def test_counters_and_copies_of_the_label_are_named_and_left_out(read, kind):
    table, reason = IMPOSTORS[kind]
    data = read(table)
    assert list(data.sensors) == SENSORS
    assert f"Columns left out: x ({reason})" in data.notes
    assert read(table, sensor_columns=["x", "hum"]).sensors == ("x", "hum")


@pytest.mark.parametrize("kind", REAL)
def test_real_sensors_that_resemble_them_stay(read, kind):
    assert "x" in read(REAL[kind]).sensors


@pytest.mark.parametrize("words", [("False", "True"), ("FALSE", "TRUE"), ("no", "Yes"), ("OFF", "ON"), ("0", "true")])
def test_a_switch_is_a_sensor(read, words):
    on = (FANS.hum > 40).astype(int)
    assert contents(read(FANS.assign(x=np.array(words)[on]))) == contents(read(FANS.assign(x=on)))


@pytest.mark.parametrize(
    "mark", ["{}*", "<{}", "'{}", '="{}"', "{} m3/h", "{} kPa (gauge)", "T={}", "EUR {}", "({})", "{}-"]
)
def test_numbers_with_stray_marks_are_refused_and_never_dropped(read, mark):
    for rows in (slice(None), FANS.index == 7):
        with pytest.raises(DataError, match="column 'hum' is not a number"):
            read(with_cells(FANS, rows, "hum", FANS.hum[rows].map(mark.format)))


def test_names_dates_and_versions_are_text(read):
    table = FANS.assign(serial="SN" + FANS.fan.astype(str), built="2021-03-04", firmware="v1.2", remark="see page 2")
    assert list(read(table).sensors) == SENSORS


@pytest.mark.parametrize("mark", ["NA", "NaN", "NULL", "#N/A", "n/a", "-1", "None", "?", "-", "unknown", "TBD", "9999"])
@pytest.mark.parametrize("table", [FANS, FANS.assign(health=1 * CLOGGED), WEAR], ids=["names", "codes", "values"])
def test_marks_for_unknown_are_unknown_beside_real_labels(read, table, mark):
    hidden = NEW & (FANS.fan > 0)
    assert contents(read(with_cells(table, hidden, "health", mark))) == contents(
        read(with_cells(table, hidden, "health", ""))
    )


def test_a_doubtful_label_is_a_class_if_the_source_has_it(read):
    assert read(FANS.assign(health=np.where(CLOGGED, 1, -1))).classes == ("1", "-1")
    three = FANS.assign(health=np.where(~NEW & (FANS.t > 50), -1, CLOGGED))
    assert read(three, sources=["old"]).classes == ("0", "1", "-1")
    assert read(three, sources=["new"]).classes == ("0", "1")
    healthy = read(FANS.assign(health=np.where(CLOGGED & ~NEW, "clogged", "none")))
    assert len(healthy.domains["new"].test.labelled()) == len(healthy.domains["new"].whole)
    assert np.nanmin(read(WEAR.assign(health=WEAR.health.round() - 60)).domains["new"].whole.labels) < -1


def test_labels_between_the_strides_are_scored_and_steer_nothing(read):
    sparse = read(with_cells(FANS, NEW & ~FANS.t.isin([3, 20, 41]), "health", ""), stride=5)
    bare = read(with_cells(FANS, NEW, "health", ""), stride=5)
    target, twin = (data.for_scenario(OLD_TO_NEW).domains["new"] for data in (sparse, bare))
    assert len(target.test.labelled()) == 8
    assert "Labels of new that end no window, as fewer than 9 rows come before them: 4 of 12" in said(sparse)
    np.testing.assert_array_equal(target.fit.values(), twin.fit.values())


def test_true_and_false_are_one_and_zero_where_a_file_has_both(read):
    assert contents(read(with_cells(FANS.assign(health=1 * CLOGGED), NEW, "health", CLOGGED))) == contents(
        read(FANS.assign(health=1 * CLOGGED))
    )


def test_the_targets_labels_make_no_sensor_a_copy_of_the_label(read):
    table = FANS.assign(x=np.where(NEW, CLOGGED, FANS.hum > 40))
    assert "x" in read(table, sources=["old"]).sensors
    assert "x" in read(with_cells(table, NEW & (FANS.fan > 0), "health", "")).sensors
