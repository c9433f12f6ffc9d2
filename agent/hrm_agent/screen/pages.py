"""The screen's own templates, on top of those that it shares with the report."""

from pathlib import Path

import jinja2

from hrm_agent.views import rendering

STATIC = Path(__file__).with_name("static")

_templates = rendering.templates.overlay(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader(__package__), rendering.LOADER])
)


def load_templates() -> None:
    """Compiles the live screen now, so that the first swallow does not wait for it."""
    for name in ("live.html", "plot.html", "verdict.html", "corrections.html"):
        _templates.get_template(name)


def render(template: str, /, **values: object) -> str:
    return _templates.get_template(template).render(values)
