"""A run's ID follows what can change its result, and nothing else."""

import sys

import golden
import pandas as pd
import pytest
from support import plan, quick_run, sensor_table

import seabench
from seabench.algorithms import coral
from seabench.algorithms.core import losses
from seabench.backbones import BACKBONES
from seabench.errors import UsageError
from seabench.planning import plugins
from seabench.planning.source_code import SourceCode
from seabench.storage.revisions import revisions
from seabench.training.step import Step

PLUGIN = '''
import math
from seabench.algorithms import Algorithm, BaseSettings, register, weight

SCALE = 0.5

def size(features, power=2):
    return SCALE * features.pow(power).mean() * math.e

def unused():
    return 1

@register
class Mine(Algorithm):
    """Keeps the features small."""
    name = "Mine"
    class Settings(BaseSettings):
        lambda_size: float = weight(0.1, "how small")
    def losses(self, batch):
        features = self.embed(batch.windows)
        return {"task": self.source_loss(features, batch), "size": size(features)}
'''


@pytest.fixture
def plugin(tmp_path):
    path = tmp_path / "mine.py"

    def write(text):
        path.write_text(text)
        return str(path)

    yield write
    plugins.load([write("")])


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("SCALE = 0.5", "# A remark.\n\nSCALE = (\n  0.50)", True),
        ("Keeps the features small", "Shrinks the features", True),
        ("how small", "the weight", True),
        ("return 1", "return 2", True),
        ("power=2", "power: int = 2", True),
        ("SCALE = 0.5", "SCALE = 0.6", False),
        ("power=2", "power=4", False),
        (".mean()", ".sum()", False),
        ("import math", "import cmath as math", False),
        ('"size": size(features)', '"size": -size(features)', False),
    ],
)
def test_only_an_edit_that_can_change_the_result_makes_a_new_run(plugin, old, new, same):
    before = plan([plugin(PLUGIN)]).runs()[0].id
    assert (plan([plugin(PLUGIN.replace(old, new))]).runs()[0].id == before) == same


@pytest.mark.parametrize(
    "use", ["import helper\ndef f(): return helper.g()", "def f():\n from helper import g\n return g()"]
)
def test_a_helper_module_of_the_user_counts(use, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    digests = set()
    for value in (1, 22):
        (tmp_path / "helper.py").write_text(f"def g(): return {value}")
        (tmp_path / "user.py").write_text(use)
        digests.add(SourceCode(__import__("user").f).digest)
        del sys.modules["user"], sys.modules["helper"]
    assert len(digests) == 2


@pytest.mark.parametrize("file", ["helper.py", "helper/__init__.py"])
@pytest.mark.parametrize(("recorded", "versions"), [(True, 1), (False, 2)])
def test_a_library_is_not_followed_in_whichever_folder_pip_put_it(file, recorded, versions, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for folder in ((tmp_path / file).parent, tmp_path / "other-1.0.dist-info"):
        folder.mkdir(exist_ok=True)
    (tmp_path / "other-1.0.dist-info" / "RECORD").write_text(f"{file if recorded else 'other/' + file},,\n")
    (tmp_path / "user.py").write_text("import helper\ndef f(): return helper.g()")
    digests = set()
    for value in (1, 22):
        (tmp_path / file).write_text(f"def g(): return {value}")
        digests.add(SourceCode(__import__("user").f).digest)
        del sys.modules["user"], sys.modules["helper"]
    assert len(digests) == versions


def test_code_without_a_file_counts_too():
    def digest(text):
        exec(text, scope := {"__name__": "notebook"})
        return SourceCode(scope["f"]).digest

    text = "K = 1\ndef g(): return K + 5\ndef f(): return [g() for _ in 'ab']"
    assert (
        len(
            {
                digest(text),
                digest(text + "  # a remark"),
                digest(text.replace("1", "2")),
                digest(text.replace("5", "6")),
            }
        )
        == 3
    )


@pytest.mark.parametrize(
    ("owner", "name", "changed"),
    [
        (coral.Coral, "losses", {"Coral"}),
        (losses, "covariance", {"Coral"}),
        (BACKBONES["gnn-lstm"], "_graphs", {"Coral", "Source"}),
        (Step, "terms", {"Coral", "Source", "Boosting"}),
    ],
)
def test_an_edit_to_built_in_code_makes_new_runs_of_the_methods_that_reach_it(owner, name, changed, monkeypatch):
    made = plan(["Coral", "Source", "Boosting"])
    before = {run.id for run in made.runs()}
    monkeypatch.setattr(owner, name, lambda *arguments: None)
    monkeypatch.setattr("seabench.planning.plan.check_weights", lambda *arguments: None)
    assert {run.algorithm for run in made.runs() if run.id not in before} == changed


def test_the_recorded_revisions_are_those_of_todays_code():
    recorded = {name: revision.digest for name, revision in revisions().items()}
    assert golden.todays_digests() == recorded, "run `python tests/golden.py`; docs/architecture.md says how"


def test_an_unrelated_domain_changes_no_run_and_a_related_one_does(tmp_path):
    table = sensor_table(sites=("north", "south", "west")).drop(columns="wear")
    edited = table.assign(heat=table.heat.where(table.site != "south", table.heat + table.load))
    columns = {"domain_column": "site", "label_column": "state", "group_column": "unit", "window": 8}
    ids = []
    for version in (table[table.site != "west"], table, edited):
        version.to_csv(tmp_path / "plant.csv", index=False)
        ids += quick_run("Coral", tmp_path, tmp_path / "plant.csv", scenarios="north:south", **columns).id.tolist()
    assert ids[0] == ids[1] != ids[2]


def test_boosting_is_one_run_whatever_the_network_gets_and_claims_none_of_it(tmp_path):
    for jitter in (0.5, 0):
        quick_run(["Boosting", "Source"], tmp_path, settings={"jitter": jitter, "rounds": 2})
    rows = pd.read_csv(tmp_path / "runs.csv")
    assert rows.algorithm.tolist() == ["Boosting", "Source", "Source"]
    assert rows.settings.str.contains("jitter").tolist() == [False, True, True]
    text = (tmp_path / "tables" / "table1.md").read_text()
    assert text.count("### ") == text.count("| Boosting") == text.count("Boosting has no network") == 4


def test_a_weight_that_names_no_term_is_refused(plugin):
    with pytest.raises(UsageError, match=r"declares lambda_sizes, but has no loss term 'sizes'.*task, size"):
        plan([plugin(PLUGIN.replace("lambda_size", "lambda_sizes"))]).runs()
    assert plan([plugin(PLUGIN.replace('"size":', '"si" + "ze".lower():'))]).runs()


def test_a_weight_that_the_method_reads_itself_is_its_own_in_a_stack(plugin, tmp_path):
    path = plugin(PLUGIN.replace('"size": size', '"pull": self.settings.lambda_size * size'))
    options = {"vary": {"lambda_size": [0.01, 0.1, 1]}, "scenarios": "1:2", "seeds": 1, "steps": 9, "mlflow": False}
    stacked, alone = (
        seabench.sweep(path, "demo-rul", stack=n, workers=1, out=tmp_path / str(n), **options) for n in (3, 1)
    )
    assert stacked.rmse.is_unique
    assert sorted(stacked.rmse) == pytest.approx(sorted(alone.rmse))
