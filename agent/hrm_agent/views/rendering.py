"""Fills the templates. Everything put into them is escaped."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import get_args
from urllib.parse import urlencode

import jinja2
import pybase64

from hrm_agent.chicago import thresholds
from hrm_agent.domain import vocabulary
from hrm_agent.domain.vocabulary import LandmarkName, MovableLandmark
from hrm_agent.views import further, impedance, plot, wording
from hrm_agent.views.measures import fixed

STYLES = Path(__file__).with_name("static")
LOADER = jinja2.PackageLoader(__package__)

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


templates = jinja2.Environment(
    loader=LOADER,
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals.update(
    thresholds=thresholds,
    vocabulary=vocabulary,
    url=url,
    wording=wording,
    further=further,
    impedance=impedance,
    LANDMARK_NAMES=LANDMARK_NAMES,
    MOVABLE=get_args(MovableLandmark),
    COLOURS=plot.COLOURS,
    LOWEST_MMHG=plot.LOWEST_MMHG,
    HIGHEST_MMHG=plot.HIGHEST_MMHG,
)
templates.filters.update(
    fixed=fixed,
    percent=wording.percent,
    headline=wording.headline,
    upper_first=lambda text: text[:1].upper() + text[1:],
    plain="{:g}".format,
    moment=lambda moment: _local(moment, "%Y-%m-%d %H:%M %Z"),
    clock=lambda moment: _local(moment, "%b %d, %H:%M:%S"),
    data_url=lambda png: f"data:image/png;base64,{pybase64.b64encode_as_string(png)}",
    css_text=lambda text: "".join(f"\\{ord(character):06x}" for character in text),
)


def render_in_pieces(template: str, /, **values: object) -> Iterator[str]:
    pieces = templates.get_template(template).stream(values)
    pieces.enable_buffering(50)
    return pieces
