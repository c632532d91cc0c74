import csv
import re
import shutil
import subprocess

import numpy as np
import pytest
from support import command, sensor_table

import seabench
from seabench.reporting import significance, wording
from seabench.reporting.blocks import blocks
from seabench.reporting.figures.overview import overview
from seabench.reporting.latex import latex
from seabench.reporting.tables import comparison, published, statistics
from seabench.reporting.tables.table import Cell, Table
from seabench.storage.run import NUMERICS


def shown(records):
    table = comparison.methods(blocks(records)[0])[0]
    return {row[0].text: [f"{cell} {cell.mark}".strip() for cell in row[2:]] for row in table.rows}


def test_means_spreads_and_marks(record):
    values = {
        "SEA++": [[10, 12], [20, 26]],
        "Source": [[30, 30], [21, 21]],
        "DANN": [[15, 15], [40, 40]],
        "Target": [[1, 1], [1, 1]],
    }
    table = shown(
        record(name, t, seed, rows[i][seed])
        for name, rows in values.items()
        for i, t in enumerate("23")
        for seed in (0, 1)
    )
    assert list(table) == ["Target", "Source", "DANN", "SEA++"]
    assert table["SEA++"] == ["11.00 ± 1.41 best", "23.00 ± 4.24 second", "17.00 ± 2.83 best"]
    assert table["Source"] == ["30.00 ± 0.00", "21.00 ± 0.00 best", "25.50 ± 0.00 second"]
    assert table["Target"] == ["1.00 ± 0.00"] * 3


def test_a_missing_or_failed_run_never_improves_an_average(record):
    runs = [record("Source", target, seed, 30) for target in "23" for seed in (0, 1)]
    runs += [record("DANN", "2", 0, 5), record("DANN", "2", 1, None), record("DANN", "3", 0, 5)]
    assert shown(runs)["DANN"] == ["failed 1/2", "missing 1/2", "incomplete"]
    assert [cell.text for cell in statistics.over_scenarios(blocks(runs)[0], "rmse").rows[-1][:3]] == [
        "DANN",
        "2",
        "incomplete",
    ]


def test_different_settings_are_never_pooled(record):
    runs = [record("Coral", "2", 0, value, settings={"lambda_coral": value}) for value in (1, 2)]
    assert {label: cells[0][:4] for label, cells in shown(runs).items()} == {
        "Coral [lambda_coral=1]": "1.00",
        "Coral [lambda_coral=2]": "2.00",
    }
    others = [{"steps": 9}, {"fingerprint": "other"}, {"backbone_settings": {"heads": 1}}]
    assert len(blocks([runs[0], *(record("Coral", "2", 0, 3, settings={}, **other) for other in others)])) == 4


def test_runs_of_other_numerics_or_other_code_say_so(record):
    old, new = (
        block.setup for block in blocks(record("DANN", "2", 0, 1, numerics=n) for n in (NUMERICS - 1, NUMERICS))
    )
    assert "another version" in old
    assert "another version" not in new
    assert list(shown([record("DANN", "2", 0, 1, code="abcdef0123")])) == ["DANN [code=abcdef]"]


def test_a_changed_domain_starts_a_new_table_that_keeps_the_runs_which_do_not_use_it(record):
    untouched = record("DANN", "2", 0, 1, "before", domains={"1": "a", "2": "b"})
    old, new = (record("DANN", "3", 0, 2, data, domains={"1": "a", "3": data}) for data in ("before", "corrected"))
    added = record("DANN", "4", 0, 3, "with one more", domains={"1": "a", "4": "d"})
    assert [{each.id for each in block.records} for block in blocks([untouched, old, new])] == [
        {untouched.id, old.id},
        {untouched.id, new.id},
    ]
    assert len(blocks([untouched, old, added])) == 1


