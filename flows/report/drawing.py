"""One look for all figures, and the one way to save them. Nothing here touches pyplot or a display."""

import re
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from baserate.flows.files import replacing, when_new
from baserate.priors.errors import InputError
from baserate.store.atomic import PUBLIC

# Okabe and Ito's colours, which stay apart under colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY)
INK, GREY = "#222222", "#777777"
FORMATS = ("png", "svg", "pdf")


def new_figure(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] = (6.4, 4.2), **options: Any
) -> tuple[Figure, Any]:
    """A figure of `size` inches and its axes, as `Figure.subplots` gives them for the `options`."""
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=9)
    return figure, axes


def plain(text: object) -> str:
    """A user's text for a title or label: matplotlib would read what is between two dollar signs as a formula."""
    return re.sub(r"[\x00-\x1f\x7f]", " ", str(text)).replace("$", r"\$")


def render(figure: Figure, file_format: str) -> bytes:
    """The same figure always gives the same bytes."""
    buffer = BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
    with rc_context({"svg.hashsalt": "baserate"}):
        figure.savefig(buffer, format=file_format, dpi=130, metadata=undated)
    return buffer.getvalue()


def save_figure(figure: Figure, path: Path | str, access: int = PUBLIC) -> None:
    """Writes the format that the file's ending names. `access` is the most that a new file may allow."""
    path = Path(path)
    file_format = path.suffix.lower().removeprefix(".")
    if file_format not in FORMATS:
        raise InputError(f"Cannot draw to {path}: end the name with .png, .svg or .pdf.")
    content = render(figure, file_format)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, when_new(path, access)) as draft:
        draft.write_bytes(content)
