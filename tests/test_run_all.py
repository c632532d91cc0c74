"""The script's own logic, with a stand-in for Python so that nothing is installed or trained."""

import os
import shutil
import subprocess

import pytest
from support import ROOT


@pytest.fixture
def run_all(tmp_path):
    for name in ("run_all.sh", "setup.cfg", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)

    def run(cases, *arguments):
        python = tmp_path / "python"
        python.write_text(
            f"""#!/bin/sh
            echo "$*" >> calls
            case "$*" in {cases} *" venv .venv") mkdir -p .venv/bin && cp "$0" .venv/bin/python ;; esac"""
        )
        python.chmod(0o755)
        environment = os.environ | {"PYTHON": str(python)}
        done = subprocess.run([tmp_path / "run_all.sh", *arguments], env=environment, capture_output=True, text=True)
        return done, (tmp_path / "calls").read_text()

    return run


@pytest.mark.parametrize(
    ("failing", "message"), [("version_info", "too old"), ("ensurepip", "no venv module"), ("install", "pip could not")]
)
def test_it_says_what_is_missing(run_all, failing, message):
    done, _ = run_all(f"*{failing}*) exit 1 ;;")
    assert done.returncode == 2
    assert message in done.stderr


def test_one_missing_data_set_does_not_stop_the_other(run_all):
    done, calls = run_all("*cmapss*) exit 2 ;;", "quick")
    assert done.returncode == 2
    assert "incomplete: cmapss" in done.stderr
    assert "sweep --dataset opportunity --profile quick" in calls
    assert calls.endswith("tables --out out/quick\n")
    assert run_all("", "quick")[1].count("pip install") == 1
