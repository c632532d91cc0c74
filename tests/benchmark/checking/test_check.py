"""Each check finds the mistake that it is for, in a plug-in that has only that one."""

import pytest
from support import command, quick_run

from seabench.algorithms import ALGORITHMS
from seabench.planning import plugins
from seabench.storage.store import Store

PLUGIN = """
import random
import torch
from seabench.algorithms import Algorithm, BaseSettings, register, weight

@register
class Mine(Algorithm):
    name, tasks = "Mine", ("classification",)

    class Settings(BaseSettings):
        lambda_gap: float = weight(0.1)
        hidden: int = 64

    def losses(self, batch):
        source, target = self.embed(batch.windows).chunk(2)
        gap = source.mean(0) - target.mean(0)
        return {{"task": self.source_loss(source, batch), "{name}": {term}}}

    {more}
"""
GOOD = "gap.square().sum()"


@pytest.fixture
def plugin(tmp_path):
    path = tmp_path / "mine.py"

    def write(term=GOOD, more="", name="gap"):
        path.write_text(PLUGIN.format(term=term, more=more, name=name))
        return path

    yield write
    plugins.load_sources({str(path): ""})
    assert "Mine" not in ALGORITHMS


@pytest.mark.parametrize(
    ("mistake", "check", "said"),
    [
        ({"term": "(source @ target).sum()"}, "trains", 'mine.py", line 17'),
        ({"term": "gap.square()"}, "trains", "has the shape (20,)"),
        ({"name": "distance"}, "trains", "no loss term 'gap'"),
        ({"term": "(0 * gap).sum().sqrt()"}, "trains", "the gradient of the gap term"),
        ({"more": "def forward(self, x): return self.head(self.embed(x)).argmax(1)"}, "predicts", "must give"),
        ({"more": "def forward(self, x): return self.head(self.embed(x - x.mean(0)))"}, "predicts", "depend"),
        ({"term": "gap.detach().sum()"}, "each term acts", "from: gap"),
        ({"term": f"{GOOD} * random.random()"}, "repeats", "two results"),
        ({"term": "source.square().mean()"}, "uses the target's windows", "adapts nothing"),
        ({"term": f"{GOOD}.sqrt()"}, "survives constant input", "the gradient of the gap term"),
        (
            {
                "more": "shift = 0\n    def finish(self, data): self.shift = 1\n"
                "    def forward(self, x): return super().forward(x + self.shift)"
            },
            "reloads",
            "predicts otherwise",
        ),
    ],
)
def test_a_mistake_fails_its_own_check(plugin, mistake, check, said, capsys):
    assert command("check", plugin(**mistake)) == 1
    printed = capsys.readouterr().out
    assert printed.partition("  FAILED  ")[2].startswith(f"{check}\n")
    assert said in printed


@pytest.mark.parametrize(("term", "verdict"), [(GOOD, "ok"), (f"{GOOD} * (gap.sum().item() > -99)", "note")])
def test_a_sound_method_passes_whether_it_stacks_or_not(plugin, term, verdict, capsys):
    assert command("check", plugin(term)) == 0
    assert f"{verdict:6}  stacks" in capsys.readouterr().out


def test_a_file_without_a_method_is_refused(tmp_path, capsys):
    (tmp_path / "empty.py").write_text("")
    assert command("check", tmp_path / "empty.py") == 2
    assert "@register" in capsys.readouterr().err


@pytest.mark.parametrize("workers", [1, 2])
def test_a_methods_traceback_is_shown_once_and_stored(plugin, workers, tmp_path, capsys):
    quick_run(plugin("(source @ target).sum()"), tmp_path, "demo-har", seeds=2, workers=workers)
    assert capsys.readouterr().err.count("(source @ target).sum()") == 1
    assert ['mine.py", line 17' in each.outcome.traceback for each in Store(tmp_path).records().values()] == [True] * 2


@pytest.mark.parametrize("steps", [3, 8])
def test_a_gradient_that_is_not_finite_names_its_term_and_step(plugin, steps, tmp_path):
    rows = quick_run(plugin(f"({GOOD} * (batch.step != 2)).sqrt()"), tmp_path, "demo-har", steps=steps)
    assert rows.error.item() == "diverged at step 3: the gradient of the gap term is not finite"


def test_a_data_sets_sizes_leave_a_methods_setting_of_the_same_name_alone(plugin, tmp_path):
    quick_run(plugin(), tmp_path, "demo-har")
    [record] = Store(tmp_path).records().values()
    assert (record.run.settings["hidden"], record.run.backbone_settings["hidden"]) == (64, 8)


def test_old_versions_leave_the_tables_and_are_pruned(plugin, tmp_path):
    for term in (GOOD, "gap.abs().sum()"):
        newest = quick_run(["Source", plugin(term)], tmp_path, "demo-har")
    assert (tmp_path / "tables" / "table2.csv").read_text().count("Mine") == 2  # once for each metric
    assert command("prune", "--out", tmp_path, "--dry-run") == 0
    assert len(Store(tmp_path).records()) == 3
    assert command("prune", "--out", tmp_path) == 0
    assert set(Store(tmp_path).records()) == set(newest.id)
