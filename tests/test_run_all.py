"""The script's own logic, with a stand-in for Python so that nothing is installed or trained."""

import os
import shutil
import subprocess

import pytest
from support import ROOT


@pytest.fixture
def run_all(tmp_path):
    for name in ("run_all.sh", "setup.cfg", "constraints.txt", ".python-version"):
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


@pytest.mark.parametrize(("version_check", "kept"), [("exit 0", True), ("exit 1", False)])
def test_an_environment_is_made_anew_only_if_its_python_is_too_old(run_all, tmp_path, version_check, kept):
    programs = tmp_path / ".venv" / "bin"
    programs.mkdir(parents=True)
    (programs / "python").write_text(f"#!/bin/sh\n{version_check}")
    (programs / "python").chmod(0o755)
    (programs / "other").touch()
    assert run_all("", "setup")[0].returncode == 0
    assert (programs / "other").exists() == kept


def test_one_missing_data_set_does_not_stop_the_other(run_all):
    done, calls = run_all("*cmapss*) exit 2 ;;", "quick")
    assert done.returncode == 2
    assert "incomplete: cmapss" in done.stderr
    assert "sweep --dataset opportunity --profile quick" in calls
    assert calls.endswith("tables --out out/quick\n")
    assert run_all("", "quick")[1].count("pip install") == 1
