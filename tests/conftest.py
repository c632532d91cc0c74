import os
import socket
from pathlib import Path

import pytest
import torch
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory, closed_port):
    """A cache of the tests' own, and download addresses that lead to a closed port on this machine."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEABENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        for name in ("CMAPSS", "OPPORTUNITY", "DSADS", "UCIHAR", "WISDM", "HHAR", "SLEEP_EDF", "MFD"):
            patch.setenv(f"SEABENCH_{name}_URL", f"http://127.0.0.1:{closed_port}/data.zip")
        patch.setenv("NO_PROXY", "127.0.0.1")
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        yield


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds one public data set, by its name."""

    def folder(name):
        if not os.environ.get("SEABENCH_DATA"):
            pytest.skip("needs real data: set SEABENCH_DATA")
        if not (path := Path(os.environ["SEABENCH_DATA"], name).resolve()).is_dir():
            pytest.skip(f"needs real data: SEABENCH_DATA has no folder {name}")
        return path

    return folder
