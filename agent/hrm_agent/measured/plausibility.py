"""Checks the unit, the zero and the rate of the pressures against what a throat, a breath and a heart can do.

People differ too much for any one sign to tell, but a wrong unit or rate moves all the signs by one factor.
"""

import math
import operator
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from hrm_agent.anatomy.rhythms import find_rhythms
from hrm_agent.anatomy.vitals import Vitals
from hrm_agent.anatomy.window import Window
from hrm_agent.chicago.thresholds import SOME_PERCENT

_USUAL_SQUEEZE_MMHG, _USUAL_BREATH_MMHG = 150, 4.5
_SMALLEST_SIZE, _LARGEST_SIZE = 0.33, 4
"""Taken together, a throat and a breath are within these multiples of the usual. In kPa they are at 0.13."""
_FAINT_SQUEEZE_MMHG, _HUGE_SQUEEZE_MMHG = 70, 450
"""A throat between these vouches for the unit by itself, however shallow or deep the breath."""
_FEEBLE_SQUEEZE_MMHG = 58
"""Hardly a throat that swallows is this weak, so the size of a faint breath cannot make up for it."""
_FAINT_BREATH_MMHG = 2.5
"""A deeper breath vouches for a slack throat that did not swallow."""
_HUGE_BREATH_MMHG = 60
"""This speaks where the throat was so far off that its sensors were bridged as broken."""
_BELOW_KPA_SIZE = 0.045
"""This lies between kPa and psi."""
_LEVEL_MMHG = (-40, 50)
"""Most of a catheter lies in the chest and the stomach, which rest well within this of the atmosphere."""


class _Usual(NamedTuple):
    value: float
    spread: float
    """The deviation of its logarithm among adults."""


class _Sign(NamedTuple):
    log_pace: float
    """Above 0 where it is quicker than usual."""
    spread: float
    words: str


_BREATHS_PER_MINUTE, _BEATS_PER_MINUTE, _WAVE_S = _Usual(14.5, 0.27), _Usual(78, 0.18), _Usual(0.35, 0.27)
_ONE_WINDOW_SPREAD = 0.2
"""A single window misjudges each by about this much more."""
_MOST_DEVIATIONS, _MOST_ALONE = 2.7, 3.3
"""No patient's signs lie further from the usual together, and no one sign does where it is the only one."""
_POSSIBLE_BREATHS_PER_MINUTE = (8.2, 28)
"""Over several windows, a resting adult breathes within these. The breath is the surest sign to be seen."""
_LEANING_TIMES = 1.15
"""Every sign must be off by this much, so that a racing heart or a slow breath is not enough."""
_POSSIBLE_WAVE_S = (0.14, 1.3)
"""No pharynx is this quick or this slow, whatever the other signs say."""


def why_implausible(windows: Sequence[Window]) -> str | None:
    """What is wrong and what to check. Where some of the windows show a swallow, only those are heard."""
    alive = [window for window in windows if window.vitals]
    heard = [window for window in alive if window.shows_a_swallow] or alive
    if not (vitals := [window.vitals for window in heard if window.vitals]):
        return None
    return _wrong_unit(vitals) or _wrong_zero(vitals) or _in_cmh2o(heard) or _wrong_rate(vitals)


def _size(vitals: Vitals) -> float:
    """As a multiple of the usual."""
    return math.sqrt(abs(vitals.squeeze_mmhg / _USUAL_SQUEEZE_MMHG * vitals.breath_mmhg / _USUAL_BREATH_MMHG))


def _is_too_small(vitals: Vitals) -> bool:
    faint = vitals.squeeze_mmhg < _FAINT_SQUEEZE_MMHG and vitals.breath_mmhg < _FAINT_BREATH_MMHG
    return faint and (_size(vitals) < _SMALLEST_SIZE or vitals.squeeze_mmhg < _FEEBLE_SQUEEZE_MMHG)


def _is_too_large(vitals: Vitals) -> bool:
    huge = vitals.squeeze_mmhg > _HUGE_SQUEEZE_MMHG or vitals.breath_mmhg > _HUGE_BREATH_MMHG
    return huge and _size(vitals) > _LARGEST_SIZE


