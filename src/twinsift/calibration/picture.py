"""The plot as a picture file."""

from __future__ import annotations

from typing import TYPE_CHECKING

from twinsift.errors import InputError, import_extra
from twinsift.locations import Place

if TYPE_CHECKING:
    from twinsift.calibration.result import Calibration
    from twinsift.io import Outputs

_FORMATS = (".png", ".svg", ".pdf")


def checked_format(path: Place) -> str:
    """The format that a name stands for, if it can be drawn."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path} has no known picture format. Use one of {' '.join(_FORMATS)}.")
    import_extra("matplotlib", "plot", "Drawing a plot")
    return path.suffix.lower()[1:]


def write_plot(outputs: Outputs, path: Place, found: Calibration) -> None:
    kind = checked_format(path)
    from twinsift.calibration.plot import draw

    with outputs.open(path) as stream:
        draw(found).savefig(stream, format=kind, dpi=150)
