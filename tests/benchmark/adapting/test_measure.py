"""The measure hides the truth, scores as a hand calculation does, and gives the committed tables."""

import numpy as np
import pandas as pd
import pytest
from support import ROOT, quick_run

from seabench.adapting.measure import files, scoring, tables
from seabench.adapting.measure.command import PARTS, stored_rows
from seabench.adapting.measure.problems import PROBLEMS, Problem

STORED = ROOT / "results" / "adapt"


def test_the_committed_rows_cover_every_problem_and_give_the_committed_tables():
    rows = [stored_rows(STORED, part) for part in PARTS]
    assert all(set(part["problem"]) == {problem.name for problem in PROBLEMS} for part in rows)
    assert tables.everything(*rows) == (STORED / "tables.md").read_text()


def test_a_rule_is_scored_by_the_share_of_the_gap_that_it_closes():
    risks = {"committee": [0.3, 0.1, 0.2], "dev": [0.1, 0.2, 0.3], "iwcv": [3, 2, 1], "source-risk": [3, 2, 1]}
    rows = pd.DataFrame({"problem": PROBLEMS[0].name, "variant": list("abc"), "score": [40, 80, 90], **risks})
    line = tables.everything(rows.iloc[:0], rows).splitlines()[-1]
    assert [float(cell) for cell in line.split("|")[4:-1]] == [90, 70, 80, 40, 90, 90, 50, -150]


@pytest.mark.parametrize("kind", ["fewer classes", "skewed shares"])
def test_a_problems_file_has_no_label_of_the_target(kind, real_data, tmp_path):
    file = files.write(Problem("bearings", kind, ("0hp",), "1hp"), real_data("cwru").parent, tmp_path)
    with np.load(file.path) as stored:
        assert set(stored) == {"X_0hp", "y_0hp", "X_1hp"}
        assert len(stored["X_1hp"]) == len(file.truth)
    counts = file.truth["label"].value_counts()
    assert len(counts) == 4 if kind == "fewer classes" else counts.max() > 4 * counts.min()


def test_a_young_fleet_is_cut_short_and_its_labels_are_matched_by_place(real_data, tmp_path):
    file = files.write(Problem("cmapss-1-3", "young", ("3",), "1"), real_data("cmapss").parent, tmp_path)
    target = pd.read_csv(file.path).query("fleet == 1")
    assert target["label"].isna().all()
    assert target.query("unit == 0")["cycle"].max() == 128  # FD001's first engine lives for 192 cycles
    predictions = pd.DataFrame({"unit": ["0", "0"], "cycle": ["128", "30"], "prediction": [64 + 3, 125 - 4]})
    assert scoring.score(predictions, file) == pytest.approx(12.5**0.5)


def test_the_ranking_puts_first_the_method_that_fits_the_target_and_claims_no_error(tmp_path, capsys):
    """A network of three steps has learned nothing."""
    labels = np.arange(90) % 3
    source, target = (np.random.default_rng(seed).normal(labels[:, None, None], 0.3, (90, 2, 8)) for seed in (0, 1))
    np.savez(tmp_path / "data.npz", X_a=source, y_a=labels, X_b=target)
    rows = quick_run(["Source", "Boosting"], tmp_path / "out", tmp_path / "data.npz", scenarios="a:b")
    for run in rows.itertuples():
        wrong = pd.read_csv(tmp_path / "out" / run.predictions)["prediction"] != labels
        assert run.committee == pytest.approx(wrong.mean(), abs=0.02)
    printed = capsys.readouterr().out
    assert "First: Boosting" in printed
    assert "DEV" not in printed
