"""Rows become recordings: in order of time, at one rate, with no hole, and of one machine."""

import numpy as np
import pandas as pd
import pytest
from exports import OPTIONS, SENSORS, contents, hall, halls, load, reader, said, saved, with_cells
from hypothesis import given
from hypothesis import strategies as st

from seabench.datasets.errors import DataError
from seabench.datasets.user import clocks
from seabench.datasets.user.timeline import Rows, Timeline

FANS = halls(4, 60)
NEW = FANS.hall == "new"
NIGHT = pd.Timestamp("2026-02-28 23:00") + pd.to_timedelta(5 * FANS.t, "min")
seeds = st.integers(0, 999)


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


def timeline(times, groups=None, **options):
    count = len(times)
    groups = np.zeros(count, int) if groups is None else groups
    places = pd.Series("a", pd.MultiIndex.from_product([["file"], range(count)]))
    signal = np.random.default_rng(0).normal(size=(count, 2))
    return Timeline(Rows(signal, np.zeros(count, int), groups, np.zeros(count, int), places, times), **options)


@given(seeds, st.lists(st.integers(20, 90), min_size=1, max_size=5), st.floats(1e-3, 1e4), st.floats(0, 0.3))
def test_holes_and_nothing_else_end_recordings_in_any_order_of_rows(seed, sizes, step, jitter):
    random = np.random.default_rng(seed)
    gaps = np.concatenate([[random.uniform(12, 1e5), *random.uniform(1 - jitter, 1 + jitter, n - 1)] for n in sizes])
    times = step * gaps.cumsum()
    for order in (np.arange(len(times)), np.arange(len(times))[::-1], random.permutation(len(times))):
        found = timeline(times[order])
        assert times[order][found.order].tolist() == times.tolist()
        assert found.sizes.tolist() == sizes


@given(seeds, st.sampled_from(["events", "dropped rows", "rounded clock", "working days"]))
def test_irregular_logging_is_neither_holes_nor_another_rate(seed, kind):
    random = np.random.default_rng(seed)
    times = {
        "events": random.exponential(size=1200).cumsum(),
        "dropped rows": np.cumsum(random.choice([1, 2, 3], 1200, p=[0.85, 0.1, 0.05])),
        "rounded clock": np.round(np.arange(1200) * random.uniform(2, 4)),
        "working days": np.flatnonzero(np.arange(1680) % 7 < 5),
    }[kind]
    found = timeline(times.astype(float), np.repeat(range(6), 200))
    assert len(found.sizes) <= 6 + 3 * (kind == "events")


@given(st.integers(0, 86_399), st.integers(1, 7000), st.integers(30, 300), st.booleans())
def test_a_clock_runs_on_through_any_number_of_midnights(start, step, count, newest_first):
    elapsed = start + step * np.arange(count, dtype=float)
    elapsed = elapsed[::-1] if newest_first else elapsed
    found = clocks.across_midnight(elapsed % clocks.DAY, np.zeros(count, int))
    np.testing.assert_array_equal(np.diff(found), np.diff(elapsed))


@given(seeds, st.integers(2, 12))
def test_thinning_keeps_every_nth_row_of_a_jittery_clock(seed, factor):
    times = np.arange(240) + np.random.default_rng(seed).uniform(-0.2, 0.2, 240)
    kept = timeline(times, time_step=factor).order
    assert kept[kept < 239].tolist() == list(range(0, 239, factor))


