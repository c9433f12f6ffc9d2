"""Swallows drawn from plain shapes, so that their measures can be worked out on paper.

They owe nothing to the simulator, whose labels come from the functions under test.
"""

from dataclasses import replace

import numpy as np

from hrm_agent.domain.findings import Learned, Measured, Reading
from hrm_agent.domain.notes import Note
from hrm_agent.domain.pressures import Impedance, Pressures
from hrm_agent.domain.vocabulary import PRESSURIZATIONS, SWALLOW_TYPES

UES_CM, LES_CM, GASTRIC_MMHG = 4, 29, 8
BODY_CM = (11.5, 27.5)


def inside(values, low, high):
    return (values >= low) & (values < high)


def drawn(
    *,
    wave_mmhg=90,
    wave_s=3,
    leaves_s=3,
    arrives_s=7,
    gap_cm=(0, 0),
    ues_mmhg=70,
    les_mmhg=25,
    relaxed_mmhg=5,
    diaphragm_cm=LES_CM,
    lift_cm=0,
    breathing=True,
    onsets_s=(0,),
    positions_cm=None,
    rate_hz=50,
    extra=None,
    before_s=4,
    after_s=20,
    opens_s=0.5,
):
    """Times count from the onset. `extra(t, z)` gives pressures that show wherever they are higher."""
    z = np.arange(36.0) if positions_cm is None else np.array(positions_cm, float)
    t = (np.arange(round((before_s + after_s) * rate_hz))[:, None] + 0.5) / rate_hz - before_s
    breath = breathing * np.sin(2 * np.pi * t / 4)
    pressure = (z > LES_CM) * GASTRIC_MMHG + breath * np.where(z >= diaphragm_cm, 1.5, -3.0 * (z > UES_CM))

    def raise_to(mmhg):
        np.maximum(pressure, np.where(mmhg > 0, mmhg, -np.inf), out=pressure)

    open_ues = sum((inside(t, at, at + 0.7) for at in onsets_s), np.zeros_like(t))
    raise_to(inside(z, UES_CM - 1, UES_CM + 1.1) * (ues_mmhg - (ues_mmhg - 2) * open_ues))
    for at in onsets_s:
        raise_to((z < UES_CM - 1) * 100 * np.exp(-(((t - at - 0.5) / 0.2) ** 2)))
        raise_to(inside(z, UES_CM + 1, 10.5) * 70 * inside(t - at - (z - UES_CM) * 0.25, 0.6, 1.8))
    front_s = np.interp(z, (12, 26), (leaves_s, arrives_s))
    raise_to(inside(z, *BODY_CM) * ~inside(z, *gap_cm) * inside(t - front_s, 0, wave_s) * wave_mmhg)
    level_cm = LES_CM - lift_cm * np.interp(t, (1, 4, 11, 14), (0, 1, 1, 0))
    tone = np.where(inside(t, opens_s, 9) & bool(onsets_s), relaxed_mmhg, les_mmhg)
    raise_to(inside(z - level_cm, -1.1, 1.1) * (GASTRIC_MMHG + 1.5 * breath + tone))
    if diaphragm_cm > LES_CM:
        raise_to(inside(z - diaphragm_cm, -0.6, 0.6) * (GASTRIC_MMHG + 18 * breath))
    if extra:
        raise_to(extra(t, z))
    pressure += np.random.default_rng(0).normal(0, 0.3, pressure.shape)
    return Pressures(pressure.astype(np.float32), rate_hz, z, float(before_s))


def drawn_run(swallows=5, apart_s=2.5, **shape):
    """The last swallow is at time zero, and the mark at the first, 6 s into the window."""
    onsets_s = tuple(apart_s * (n + 1 - swallows) for n in range(swallows))
    run = drawn(onsets_s=onsets_s, opens_s=onsets_s[0] + 0.5, before_s=6 - onsets_s[0], **shape)
    return replace(run, onset_s=6.0)


def drawn_baseline(**shape):
    return drawn(**{"onsets_s": (), "wave_mmhg": 0, "before_s": 1, "after_s": 32} | shape)


def drawn_leg_raise(stomach_mmhg=20, esophagus_mmhg=15, seconds=5, **shape):
    still = drawn(**{"onsets_s": (), "wave_mmhg": 0, "before_s": 10, "after_s": 15} | shape)
    t, z = times_s(still), still.sensor_positions_cm
    rise = inside(t, 0, seconds) * np.where(z >= LES_CM, stomach_mmhg, (z > UES_CM + 1) * esophagus_mmhg)
    return replace(still, pressure=(still.pressure + rise).astype(np.float32))


def with_impedance(swallow, kiloohm):
    """`kiloohm(t, z)` is given a channel every 2 cm."""
    z = np.arange(1.0, 36, 2)
    return replace(swallow, impedance=Impedance(kiloohm(times_s(swallow), z).astype(np.float32), z))


def times_s(swallow):
    return (np.arange(len(swallow.pressure))[:, None] + 0.5) / swallow.sample_rate_hz - swallow.onset_s


def measured(kind="normal", irp=8.0, pressurization="normal", dl=6.5, bolus=False):
    return Measured(
        type=kind,
        pressurization=pressurization,
        irp_mmhg=irp,
        dci=1000,
        dl_s=dl,
        break_cm=0,
        onset_s=4,
        landmarks_cm={},
        deceleration_cm=None,
        sleeve_cm=None,
        raised_bolus_pressure=bolus,
        resting_junction_mmhg=None,
        hernia_cm=None,
    )


def reading(kind="normal", irp=8.0, pressurization="normal", learned_kind=None, sure=0.98, note=None):
    """Both readers say the same unless `learned_kind` is given."""

    def odds(names, best):
        return {name: sure if name == best else (1 - sure) / (len(names) - 1) for name in names}

    learned = Learned(
        type=learned_kind or kind,
        pressurization=pressurization,
        irp_mmhg=irp,
        type_probabilities=odds(SWALLOW_TYPES, learned_kind or kind),
        pressurization_probabilities=odds(PRESSURIZATIONS, pressurization),
    )
    notes = [Note(code=note, message="")] if note else []
    return Reading(
        usable=not note, notes=notes, learned=learned, measured=measured(kind, irp, pressurization)
    )
