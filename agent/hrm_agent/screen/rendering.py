"""Fills the templates. Everything put into them is escaped."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import get_args
from urllib.parse import urlencode

import jinja2
import pybase64

from hrm_agent import labels
from hrm_agent.findings import LandmarkName, MovableLandmark
from hrm_agent.screen import plot
from hrm_agent.screen.measures import fixed
from hrm_agent.wording import percent

STATIC = Path(__file__).with_name("static")

LANDMARK_NAMES: dict[LandmarkName, tuple[str, str]] = {
    "ues": ("UES", "Upper sphincter"),
    "transition": ("TZ", "Transition zone"),
    "les_top": ("LES top", "Top of the lower sphincter"),
    "les_bottom": ("LES end", "End of the lower sphincter"),
    "diaphragm": ("CD", "Crural diaphragm"),
    "inversion": ("PIP", "Pressure inversion point"),
    "gastric": ("Gastric", "Gastric reference"),
}
"""On the plot, and in full."""


def url(path: str, **query: object) -> str:
    """Ids go in the query, since in a path an id such as ".." would not survive."""
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given)}" if given else path


def _local(moment: datetime, layout: str) -> str:
    return moment.astimezone().strftime(layout)


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(
    labels=labels,
    url=url,
    LANDMARK_NAMES=LANDMARK_NAMES,
    MOVABLE=get_args(MovableLandmark),
    COLOURS=plot.COLOURS,
    LOWEST_MMHG=plot.LOWEST_MMHG,
    HIGHEST_MMHG=plot.HIGHEST_MMHG,
)
_templates.filters.update(
    fixed=fixed,
    percent=percent,
    plain="{:g}".format,
    moment=lambda moment: _local(moment, "%Y-%m-%d %H:%M %Z"),
    clock=lambda moment: _local(moment, "%b %d, %H:%M:%S"),
    data_url=lambda png: f"data:image/png;base64,{pybase64.b64encode_as_string(png)}",
    css_text=lambda text: "".join(f"\\{ord(character):06x}" for character in text),
)


def load_templates() -> None:
    """Compiles the live screen now, so that the first swallow does not wait for it."""
    for name in ("live.html", "plot.html", "verdict.html", "corrections.html"):
        _templates.get_template(name)


def render(template: str, /, **values: object) -> str:
    return _templates.get_template(template).render(values)


def render_in_pieces(template: str, /, **values: object) -> Iterator[str]:
    pieces = _templates.get_template(template).stream(values)
    pieces.enable_buffering(50)
    return pieces
