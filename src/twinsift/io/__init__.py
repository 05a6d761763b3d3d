"""Files, frames and lists in; files out."""

from twinsift.io.loading import load
from twinsift.io.outputs import Outputs
from twinsift.io.source import Source

__all__ = ["Outputs", "Source", "load"]
