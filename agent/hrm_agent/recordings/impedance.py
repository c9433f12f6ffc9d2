"""A file's impedance, in kΩ and at known levels. Where it cannot be had, a notice says why."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hrm_agent.contract.messages import MAX_CHANNEL_REACH_CM, MAX_SENSORS, MIN_APART_CM, MIN_CHANNELS
from hrm_agent.domain.pressures import Floats, Impedance
from hrm_agent.recordings.columns import AIR_KILOOHM, Family, sampled

_OHM = 0.001
_BOLUS_KILOOHM = 0.05
"""Not even saline conducts so well that a catheter usually reads less."""
_OPEN_KILOOHM = 10_000
"""A reading beyond this is that of a broken wire."""


@dataclass(frozen=True, eq=False)
class Channels:
    """Impedance as a file gives it."""

    values: Floats
    """A row for each row of the pressures, top channel first."""
    kiloohm_per_unit: float | None = None
    positions_cm: Sequence[float] | None = None
    """From the top sensor, where the columns are named by their level."""
    usual_cm: Sequence[float] | None = None
    """Where this console's channels lie, unless the user knows better."""
    assumed: str | None = None
    """What the user should know of their order or levels, if they are kept."""

    @classmethod
    def of(cls, family: Family, values: Floats, top_cm: float | None = None) -> Channels:
        """`top_cm` is the level in the top sensor's name, if it has one."""
        if not family.by_level:
            return cls(values, family.kiloohm_per_unit)
        levels_cm = [each - (top_cm or 0) for each in sorted(family.columns)]
        assumed = "The levels of the impedance columns were taken as cm below the top sensor."
        return cls(values, family.kiloohm_per_unit, levels_cm, assumed=assumed if top_cm is None else None)


class _Unusable(Exception):
    """Its text ends the sentence that says that the impedance was left out."""


def left_out(columns: int) -> list[str]:
    """The notice for columns that are not those of the one set that is read."""
    notice = f"Columns that may hold impedance were left out: {columns}. Name one set Z1, Z2, ... to keep it."
    return [notice] * bool(columns)


def settle_impedance(
    channels: Channels | None, given_cm: Sequence[float] | None, tip_cm: float, notices: list[str]
) -> Impedance | None:
    if channels is None:
        if given_cm:
            notices.append("No impedance was found in the file, so --impedance-positions was not applied.")
        return None
    told = [channels.assumed] if channels.assumed else []
    try:
        scale = _kiloohm_per_unit(channels, told)
        positions_cm = _positions_cm(channels, given_cm, tip_cm, told)
    except _Unusable as reason:
        notices.append(f"The impedance ({channels.values.shape[1]} channels) was left out: {reason}")
        return None
    notices += told
    kiloohm = channels.values * np.float32(scale)
    kiloohm[(kiloohm <= 0) | (kiloohm > _OPEN_KILOOHM)] = np.nan
    if dead := int(np.isnan(kiloohm).all(axis=0).sum()):
        notices.append(f"Impedance channels with no readings: {dead}.")
    return Impedance(kiloohm, np.array(positions_cm, float))


def _kiloohm_per_unit(channels: Channels, told: list[str]) -> float:
    seen = sampled(channels.values)
    readings = seen[np.isfinite(seen) & (seen != 0)]
    if not len(readings):
        raise _Unusable("its columns hold no readings.")
    usual, stated = float(np.median(readings)), channels.kiloohm_per_unit
    scales = [stated] if stated else [1, _OHM]
    scale = next((each for each in scales if _BOLUS_KILOOHM < usual * each < AIR_KILOOHM), None)
    if scale is None:
        raise _Unusable(f"its values do not fit an esophagus in {'the unit given' if stated else 'Ω or kΩ'}.")
    if not stated:
        told.append(f"The impedance has no unit. By its values, it was taken as {'k' * (scale == 1)}Ω.")
    return scale


def _positions_cm(
    channels: Channels, given_cm: Sequence[float] | None, tip_cm: float, told: list[str]
) -> Sequence[float]:
    count, own_cm = channels.values.shape[1], channels.positions_cm
    if not MIN_CHANNELS <= count <= MAX_SENSORS:
        raise _Unusable(f"{MIN_CHANNELS} to {MAX_SENSORS} can be read.")
    if own_cm and given_cm and list(own_cm) != list(given_cm):
        told.append("The file gives its own impedance positions, so --impedance-positions was not applied.")
    if not (positions_cm := own_cm or given_cm or channels.usual_cm):
        raise _Unusable(
            "the file does not say where they are. Give --impedance-positions: their distances in cm from "
            "the top pressure sensor, such as 1,3,5,..."
        )
    if len(positions_cm) != count:
        raise _Unusable(f"--impedance-positions gives {len(positions_cm)}.")
    crowded = np.diff(positions_cm).min() < MIN_APART_CM
    if crowded or max(-positions_cm[0], positions_cm[-1] - tip_cm) > MAX_CHANNEL_REACH_CM:
        source = "the levels in their names" if own_cm else "--impedance-positions"
        raise _Unusable(f"{source} must lie along the catheter, in cm like its pressure sensors.")
    if not (own_cm or given_cm):
        first, second, *_, last = positions_cm
        told.append(
            f"The file does not say where its impedance channels are: taken as the usual {first:g}, "
            f"{second:g}, ... {last:g} cm. For others, give --impedance-positions."
        )
    return positions_cm
