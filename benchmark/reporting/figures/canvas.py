"""What all figures share: the style, a grid of panels, the small print, and saving."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterable, Sequence

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

SMALL = 6
"""The font size of the small print and of crowded ticks."""
LETTERS_PER_INCH = 15
SMALL_LETTERS_PER_INCH = 21
LINE_INCHES = 0.14
MARGIN_INCHES = 0.06

styled = mpl.rc_context(
    {
        "text.parse_math": False,  # a `$` in a user's text is a dollar
        "pdf.fonttype": 42,  # publishers refuse the default, Type 3
        "font.size": 8,
        "axes.titlesize": 8,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "legend.fontsize": 7,
        "xtick.labelsize": 7,
        "ytick.labelsize": 7,
    }
)


@styled
def rendered(figure: Figure, forms: Sequence[str], dpi: int) -> dict[str, bytes]:
    """The figure as a file of each form, `png` or `pdf`. The picture grows to hold every label, so none is cut."""
    files = {}
    figure.set_dpi(dpi)  # text is measured at the size at which it is drawn
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of glyphs that the font lacks
        frame = figure.get_tightbbox().padded(MARGIN_INCHES)
        for form in forms:
            content, metadata = io.BytesIO(), {"CreationDate": None} if form == "pdf" else None
            figure.savefig(content, format=form, dpi=dpi, metadata=metadata, bbox_inches=frame)
            files[form] = content.getvalue()
    return files


def wrapped(text: str, inches: float) -> str:
    return textwrap.fill(text, int(inches * LETTERS_PER_INCH))


def panels(titles: Sequence[str], across: int, width: float, height: float, gap: float) -> tuple[Figure, list[Axes]]:
    """A panel for each title, of `width` by `height` inches, with `gap` inches between them for their ticks.

    The places are fixed, as automatic layout takes longer than the drawing.
    """
    titles = [wrapped(title, width) for title in titles]
    across = min(across, len(titles))
    down = math.ceil(len(titles) / across)
    leading = gap + LINE_INCHES * max(len(title.splitlines()) for title in titles)
    figure = Figure((across * (width + gap) - gap, down * (height + leading) - leading))
    figure.subplots_adjust(0, 0, 1, 1, gap / width, leading / height)
    made = [figure.add_subplot(down, across, index + 1) for index in range(len(titles))]
    for axes, title in zip(made, titles):
        axes.set_title(title, y=1)  # a given place saves searching for one
    return figure, made


def share_scale(made: Sequence[Axes], across: int) -> None:
    xs, ys = [x for axes in made for x in axes.get_xlim()], [y for axes in made for y in axes.get_ylim()]
    for axes in made:
        axes.set(xlim=(min(xs), max(xs)), ylim=(min(ys), max(ys)))
    hide_inner_ticks(made, across)


def hide_inner_ticks(made: Sequence[Axes], across: int) -> None:
    """Only the left and the lowest panels keep theirs: ticks are slow to draw."""
    for index, axes in enumerate(made):
        if index % across:
            axes.yaxis.set_visible(False)
        if index + across < len(made):
            axes.xaxis.set_visible(False)


def small_print(figure: Figure, sentences: Iterable[str]) -> None:
    """Write below all that the figure shows so far."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        shown = figure.get_tightbbox()
    text = textwrap.fill(" ".join(filter(None, sentences)), int(max(shown.width, 3) * SMALL_LETTERS_PER_INCH))
    # As shares of the figure: saving moves the origin, and a place in inches would not move with it.
    width, height = figure.get_size_inches()
    figure.text(shown.x0 / width, (shown.y0 - 0.08) / height, text, va="top", size=SMALL, color="0.3")


def name_ticks(axis: mpl.axis.Axis, names: Sequence[str], inches: float, rotation: int = 0) -> None:
    """Whole names, at as many of the places 0, 1, 2... as an axis of this length has room for."""
    places = range(0, len(names), math.ceil(len(names) / (inches * 11)))
    axis.set_ticks(places, [names[place] for place in places], size=SMALL, rotation=rotation)
