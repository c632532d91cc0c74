"""Choosing what a table shows, the tests that go with it, and its figures."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scikit_posthocs import posthoc_nemenyi_friedman
from support import command, quick_run

from seabench.reporting import contests, significance
from seabench.reporting.blocks import blocks
from seabench.reporting.choice import Choice, chosen
from seabench.reporting.figures.critical_difference import critical_difference
from seabench.reporting.figures.overview import overview
from seabench.reporting.latex import latex
from seabench.reporting.tables import catalogue
from seabench.storage.shipped import all_shipped


@pytest.fixture
def grid(record):
    """Each method is worse than the one before it, in every scenario."""

    def make(names, scenarios, **changes):
        return [
            record(name, str(target), 0, 10 + place * (1 + target / 10), **changes)
            for place, name in enumerate(names)
            for target in range(2, 2 + scenarios)
        ]

    return make


def tables(records, **options):
    choice = Choice(**options)
    return catalogue.everything(chosen(blocks(records), choice), choice)


def column(table, name):
    return [row[table.header.index(name)].text for row in table.rows]


def test_rows_scenarios_metric_and_labels_come_as_chosen(grid):
    options = {"algos": ["sea++", "Source"], "scenarios": ["1:4", "1:2"], "metrics": ["score"]}
    [table] = tables(grid(["Source", "DANN", "SEA++"], 3), **options, labels={"SEA++": "Ours & co"})["table1"]
    assert table.header[2:] == ["1→4", "1→2", "Avg."]
    assert [[cell.text for cell in row] for row in table.rows] == [
        ["Ours & co", "1", "128", "124", "126"],
        ["Source", "1", "100", "100", "100"],
    ]
    text = latex([table])
    assert all(text.count(part) == 1 for part in (r"\caption{", r"\label{tab:demo-rul-score}", r"\toprule", r"Ours \&"))
    assert "=" not in re.search(r"\\caption\{.*", text)[0]


def test_an_unknown_row_is_refused_with_the_stored_ones(grid):
    with pytest.raises(ValueError, match="Choose from: Source, DANN"):
        tables(grid(["Source", "DANN"], 1), algos=["Coral"])


def test_the_correction_covers_only_the_chosen_rows(grid):
    records = grid(["SEA++", "Source", "DANN", "Coral", "DDC"], 7)
    assert set(column(tables(records)["statistics"][0], "p (Holm)")[1:]) == {"too few scenarios"}
    fewer = tables(records, algos=["SEA++", "Source", "DANN"])["statistics"][0]
    assert column(fewer, "p (Holm)")[1:] == [f"{2 * 2 / 2**7:.3f}"] * 2
    assert column(fewer, "W/T/L")[1:] == ["0/0/7"] * 2


def test_rounding_noise_breaks_no_tie():
    scores = np.full(8, 0.3)
    assert significance.paired_p(scores + 0.1 + 0.2 - 0.3, scores) == 1
    assert significance.tally(np.array([0.1 + 0.2, 2, 1]), np.array([0.3, 1, 2])) == (1, 1, 1)


def test_friedman_against_demsars_formulas():
    """One order in all 10 problems gives a statistic of N(k - 1). His table has q = 2.343 for three methods."""
    test = significance.friedman(np.arange(3.0)[:, None] + np.arange(10))
    assert test.p == pytest.approx(np.exp(-20 / 2))
    assert test.critical_difference == pytest.approx(2.343 * np.sqrt(3 * 4 / (6 * 10)), rel=1e-3)
    assert significance.friedman(np.arange(3.0)[:, None] + np.arange(2)).p is None


@given(st.integers(0, 999), st.integers(3, 6))
def test_the_pairs_that_differ_are_nemenyis(seed, methods):
    merits = np.random.default_rng(seed).normal(np.arange(methods)[:, None], 1, (methods, 12))
    test = significance.friedman(merits)
    expected = test.significant & (posthoc_nemenyi_friedman(merits.T).to_numpy() < significance.ALPHA)
    np.testing.assert_array_equal(test.differing(), expected)


def test_backbones_stand_side_by_side_and_data_sets_are_ranked(grid):
    records = grid(["Source", "DANN"], 2) + grid(["DANN", "Source"], 2, backbone="cnn", backbone_settings={})
    table = tables(records, backbones=["cnn", "gnn-lstm"])["backbones"][0]
    assert (column(table, "cnn"), column(table, "gnn-lstm")) == (["11.25", "10.00"], ["10.00", "11.25"])

    orders = {"a": ["Source", "DANN"], "b": ["DANN", "Source"], "c": ["DANN", "Source"]}
    [table] = tables([run for name, order in orders.items() for run in grid(order, 2, dataset=name)])["datasets"]
    assert dict(zip(column(table, "Method"), column(table, "Mean rank"))) == {"DANN": "1.33", "Source": "1.67"}


def test_no_method_is_missing_from_a_crowded_figure(grid):
    names = [f"Method{number}" for number in range(35)]
    [block] = blocks(grid(names, 3, code="plug-in"))
    [ranks] = critical_difference(contests.over_scenarios(block, "rmse"), "").axes
    for texts in (overview(block, "rmse").axes[0].get_yticklabels(), ranks.texts):
        assert set(names) <= {text.get_text().split()[0] for text in texts}
    assert ranks.get_xticks()[0] == 1


def test_a_shipped_run_is_the_one_that_training_gives(tmp_path):
    options = {"dataset": "demo-har", "profile": "demo", "steps": None, "scenarios": "1:3"}
    taken = quick_run("Coral", tmp_path, shipped=True, **options)
    assert "Coral§" in (tmp_path / "tables" / "table2.md").read_text()
    trained = quick_run("Coral", tmp_path, **options)
    assert "§" not in (tmp_path / "tables" / "table2.md").read_text()
    assert trained.id.item() == taken.id.item() in {record.id for record in all_shipped()}
    assert trained.accuracy.item() == pytest.approx(taken.accuracy.item(), abs=5)


def test_the_real_baselines_are_taken_only_for_the_same_settings(real_data, tmp_path, capsys):
    grid = ["--algos", "Source", "SEA++", "--profile", "quick", "--data-dir", real_data("cmapss"), "--out", tmp_path]
    for more, stored in (([], 72), (["--set", "heads=5"], 0)):
        assert command("run", *grid, "--shipped", "--dry-run", *more) == 0
        assert f"72 runs, {stored} already stored" in capsys.readouterr().out
