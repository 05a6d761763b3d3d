"""Files, frames and lists in; files out."""

from twinsift.io.outputs import Outputs
from twinsift.io.source import Source, load

__all__ = ["Outputs", "Source", "load"]
