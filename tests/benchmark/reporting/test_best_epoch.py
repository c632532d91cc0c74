"""The best epoch's table and curves, and AdaTime's figures beside ours."""

import csv
import re
from dataclasses import replace

import pytest
from support import command, plan

from seabench.datasets.public.adatime import WISDM
from seabench.reporting.blocks import blocks
from seabench.reporting.figures.epochs import by_epoch
from seabench.reporting.tables import best_epoch, catalogue, published
from seabench.storage.record import Context, Crashed, Detail, Finished, Record
from seabench.storage.store import Store

CURVES = {"2": [31.0, 11.11, 25.0, 27.0], "3": [35.0, 22.0, 13.33, 29.0]}
BEST = ("11.11", "13.33", "12.22")
"""Of each scenario, and their mean. No other figure has these digits."""


@pytest.fixture(scope="module")
def template():
    return plan(["Source"], "demo-rul", steps=None, settings={"epochs": 4}).runs()[0]


@pytest.fixture
def records(template):
    def record(target, curve):
        run = replace(template, dataset="cmapss", target=target, domains={})
        earlier = {"rmse": curve[:-1], "score": [900, 700, 800]}
        outcome = Finished({"rmse": curve[-1], "score": 600}, earlier_epochs=earlier)
        return Record(run.id, run, outcome, Context("regression", "paper", "data"), {"revision": ""})

    return [record(*item) for item in CURVES.items()]


def texts(table):
    return [[cell.text for cell in row] for row in table.rows]


def test_each_run_and_metric_has_its_own_best_epoch(records):
    rmse, score, beside, _ = best_epoch.tables(*blocks(records))
    assert texts(rmse) == [["Source", "1", *BEST]]
    assert texts(score) == [["Source", "1", "600", "600", "600"]]
    assert texts(beside) == [["Source (ours)", "1", *BEST], ["Source (paper)", "10", "28.76", "35.28", "32.02"]]


def test_a_last_epoch_never_stands_in_for_the_best(records):
    unscored = replace(records[0], run=replace(records[0].run, scored_every=0))
    assert not best_epoch.tables(*blocks([unscored, records[1]]))
    failed = replace(records[0], outcome=Crashed("no memory"))
    assert texts(best_epoch.tables(*blocks([failed, records[1]]))[0])[0][2:] == ["failed 1/1", "13.33", "incomplete"]


def test_no_oracle_figure_appears_unmarked(records, tmp_path, capsys):
    for record in records:
        Store(tmp_path).put(record, Detail())
    assert command("tables", "--out", tmp_path, "--no-mlflow") == 0

    def has_best(text):
        return any(figure in text for figure in BEST)

    assert not has_best(capsys.readouterr().out + catalogue.for_console(blocks(records)))
    files = {path.name: path.read_text() for path in (*tmp_path.glob("tables/*"), *tmp_path.glob("*.*"))}
    showing = {name for name, text in files.items() if has_best(text)}
    assert showing == {"oracle.md", "oracle.tex", "oracle.csv", "report.html", "runs.csv"}

    for name, start in {"oracle.md": "### ", "oracle.tex": r"\\begin\{table", "report.html": "<h[23]"}.items():
        parts = [part for part in re.split(start, files[name]) if has_best(part)]
        assert len(parts) == 2
        assert all("ORACLE" in part and "(oracle)" in part for part in parts)
    assert all(row["table"].startswith("Oracle") for row in csv.DictReader(files["oracle.csv"].splitlines()))
    index = csv.DictReader(files["runs.csv"].splitlines())
    assert {column for row in index for column, text in row.items() if has_best(text)} == {"oracle_rmse"}
    assert (tmp_path / "figures" / "epochs_cmapss.pdf").exists()


def test_the_curves_are_each_scenarios_and_their_mean(records):
    figure = by_epoch(*blocks(records), "rmse")
    lines = figure.axes[0].lines
    assert [list(line.get_xdata()) for line in lines] == [[1, 2, 3, 4]] * 3
    assert [list(line.get_ydata()) for line in lines[:2]] == list(CURVES.values())
    assert list(lines[2].get_ydata()) == pytest.approx([33, 16.555, 19.165, 28])
    assert "oracle" in figure.texts[0].get_text()


def test_adatimes_figures_stand_beside_ours_only_on_its_ten_pairs(template):
    def record(pair, value):
        source, target = pair.split(":")
        run = replace(template, dataset="wisdm", algorithm="DANN", sources=(source,), target=target, domains={})
        outcome = Finished({"accuracy": 0.0, "macro_f1": value})
        return Record(run.id, run, outcome, Context("classification", "adatime", "data"))

    runs = [record(pair, 50.0 + index) for index, pair in enumerate(WISDM.pairs.split())]
    assert texts(published.beside_adatime(*blocks(runs))) == [["DANN", "1", "54.50", "56.49", "-1.99", "62.41"]]
    assert not published.beside_adatime(*blocks(runs[1:]))
