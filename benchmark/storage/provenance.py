"""The versions of the code that made a result."""

import functools
import json
import subprocess
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path


@functools.cache
def provenance() -> dict[str, str]:
    versions = {name: metadata.version(name) for name in ("seabench", "torch", "numpy", "scikit-learn")}
    revision = "unknown"
    with suppress(OSError, KeyError, ValueError, subprocess.SubprocessError):
        checkout = Path(__file__).resolve().parents[2]
        if (checkout / ".git").exists():
            command = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
            revision = subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=True).stdout.strip()
        else:
            origin = metadata.distribution("seabench").read_text("direct_url.json")
            revision = json.loads(origin or "{}")["vcs_info"]["commit_id"]
    return {**versions, "python": sys.version.split()[0], "revision": revision}
