"""Flags that several commands share. Each is also a key of the config file and an HRM_* variable."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from hrm_agent.errors import HrmError

Callback = Callable[..., Any]
Flags = dict[str, tuple[str | None, str]]
"""By setting: what its value looks like (None for a switch), and its help."""

EX_CONFIG = 78
"""The exit status after which systemd does not start the agent again."""

_STATION: Flags = {"station": ("NAME", "The procedure room.  [default: room1]")}
_BROKER: Flags = {
    "broker": ("URL", "mqtt://HOST:PORT, or mqtts:// for TLS.  [default: mqtt://127.0.0.1:1883]"),
    **_STATION,
    "username": ("NAME", "For the broker."),
    "password_file": ("FILE", "Holds the password for the broker."),
    "ca_file": ("FILE", "The authority that signed the broker's certificate.  [default: the system's]"),
    "cert_file": ("FILE", "A client certificate."),
    "key_file": ("FILE", "Its private key."),
    "allow_unencrypted_broker": (None, "Accept a broker on another machine without TLS."),
    "mqtt_version": ("auto|5|3.1.1", "auto tries 5, then 3.1.1.  [default: auto]"),
}
_STATE: Flags = {"state_dir": ("DIR", "Holds the studies.  [default: ~/.local/state/hrm-agent/STATION]")}
AGENT: Flags = {
    "system": (
        "SYSTEM",
        "medtronic, laborie, diversatek or water-perfused. Sets the IRP cut-offs.  [required]",
    ),
    **_BROKER,
    **_STATE,
    "models": ("DIR", "A bundle from hrm-convert, for new studies.  [default: the shipped one]"),
    "http": ("HOST:PORT", "Where the screen listens, or off.  [default: 127.0.0.1:8036]"),
    "http_token_file": ("FILE", "Holds the screen's password, which any address but loopback needs."),
    "http_hosts": ("NAME,...", "Further host names that the screen answers to, as behind a proxy."),
    "primary_position": ("supine|upright", "The position that decides the diagnosis.  [default: supine]"),
    "supine_swallows": ("N", "Needed for a final diagnosis.  [default: 10]"),
    "upright_swallows": ("N", "Needed for a final diagnosis.  [default: 5]"),
    "supine_cutoff_mmhg": ("MMHG", "Overrides the system's IRP cut-off."),
    "upright_cutoff_mmhg": ("MMHG", "Overrides the system's IRP cut-off."),
    "further_tests": ("STEP,...", "The tests that the nurse is guided through, or none."),
    "retention_days": ("N", "Delete studies this long after their last change. Without it, all are kept."),
    "log_format": ("auto|json|text", "auto is text on a terminal, and JSON elsewhere.  [default: auto]"),
}

models_option = click.option(
    "--models",
    type=click.Path(path_type=Path),
    envvar="HRM_MODELS",
    metavar="DIR",
    help="A bundle from hrm-convert.  [default: the shipped one]",
)


def _options(
    flags: Flags, convert: Callable[[Path | None, dict[str, Any]], dict[str, Any]]
) -> Callable[[Callback], Callback]:
    """Adds the flags, and hands the command what `convert` makes of them in their place."""

    def decorate(command: Callback) -> Callback:
        @functools.wraps(command)
        def converted(config: Path | None, **arguments: Any) -> Any:
            given = {name: arguments.pop(name) for name in flags}
            return command(**arguments, **convert(config, given))

        for name, (metavar, text) in reversed(flags.items()):
            flag = f"--{name.replace('_', '-')}"
            click.option(flag, metavar=metavar, is_flag=metavar is None, default=None, help=text)(converted)
        return click.option(
            "--config",
            type=click.Path(path_type=Path),
            envvar="HRM_CONFIG",
            metavar="FILE.toml",
            help="Settings.",
        )(converted)

    return decorate


def _broker(config: Path | None, flags: dict[str, Any]) -> dict[str, Any]:
    from hrm_agent.broker.settings import BrokerSettings
    from hrm_agent.service.settings import load

    return {"broker": load(BrokerSettings, config, flags)}


def _state(config: Path | None, flags: dict[str, Any]) -> dict[str, Any]:
    from hrm_agent.service.settings import StoreSettings, load

    return {"state_dir": load(StoreSettings, config, flags).folder}


def _room(config: Path | None, flags: dict[str, Any]) -> dict[str, Any]:
    from hrm_agent.service.settings import StoreSettings, load

    settings = load(StoreSettings, config, flags)
    # A folder that is given alone need not be the default station's.
    named = "station" in settings.model_fields_set or not settings.state_dir
    return {"state_dir": settings.folder, "station": settings.station if named else None}


broker_options = _options(_BROKER, _broker)
state_options = _options(_STATE | _STATION, _state)
room_options = _options(_STATE | _STATION, _room)
agent_options = _options(AGENT, lambda config, flags: {"config": config, "flags": flags})


@contextmanager
def no_restart(but_for: type[HrmError] | tuple[()] = ()) -> Iterator[None]:
    """For errors that starting again cannot mend."""
    try:
        yield
    except but_for:
        raise
    except HrmError as error:
        fatal = click.ClickException(str(error))
        fatal.exit_code = EX_CONFIG  # type: ignore[misc]
        raise fatal from None