def _wrong_unit(vitals: list[Vitals]) -> str | None:
    """The unit may change in mid-study, so the share of swallows that can make a diagnosis is enough."""
    small, large = list(filter(_is_too_small, vitals)), list(filter(_is_too_large, vitals))
    odd = max(small, large, key=len)
    if len(odd) < max(len(vitals) * SOME_PERCENT / 100, min(len(vitals), 2)):
        return None
    squeeze, breath = median(each.squeeze_mmhg for each in odd), median(each.breath_mmhg for each in odd)
    if odd is small:
        fault, unit = "small", "kPa" if median(map(_size, odd)) > _BELOW_KPA_SIZE else "psi"
    else:
        fault, unit = "large", "tenths of mmHg, or Pa"
    return (
        f"The pressures are too {fault} to be mmHg, and may be in {unit}: "
        f"the throat squeezes by {squeeze:.1f} (usually {_USUAL_SQUEEZE_MMHG}), "
        f"and a breath moves the chest by {breath:.1f} (usually {_USUAL_BREATH_MMHG}). "
        "Check the console's unit, scale and calibration."
    )


def _wrong_zero(vitals: list[Vitals]) -> str | None:
    level_mmhg = median(each.level_mmhg for each in vitals)
    if _LEVEL_MMHG[0] <= level_mmhg <= _LEVEL_MMHG[1]:
        return None
    return (
        f"The catheter rests at {level_mmhg:.0f} mmHg, and a chest rests near 0. "
        "The pressures may be absolute, with the atmosphere in them. "
        "Check that the catheter was zeroed to the air."
    )


def _in_cmh2o(windows: list[Window]) -> str | None:
    """A third more is within what people differ by, so only the steps between the values can show it."""
    if not any(window.steps_like_cmh2o for window in windows):
        return None
    return "The pressures come in steps of 1.36, as whole mmHg do in cmH2O. Check the console's unit."


def _wrong_rate(vitals: list[Vitals]) -> str | None:
    breaths, beats, wave_s = find_rhythms(vitals)
    signs = [
        *([_sign(breaths, _BREATHS_PER_MINUTE, "{:.0f} breaths a minute")] if breaths else []),
        *([_sign(beats, _BEATS_PER_MINUTE, "{:.0f} heartbeats a minute")] if beats else []),
        *([_sign(wave_s, _WAVE_S, "a wave of {:.2f} s in the pharynx", quicker=-1)] if wave_s else []),
    ]
    # At a rate that is many times wrong, the breath and the heart are out of view or taken for each other.
    if wave_s and len(vitals) > 1 and not _POSSIBLE_WAVE_S[0] < wave_s < _POSSIBLE_WAVE_S[1]:
        signs = signs[-1:]
    elif not _all_off_pace(signs, len(vitals), breaths):
        return None
    fault, given = ("fast", "higher") if signs[0].log_pace > 0 else ("slow", "lower")
    return (
        f"The recording runs too {fault} for a person: {', '.join(each.words for each in signs)}. "
        f"Check the sample rate: the one that was given may be {given} than the true one."
    )


def _sign(value: float, usual: _Usual, words: str, quicker: int = 1) -> _Sign:
    said = f"{words.format(value)} (usually {usual.value:g})"
    return _Sign(quicker * math.log(value / usual.value), usual.spread, said)


def _all_off_pace(signs: list[_Sign], windows: int, breaths: float | None) -> bool:
    """Each sign leans the same way, and together they lean further than a patient's do."""
    paces = [each.log_pace for each in signs]
    if not paces or max(min(paces), -max(paces)) < math.log(_LEANING_TIMES):
        return False
    slowest, fastest = _POSSIBLE_BREATHS_PER_MINUTE
    if breaths and windows > 2 and not slowest < breaths < fastest:
        return True
    weights = [1 / (each.spread**2 + _ONE_WINDOW_SPREAD**2 / windows) for each in signs]
    deviations = abs(math.fsum(map(operator.mul, paces, weights, strict=True))) / math.sqrt(sum(weights))
    return deviations > (_MOST_DEVIATIONS if len(signs) > 1 else _MOST_ALONE)
