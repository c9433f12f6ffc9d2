"""The ways in which a swallow goes wrong, named as the reader's notes name them."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from hrm_agent.domain.notes import Fault
from hrm_agent.domain.pressures import Pressures
from hrm_agent.simulator.effort import Effort, draw_cough
from hrm_agent.simulator.patient import Anatomy


def spoil_effort(rng: Generator, effort: Effort, fault: Fault | None) -> Effort:
    """Applies the faults that the patient commits."""
    match fault:
        case "double_swallow":
            return replace(effort, onsets_s=(-rng.uniform(1.2, 2.2), 0))
        case "interrupted":
            return replace(effort, onsets_s=(0, rng.uniform(2.9, 4.7)), dci=effort.dci * rng.random())
        case "rapid_swallows":
            onsets = np.cumsum([0, *rng.uniform(1.5, 3.6, rng.integers(3, 6))])
            return replace(effort, onsets_s=tuple(onsets.tolist()), dci=0)
        case "cough":
            return replace(effort, coughs=(draw_cough(rng, rng.uniform(1.5, 9.5)),))
        case "no_swallow":
            return replace(effort, onsets_s=())
    return effort


def sensor_levels(
    rng: Generator, positions_cm: NDArray[np.float64], anatomy: Anatomy, fault: Fault | None
) -> NDArray[np.float64]:
    """Where each sensor lies in the patient."""
    if fault != "catheter_position":
        return positions_cm
    reach_cm = anatomy.les_top_cm - rng.uniform(1, 4)
    shortfall_cm = positions_cm[-1] - reach_cm
    if anatomy.ues_cm + shortfall_cm < 13 and rng.random() < 0.6:
        return np.asarray(positions_cm - shortfall_cm)
    return np.asarray(reach_cm - np.abs(reach_cm - positions_cm))  # Curled: the tip points back up.


def spoil_recording(rng: Generator, swallow: Pressures, onset_s: float, fault: Fault | None) -> Pressures:
    """Applies the faults of the equipment."""
    pressure = swallow.pressure
    sensors = pressure.shape[1]
    match fault:
        case "too_short":
            until = int((onset_s + rng.uniform(4, 11)) * swallow.sample_rate_hz)
            return replace(swallow.part(0, until), onset_s=swallow.onset_s)
        case "sensor_order":
            pressure = pressure[:, ::-1]
        case "sensor_repaired" | "sensors_failed":
            pressure = pressure.copy()
            broken = 1 if fault == "sensor_repaired" else sensors // 3
            for sensor in rng.choice(np.arange(sensors // 5, sensors - 1), broken, replace=False):
                trace = pressure[:, sensor]
                ways: list[ArrayLike] = [np.nan, 0, rng.uniform(-20, 200), trace - rng.uniform(50, 90)]
                pressure[:, sensor] = ways[rng.integers(len(ways))]
    return replace(swallow, pressure=pressure)
