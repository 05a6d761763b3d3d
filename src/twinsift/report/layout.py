"""The page's template, or the user's own, filled in."""

from __future__ import annotations

import base64
import hashlib
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from twinsift.errors import InputError
from twinsift.report.content import embedded

_PAGE = Path(__file__).parent / "page"
# They make one script, in this order. A view adds itself to `views`.
_SCRIPTS = (
    *("dom", "run", "marks", "csv", "diff", "pair", "graph", "overview", "timeline"),
    "views/stories",
    *("views/groups", "views/misses", "views/items", "views/repeats", "views/marks"),
    "main",
)


class Layout:
    """A template that has been read, so that its faults show before the work is done."""

    def __init__(self, template: Path | None = None, built_in: str = "report") -> None:
        self._path = template
        folders = [] if template is None else [template.expanduser().parent]
        own = jinja2.PrefixLoader({"twinsift": jinja2.FileSystemLoader(_PAGE)})
        environment = SandboxedEnvironment(
            loader=jinja2.ChoiceLoader([own, jinja2.FileSystemLoader(folders, "utf-8-sig")]),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters["thousands"] = "{:,}".format
        with self._faults():
            name = f"twinsift/{built_in}.html" if template is None else template.name
            self._template = environment.get_template(name)

    def render(self, variables: dict[str, Any], data: dict[str, Any] | None = None) -> str:
        """`data` is for the page's script."""
        assets = {} if data is None else _assets(data)
        with self._faults():
            return self._template.render(variables, _page=assets)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except Exception as fault:  # A template's expressions may raise anything.
            if self._path is None:
                raise
            if isinstance(fault, jinja2.TemplateNotFound):
                raise InputError(
                    f"Cannot use the template {self._path}: there is no file {fault.name}. "
                    'The built-in page is "twinsift/report.html".'
                ) from None
            frames = traceback.extract_tb(fault.__traceback__)
            lines = [f.lineno for f in frames if Path(f.filename).name == self._path.name]
            where = f", line {lines[-1]}" if lines else ""
            problem = " ".join(str(fault).split()).rstrip(".")
            raise InputError(f"Cannot use the template {self._path}{where}: {problem}.") from None


def _assets(data: dict[str, Any]) -> dict[str, Markup]:
    script = "\n".join((_PAGE / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "img-src data:; font-src data:; base-uri 'none'; form-action 'none'"
    )
    style = (_PAGE / "style.css").read_text("utf-8")
    found = {"policy": policy, "style": style, "script": script, "data": embedded(data)}
    return {name: Markup(text) for name, text in found.items()}
