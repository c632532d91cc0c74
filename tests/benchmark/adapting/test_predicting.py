"""`predict` on standard input gives what it gives on the same file, as early as it can."""

import io
import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import SEABENCH, command, quick_run, sensor_table

import seabench

TABLE = sensor_table(rows=30, units=2).drop(columns=["state", "wear"])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    sensor_table().drop(columns="state").to_csv(folder / "plant.csv", index=False)
    columns = {"domain_column": "site", "label_column": "wear", "group_column": "unit", "time_column": "time"}
    rows = quick_run(
        "Source", folder, folder / "plant.csv", scenarios="north:south", window=8, save_models=True, **columns
    )
    return folder / rows.model[0]


def streamed(model, text, size, capsys, *options):
    """The status, the output and the errors, when `text` arrives `size` bytes at a time."""
    data = io.BytesIO(text.encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdin", SimpleNamespace(buffer=SimpleNamespace(read1=lambda _: data.read(size))))
        capsys.readouterr()
        return command("predict", model, "-", *options), *capsys.readouterr()


def in_order(table):
    return table.sort_values(["site", "unit", "time"], ignore_index=True)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(20, 3000), st.integers(1, 11), st.booleans(), st.integers(0, 29))
def test_any_arrival_gives_the_files_predictions(model, capsys, size, stride, interleaved, hole):
    table = TABLE[~TABLE.index.isin(range(hole, hole + 6))]
    table = table.sort_values("time", kind="stable") if interleaved else table
    text = "\ufeffPump log\r\n\r\n" + table.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    status, printed, _ = streamed(model, text, size, capsys, "--stride", stride)
    assert status == 0
    found = in_order(pd.read_csv(io.StringIO(printed)))
    expected = seabench.load_model(model).predict(table, stride=stride)
    assert found.iloc[:, :-1].to_numpy().tolist() == expected.iloc[:, :-1].to_numpy().tolist()
    np.testing.assert_allclose(found.prediction, expected.prediction, rtol=1e-5)


def test_a_prediction_comes_before_the_next_row_is_sent(model):
    lines = TABLE.to_csv(index=False).splitlines(keepends=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([*SEABENCH, "predict", model, "--stride", "1"], **pipes) as running:
        running.stdin.writelines(lines[:8])
        for row in range(8, 11):
            running.stdin.write(lines[row])
            if row == 8:
                assert running.stdout.readline() == "site,unit,time,prediction\n"
            assert running.stdout.readline().startswith(f"north,u0,{TABLE.time[row - 1]},")
        running.stdin.close()
    assert running.returncode == 0


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "no header"),
        (TABLE.to_csv(index=False, header=False), "no header"),
        (TABLE[:5].to_csv(index=False), "8 consecutive rows"),
        (TABLE[::-1].to_csv(index=False), "oldest row first"),
        (TABLE.drop(columns="load").to_csv(index=False), "no column 'load'"),
        (TABLE[:20].to_csv(index=False) + "a,b,c,1,2,3,4\n", "line 22 has more cells"),
    ],
    ids=range(6),
)
def test_bad_input_is_refused_with_its_cause(model, text, said, capsys):
    status, _, errors = streamed(model, text, 200, capsys)
    assert (status, said in errors) == (2, True), errors


def test_other_units_get_one_plain_warning(model, capsys):
    assert "Warning" not in streamed(model, TABLE.to_csv(index=False), 400, capsys)[2]
    status, _, errors = streamed(model, TABLE.assign(heat=TABLE.heat + 273).to_csv(index=False), 400, capsys)
    assert (status, errors.count("Warning: These sensors lie far from all that the model saw: heat.")) == (0, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on a file's size")
def test_output_that_is_cut_short_is_an_error(model, tmp_path):
    TABLE.to_csv(tmp_path / "new.csv", index=False)
    line = ["bash", "-c", 'ulimit -f 1; exec "$@" > out.csv', "-", *SEABENCH, "predict", model, "new.csv"]
    unbuffered = os.environ | {"PYTHONUNBUFFERED": "1"}
    done = subprocess.run(line, cwd=tmp_path, env=unbuffered, capture_output=True, text=True)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (2, "seabench: The output is incomplete: File too large.")
