"""`swallow` messages as a console's own code would write them."""

import base64
import functools
from dataclasses import replace

import numpy as np

from hrm_agent.simulator import simulate_study


@functools.cache
def simulated(seed=1, diagnosis="normal", supine=10):
    return simulate_study(seed, diagnosis, supine=supine).swallows


@functools.cache
def spoilt(fault, count=1):
    return simulate_study(
        1, "normal", supine=count + 1, upright=0, faults=dict.fromkeys(range(count), fault)
    ).swallows[:count]


@functools.cache
def on_a_long_catheter():
    """Ten swallows of a patient whom 36 of the sensors would span with 5 cm to spare at the top."""
    studies = (
        simulate_study(seed, "normal", catheter_cm=np.arange(41), sample_rate_hz=20, upright=0)
        for seed in range(99)
    )
    return next(
        each.swallows
        for each in studies
        if (at := each.swallows[0].truth.landmarks_cm)["ues"] > 6.5 and at["gastric"] < 35
    )


def advanced(each, by_cm):
    """One of those, as 36 sensors record it once they have been pushed this much further in."""
    pressure = each.swallow.pressure[:, by_cm : by_cm + 36]
    return replace(
        each, swallow=replace(each.swallow, pressure=pressure, sensor_positions_cm=np.arange(36.0))
    )


def packed(pressure):
    samples = np.round(np.nan_to_num(pressure).astype(float) * 10).astype("<i2")
    return {
        "dtype": "int16",
        "scale": 0.1,
        "sensors": pressure.shape[1],
        "base64": base64.b64encode(samples).decode(),
    }


def rows(pressure):
    return (np.round(np.nan_to_num(pressure).astype(float) * 10) / 10).tolist()


def message(each, swallow_id, study_id="S", form=packed, **more):
    return {
        "study_id": study_id,
        "swallow_id": swallow_id,
        "position": each.position,
        "sample_rate_hz": each.swallow.sample_rate_hz,
        "onset_s": each.swallow.onset_s,
        "pressure": form(each.swallow.pressure),
        **more,
    }


def study(study_id="S", seed=1, diagnosis="normal"):
    return [message(each, str(n), study_id) for n, each in enumerate(simulated(seed, diagnosis), 1)]
