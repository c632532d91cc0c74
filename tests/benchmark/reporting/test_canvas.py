import io

import numpy as np
from PIL import Image

from seabench.reporting.figures.canvas import panels, small_print, to_bytes


def test_the_small_print_is_in_the_saved_picture():
    figure, _ = panels(["a panel"], across=1, width=2, height=1, gap=0)
    without = Image.open(io.BytesIO(to_bytes(figure))).height
    small_print(figure, ["An oracle chose its settings."])
    added = np.asarray(Image.open(io.BytesIO(to_bytes(figure))).convert("L"))[without:]
    assert added.min() < 128
