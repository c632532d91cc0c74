"""Every method's numbers over a few steps, so that no result changes unnoticed. docs/architecture.md says what to do
when one does."""

import json

import pytest
from golden import CASES, FILE, GRIDS, grid_numbers, method_numbers

RECORDED = json.loads(FILE.read_text())


@pytest.mark.parametrize("case", CASES)
def test_a_method_gives_its_recorded_losses_and_outputs(case):
    assert method_numbers(case) == pytest.approx(RECORDED[case], rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("grid", GRIDS)
def test_a_grid_gives_its_recorded_metrics(grid):
    assert grid_numbers(grid) == pytest.approx(RECORDED[grid], rel=1e-3)
