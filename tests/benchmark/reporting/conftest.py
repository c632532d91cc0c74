from dataclasses import replace

import pytest
from support import plan

from seabench.storage.record import Context, Crashed, Finished, Record
from seabench.storage.revisions import shipped_code_of


@pytest.fixture(scope="module")
def record():
    """Makes a stored run with the given RMSE, or a failed one."""
    [template] = plan(["Source"], "demo-rul").runs()

    def make(algorithm, target, seed, rmse, fingerprint="data", **changes):
        run = replace(template, algorithm=algorithm, target=target, seed=seed, **{"domains": {}} | changes)
        run = replace(run, code=changes.get("code", shipped_code_of(run)))
        outcome = Crashed("no memory") if rmse is None else Finished({"rmse": rmse, "score": 10 * rmse})
        return Record(run.id, run, outcome, Context("regression", "quick", fingerprint, bound=algorithm == "Target"))

    return make
