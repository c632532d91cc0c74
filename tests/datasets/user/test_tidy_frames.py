"""The shortcut for tidy DataFrames gives what the full reader gives, and leaves all others to it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from exports import SENSORS, hall

from seabench.datasets.scaling import Scaler
from seabench.datasets.user import table_files
from seabench.datasets.user.inputs import InputReader
from seabench.datasets.user.layout import Layout
from seabench.datasets.user.tidy_frames import tidy

FAN = hall("Old", 1, 25).set_axis(range(100, 125))
LAYOUT = Layout(domain_column="hall", group_column="fan", time_column="t", stride=4, usual_step=1)
SCALERS = {name: Scaler("zscore", ("",), [[shift] * 3], [[2] * 3]) for shift, name in enumerate(["new", "old"])}
MOMENTS = pd.Timestamp("2026-03-01") + pd.to_timedelta(FAN.t, "min")

TIDY = {
    "plain": (FAN, LAYOUT),
    "fractions of a second": (FAN.assign(t=FAN.t / 2), replace(LAYOUT, usual_step=0.5)),
    "dates": (FAN.assign(t=MOMENTS), replace(LAYOUT, usual_step=60, step_unit="s")),
    "sensors alone": (FAN[SENSORS[::-1]], Layout()),
    "another domain": (FAN.assign(hall=7, fan="F 1", hum=FAN.hum > 40), LAYOUT),
}
UNTIDY = {
    "two machines": FAN.assign(fan=FAN.t // 12),
    "no machine": FAN.assign(fan=None),
    "a padded name": FAN.assign(hall=" old"),
    "newest first": FAN[::-1],
    "a hole": FAN.assign(t=FAN.t + 50 * (FAN.t > 12)),
    "another rate": FAN.assign(t=2 * FAN.t),
    "a gap": FAN.assign(hum=FAN.hum.where(FAN.t != 3)),
    "a sentinel": FAN.assign(hum=FAN.hum.where(FAN.t != 3, -999)),
    "text": FAN.astype({"hum": str}),
    "another spelling": FAN.rename(columns=str.upper),
    "a name twice": FAN.assign(Hum=1),
}


@pytest.mark.parametrize("form", TIDY)
def test_the_shortcut_gives_the_full_readers_windows_positions_and_notes(form):
    frame, layout = TIDY[form]
    assert tidy(frame, SENSORS, layout)
    quick, full = (InputReader(SENSORS, 10, SCALERS, layout) for _ in range(2))
    windows, positions = quick.read(frame)
    expected_windows, expected_positions = full.from_sheets([table_files.from_frame(frame, "The table")])
    np.testing.assert_array_equal(windows.values(), expected_windows.values())
    pd.testing.assert_frame_equal(positions, expected_positions)
    assert quick.notes == full.notes


@pytest.mark.parametrize("form", UNTIDY)
def test_any_other_frame_goes_to_the_full_reader(form):
    assert tidy(UNTIDY[form], SENSORS, LAYOUT) is None