SAME = {
    "a clock": FANS.assign(t=NIGHT.dt.strftime("%H:%M")),
    "a clock, newest first": FANS.assign(t=NIGHT.dt.strftime("%H:%M:%S.%f"))[::-1],
    "a clock, shuffled": FANS.assign(t=NIGHT.dt.strftime("%H:%M:%S")).sample(frac=1, random_state=0),
    "a 12-hour clock": FANS.assign(t=NIGHT.dt.strftime("%I:%M %p")),
    "the date beside the time": FANS.assign(t=NIGHT.dt.strftime("%H:%M"), day=NIGHT.dt.strftime("%d.%m.%Y"))[::-1],
    "the time beside the date": FANS.assign(t=NIGHT.dt.date, clock=NIGHT.dt.time).sample(frac=1, random_state=0),
    "a shift under its first date": FANS.assign(t="2026-02-28", clock=NIGHT.dt.time),
    "a clock without colons": FANS.assign(t=NIGHT.dt.strftime("%H%M%S")),
    "a clock as a whole number": FANS.assign(t=NIGHT.dt.strftime("%H%M").astype(int)),
    "a clock as a decimal": FANS.assign(t=NIGHT.dt.strftime("%H.%M").astype(float)),
    "a clock with points": FANS.assign(t=NIGHT.dt.strftime("%H.%M.%S")),
    "seconds of the day": FANS.assign(t=3600 * NIGHT.dt.hour + 60 * NIGHT.dt.minute),
    "a spreadsheet's share of the day": FANS.assign(t=((NIGHT.dt.hour + NIGHT.dt.minute / 60) / 24).round(6)),
    "the time before the date": FANS.assign(t=(NIGHT + pd.Timedelta(days=5)).dt.strftime("%H:%M %d/%m/%Y")),
    "the weekday before the date": FANS.assign(t=(NIGHT + pd.Timedelta(days=12)).dt.strftime("%a %d/%m/%Y %H:%M")),
    "packed digits": FANS.assign(t=NIGHT.dt.strftime("%Y%m%d%H%M")),
    "durations": FANS.assign(t=pd.to_timedelta(FANS.t, "h")),
    "elapsed hours": FANS.assign(t=FANS.t.map("{}:00:00".format)),
    "months": FANS.assign(t=[f"{2020 + t // 12}-{t % 12 + 1:02}-01" for t in FANS.t]),
    "zones": FANS.assign(t=NIGHT.dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata")),
    "overlapping exports": pd.concat([FANS[FANS.t < 45], FANS[FANS.t >= 15]]),
    "a late row": FANS.iloc[[*range(5), *range(6, 30), 5, *range(30, len(FANS))]],
}


@pytest.mark.parametrize("form", SAME)
def test_every_way_to_keep_time_gives_the_same_windows(read, form):
    assert contents(read(SAME[form])) == contents(read(FANS))


def test_a_date_and_a_time_can_be_named_and_both_say_where_a_window_ends(read):
    table = FANS.assign(day=NIGHT.dt.date, t=NIGHT.dt.time, serviced=NIGHT.dt.date.iloc[0])
    with pytest.raises(DataError, match="--time-column DATE TIME"):
        read(table)
    data = read(table, time_column=("t", "day"))
    assert data.domains["new"].positions.iloc[3].tolist() == ["new", "0", "2026-03-01", "00:00:00"]


def test_a_date_beside_a_clock_without_colons(read):
    table = FANS.assign(day=NIGHT.dt.strftime("%Y%m%d"), t=NIGHT.dt.strftime("%H%M").astype(int))
    assert contents(read(table, time_column=("day", "t"))) == contents(read(FANS))


def test_a_column_of_timestamps_is_the_time_unless_it_is_ignored(read):
    table = FANS.assign(t=NIGHT, serviced="2025-06-01 08:00")[::-1]
    data = read(table, time_column=None)
    assert contents(data) == contents(read(FANS))
    assert "Time: 't'" in data.notes
    assert "line" in read(table, time_column=None, ignore_columns=["t"]).domains["new"].positions


@pytest.mark.parametrize("nothing", ["", -9999])
def test_rows_without_any_reading_are_a_hole_unless_that_is_the_sensors_pace(read, nothing):
    outage = FANS.t.between(20, 35)
    assert contents(read(with_cells(FANS, outage, SENSORS, nothing))) == contents(read(FANS[~outage]))
    assert len(read(with_cells(FANS, FANS.t % 12 > 0, SENSORS, nothing)).domains["new"].whole) == 4 * 51


def test_each_file_may_start_the_clock_again(tmp_path):
    for run in (0, 1):
        saved(FANS[FANS.fan % 2 == run].assign(fan=FANS.fan // 2), tmp_path / f"run{run}.csv")
    np.testing.assert_array_equal(load(tmp_path, **OPTIONS).domains["new"].raw, FANS[NEW][SENSORS])


def test_a_hole_ends_a_recording_and_is_counted(read):
    data = read(FANS.assign(t=FANS.t + 5000 * (FANS.t >= 25)))
    assert "Holes in time, each of which ends a recording: 8" in data.notes
    assert data.domains["old"].positions.t.astype(int).tolist() == [*range(9, 25), *range(5034, 5060)] * 4
    assert len(set(data.domains["old"].whole.groups)) == 4


@pytest.mark.parametrize("slower", [NEW, NEW & (FANS.fan == 2)], ids=["a domain", "one machine"])
def test_rates_that_differ_are_refused_with_both_or_thinned(read, slower):
    table = FANS.assign(t=FANS.t * np.where(slower, 6, 2))
    with pytest.raises(DataError, match=r"every 2, and new .* every 6\. Give --time-step 6"):
        read(table)
    with pytest.raises(DataError, match="can only thin"):
        read(table, time_step=3)
    ends = read(table, time_step=6).domains["old"].positions
    assert ends.query("fan == '0'").t.astype(int).tolist()[:11] == list(range(54, 120, 6))


def test_a_rate_that_changes_within_a_recording_is_refused(read):
    table = halls(1, 300)
    with pytest.raises(DataError, match="rates differ"):
        read(table.assign(t=np.where(table.t < 200, table.t, 3 * table.t - 400)))


def test_the_hour_that_autumn_repeats_is_not_shuffled_into_itself(read):
    table = halls(1, 200)
    data = read(table.assign(t=table.t - 30 * (table.t >= 100)))
    assert "clock went back" in said(data)
    np.testing.assert_array_equal(data.domains["old"].raw, table[SENSORS][:200])
    assert len(data.domains["old"].whole) == 2 * 91


def test_a_clock_that_is_coarser_than_the_logger_keeps_the_files_order(read):
    table = halls(1, 400)
    table[SENSORS] = table[SENSORS].sub(table[SENSORS].mean()).mul(np.sign(np.sin(table.index)), axis=0).cumsum()
    assert contents(read(table.assign(t=table.t // 10))) == contents(read(table))


BY_TIME = FANS.sort_values(["hall", "t", "fan"])
MANY = halls(12, 60).sort_values(["hall", "t", "fan"])
DELAYS = np.random.default_rng(0).exponential(size=len(FANS))
AT_WILL = FANS.assign(t=pd.Series(DELAYS).groupby([FANS.hall, FANS.fan]).cumsum()).sort_values(["hall", "t"])
AT_WILL["hum"] += 5 * AT_WILL.fan
MIXED = {
    "each at its own times": (AT_WILL, {}),
    "each at its own times, by a name": (AT_WILL.assign(tag="F-" + AT_WILL.fan.astype(str)).drop(columns="fan"), {}),
    "one after the other, as time runs on": (FANS.assign(t=FANS.index).rename(columns={"fan": "Machine ID"}), {}),
    "one after the other, with a counter": (FANS.rename(columns={"fan": "nr"}), {"time_column": None}),
    "a day each, by the minute": (halls(2, 1440).drop(columns="fan"), {}),
    "equal times": (BY_TIME.drop(columns="fan"), {}),
    "equal times, in any order": (BY_TIME.drop(columns="fan").sample(frac=1, random_state=0), {}),
    "only in the target": (pd.concat([hall("old", 1, 900), BY_TIME.query("hall == 'new'")]).drop(columns="fan"), {}),
    "one after the other": (FANS.drop(columns="fan"), {}),
    "one after the other, at other seconds": (FANS.assign(t=FANS.t + FANS.fan / 4).drop(columns="fan"), {}),
    "polled in turn": (MANY.assign(t=MANY.t + MANY.fan / 1000).drop(columns="fan"), {}),
    "staggered, with a number": (MANY.assign(t=MANY.t + MANY.fan / 12), {}),
    "no times, with a name": (MANY.assign(fan="F" + MANY.fan.astype(str)).drop(columns="t"), {"time_column": None}),
}


@pytest.mark.parametrize("form", MIXED)
def test_mixed_machines_are_refused(read, form):
    table, options = MIXED[form]
    with pytest.raises(DataError, match=r"several recordings are mixed.*--group-column"):
        read(table, group_column=None, **options)


def test_a_weekday_a_switch_an_alarm_or_a_hopping_condition_is_no_machine(read):
    table = halls(1, 300)
    gear = np.random.default_rng(0).integers(5, size=600)
    weekday = np.array(list("MTWHFSU"))[table.t % 7]
    table = table.assign(weekday=weekday, gear=gear, fan=gear > 2, hum=table.hum + 30 * gear)
    table = table.assign(alarm=np.where(table.hum > 100, "high", "low"), motor=1480 + gear[::-1])
    assert len(read(table, group_column=None).domains["new"].whole) == 291