def test_the_papers_figures_stand_beside_ours_and_only_for_its_data(record):
    table = published.beside_the_paper(*blocks([record("CoDATS", "3", 0, 20, dataset="cmapss")]), "rmse")
    assert [[cell.text for cell in row] for row in table.rows] == [
        ["CoDATS (ours)", "1", "20.00", "20.00"],
        ["CoDATS (paper)", "10", "26.67", "26.67"],
    ]
    assert not published.beside_the_paper(*blocks([record("CoDATS", "3", 0, 20)]), "rmse")
    assert published.published()["opportunity", "accuracy", "sea++"]["Avg."] == "88.31"


def test_the_overview_ranks_complete_rows_and_marks_the_papers_mean(record):
    cells = {"Source": (30, 20), "CoDATS": (10, 14), "DANN": (5, None)}
    runs = [record(name, "3", *cell, dataset="cmapss") for name, own in cells.items() for cell in enumerate(own)]
    [axes] = overview(*blocks(runs), "rmse").axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["CoDATS  12.00", "Source  25.00"]
    assert [line.get_xdata()[0] for line in axes.lines if "paper" in line.get_label()] == [26.67, 35.28]


def test_statistics_against_closed_forms():
    assert significance.holm([0.01, 0.04, 0.03, 0.5]).tolist() == pytest.approx([0.04, 0.09, 0.09, 0.5])
    assert significance.interval(np.array([1.0, 3])) == pytest.approx((2 - 12.7062, 2 + 12.7062), abs=1e-4)
    assert significance.ranks(np.array([[1, 5], [2, 5], [3, 1]])).mean(1).tolist() == [
        2.25,
        1.75,
        2,
    ]
    assert significance.paired_p(np.arange(1.0, 13), np.zeros(12)) == pytest.approx(2 / 2**12)
    assert significance.paired_p(np.ones(3), np.ones(3)) == 1


def test_small_values_keep_their_digits():
    assert [wording.number(value) for value in (0.00123, 0, 19.084)] == ["0.00123", "0.00", "19.08"]


HOSTILE = ("=1+1|$\\x_{a}%", "../<script>中")


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    table = sensor_table(sites=HOSTILE).drop(columns="wear").replace({"busy": "@SUM(A1)", "idle": "<b>$\\frac$"})
    table.to_csv(folder / "a&b #1.csv", index=False)
    columns = {"domain_column": "site", "label_column": "state", "group_column": "unit", "window": 8}
    seabench.run(
        ["Source", "SEA++"],
        folder / "a&b #1.csv",
        steps=5,
        seeds=2,
        save_models=True,
        out=folder / "out",
        mlflow=False,
        **columns,
    )
    assert command("tables", "--out", folder / "out", "--no-mlflow") == 0
    return folder / "out"


def test_users_text_stays_text(hostile):
    page = (hostile / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert not re.search("<script|<b>|(src|href)=.(?!data:|#)", page)
    assert page.count("data:image/png") == 12
    assert "<script" not in (hostile / "tables" / "table2.md").read_text()
    for path in (hostile / "runs.csv", hostile / "tables" / "table2.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert any(cell.startswith("'=1+1") for cell in cells)
        assert not any(cell.startswith(("=", "@")) for cell in cells)
    assert [bool(re.fullmatch(r"[\w+-]+\.safetensors", path.name)) for path in hostile.glob("models/*")] == [True] * 8


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_alone_and_inside_a_document(hostile, tmp_path):
    wide = Table("wide", "", ["a"] * 200, [[Cell("[x]*")] * 200] * 40)
    (tmp_path / "wide.tex").write_text(latex([wide]))
    shutil.copy(hostile / "tables" / "table2.tex", tmp_path)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{table2}\input{wide}\end{document}"
    )
    for name in ("table2", "paper"):
        done = subprocess.run(
            ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name], cwd=tmp_path, capture_output=True
        )
        assert done.returncode == 0, done.stdout[-1000:]


def test_an_empty_folder_is_a_clear_error(tmp_path, capsys):
    assert command("tables", "--out", tmp_path) == 2
    assert "no stored runs" in capsys.readouterr().err
