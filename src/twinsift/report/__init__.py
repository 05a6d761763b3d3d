"""A run as one HTML page that works offline."""

from __future__ import annotations

from twinsift.report.content import page_data
from twinsift.report.glance import glance
from twinsift.report.layout import Layout
from twinsift.report.run import Run
from twinsift.report.stories import listing
from twinsift.report.variables import variables

__all__ = ["Layout", "Run", "glance", "page"]


def page(run: Run, layout: Layout) -> str:
    """The whole report."""
    stories = None if run.catalogue is None else listing(run.catalogue, run.table["keep"])
    data = page_data(run, stories)
    # A file's name may hold what is not Unicode.
    return layout.render(variables(run, data, stories), data).encode(errors="replace").decode()
