"""The docs' commands and snippets run, and the methods page agrees with the registry."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

from seabench.algorithms import ALGORITHMS
from seabench.backbones import BACKBONES
from seabench.cli import build_parser
from seabench.planning.settings import open_settings

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def fenced(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in found if language in languages]


@pytest.mark.parametrize("page", [page for page in PAGES if fenced(page, "sh", "python")], ids=lambda page: page.name)
def test_the_examples_run_outside_the_checkout(page, tmp_path):
    """`sh` and `python` blocks run in order. `bash` and `py` blocks need real data or a cluster."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in fenced(page, "sh", "python"):
        if named := re.match(r"# (\w+\.py)\n", code):
            assert len(code.splitlines()) <= 40
            (tmp_path / named[1]).write_text(code)
            continue
        line = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, code + done.stderr
        assert "logging failed" not in done.stdout
        assert "Warning" not in done.stderr, done.stderr


def test_the_other_commands_parse():
    scripts = [code for page in PAGES for _, code in fenced(page, "bash")]
    scripts += [path.read_text() for path in ROOT.glob("results/*/rebuild.sh")]
    commands = [line for code in scripts for line in re.findall(r"\bseabench (.*)", code.replace("\\\n", ""))]
    assert len(commands) > 5
    for line in commands:
        build_parser().parse_args([word for word in shlex.split(line, comments=True) if word not in ("$@", "${@:2}")])


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_methods_page_is_the_registry():
    text = (ROOT / "docs" / "methods.md").read_text()
    rows = [
        [cell.strip() for cell in line.split("|")[1:5]]
        for line in text.partition("\n## ")[0].splitlines()
        if line.startswith("| ")
    ]
    expected = []
    for algorithm in (algorithm for algorithm in ALGORITHMS if not algorithm.variant_of):
        tasks = " ".join(task[0].upper() for task in algorithm.tasks) + "†" * algorithm.extended_to_regression
        expected.append(
            [algorithm.name, algorithm.paper, tasks, " ".join(f"`{key}`" for key in open_settings(algorithm))]
        )
    assert sorted(rows[1:]) == sorted(expected)
    assert all(algorithm.name in text for algorithm in ALGORITHMS)
    assert all(f"| `{backbone.name}` |" in text for backbone in BACKBONES)
