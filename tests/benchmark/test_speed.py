import pytest
from support import command


def test_the_ratio_is_the_yardsticks_time_over_ours(tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    (yardstick := tmp_path / "yardstick.py").write_text("print(900)")
    options = ["--parts", "steps", "--shapes", "cmapss", "--algos", "Source", "--seconds", 0.01, "--rounds", 1]
    assert command("speed", *options, "--yardstick", yardstick, "--out", tmp_path) == 0
    [row] = (line for line in (tmp_path / "steps.md").read_text().splitlines() if line.startswith("| Source"))
    milliseconds, ratio = map(float, row.split("|")[2:4])
    assert milliseconds * ratio == pytest.approx(900, rel=0.02)
