"""What each sensor shows of the anatomy, in one event and in all the events of a catheter left in place."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hrm_agent.anatomy.field import BLOCK_S, Field
from hrm_agent.anatomy.rest import Rest
from hrm_agent.anatomy.signals import rows
from hrm_agent.anatomy.throat import CHEST_CM, COUGH_TIMES, cough_mmhg
from hrm_agent.anatomy.timing import Timing
from hrm_agent.domain.pressures import Array

_RELAXED_S = (1, 7)
"""The lower sphincter relaxes between these times after a swallow."""
_RELAXED_SHARE = 0.2
"""It is fully open for at least this share of that time."""
_WAVE_S = 14
"""Even a slow wave has reached the junction by then."""
_STRONG_WAVES_SHARE = 0.75
"""A failed swallow shows nothing of where the muscle ends, so the stronger waves speak for all."""
_LIFTED_S = 17
"""A swallow shortens the esophagus, which may hold the sphincter up for this long."""

_HALF_BREATH_S = 1.5
_LAG = round(_HALF_BREATH_S / BLOCK_S)
_CALM_MMHG = 8
"""A sensor this far above its resting range is feeling something other than a breath."""
_SWALLOW_S, _SWALLOW_WEIGHT = 10, 0.1
"""For this long the sphincter relaxes as the bolus fills the chest, which mimics a breath and counts less."""
_LEAST_BREATHING_MMHG2 = 8
"""With less power than this in the chest's breathing, nothing can be seen to follow it."""


@dataclass(frozen=True, eq=False)
class Signs:
    """Each array has a value for each sensor."""

    resting_mmhg: Array
    """Above the chest's pressure."""
    let_go_mmhg: Array
    """How far that falls after a swallow."""
    peak_mmhg: Array
    """The highest pressure after a swallow, against the atmosphere."""
    wave_mmhg: Array
    """The same, above the top of the sensor's resting range."""
    exhaled_mmhg: Array
    """At the end of expiration, against the atmosphere."""
    breath_mmhg: Array
    """What a breath in adds to that."""
    with_chest_mmhg2: Array
    """The sum of the products of its changes and the chest's."""
    breathing_mmhg2: Array
    """The sum of the squares of the chest's changes, over the same times."""

    @property
    def follows_chest(self) -> Array | None:
        """About 1 in the chest and 0 or less below the diaphragm. None where no breathing shows."""
        if np.median(self.breathing_mmhg2) < _LEAST_BREATHING_MMHG2:
            return None
        return np.asarray(self.with_chest_mmhg2 / np.maximum(self.breathing_mmhg2, _LEAST_BREATHING_MMHG2))


def read_signs(field: Field, timing: Timing, rest: Rest, ues_cm: float) -> Signs:
    after = field.blocks[int(timing.onset_s / BLOCK_S) :][: int(_WAVE_S / BLOCK_S)]
    relaxing = after[int(_RELAXED_S[0] / BLOCK_S) : int(_RELAXED_S[1] / BLOCK_S)]
    # The low ends of the two ranges are compared, so that the dip of a breath does not pass for relaxation.
    rested_mmhg, relaxed_mmhg = (
        np.quantile(each, _RELAXED_SHARE, axis=0) for each in (field.pressure[rest.quiet], relaxing)
    )
    # A cough lifts the whole catheter below the throat, and is no wave. It finds the sphincter relaxed.
    chest = field.below(ues_cm, CHEST_CM)
    lifted = after - np.minimum(rest.usual_mmhg, relaxed_mmhg)
    cough = COUGH_TIMES * cough_mmhg(lifted[:, chest.start :])[:, None]
    resting_mmhg, peak_mmhg = rest.usual_mmhg - rest.chest_mmhg, (after - cough).max(axis=0)
    return Signs(
        resting_mmhg,
        rested_mmhg - relaxed_mmhg,
        peak_mmhg,
        peak_mmhg - rest.high_mmhg,
        *_one_breath(field, rest, _unlifted(rest.quiet, timing)),
        *_breathing(field, _swallowing(field, timing), rest, chest),
    )


def read_still_signs(field: Field, rest: Rest, ues_cm: float) -> Signs:
    """With no swallow to show what relaxes, the tone that outlasts each breath stands in for it."""
    resting_mmhg = rest.usual_mmhg - rest.chest_mmhg
    lasting_mmhg = np.quantile(field.pressure[rest.quiet], _RELAXED_SHARE, axis=0)
    tone_mmhg = np.maximum(lasting_mmhg - max(lasting_mmhg[-1], rest.chest_mmhg), 0)
    # Each row says whether the half breath that starts there is disturbed.
    quiet = np.isin(np.arange(len(field.blocks)) * rows(BLOCK_S), rest.quiet)
    disturbed = ~(quiet[:-_LAG] & quiet[_LAG:])[:, None]
    breathing = _breathing(field, disturbed, rest, field.below(ues_cm, CHEST_CM))
    return Signs(
        resting_mmhg,
        tone_mmhg,
        rest.high_mmhg,
        np.zeros_like(resting_mmhg),
        *_one_breath(field, rest, rest.quiet),
        *breathing,
    )


def pooled(signs: Sequence[Signs]) -> Signs:
    def stacked(name: str) -> Array:
        return np.array([getattr(each, name) for each in signs])

    return Signs(
        resting_mmhg=np.median(stacked("resting_mmhg"), axis=0),
        let_go_mmhg=np.median(stacked("let_go_mmhg"), axis=0),
        peak_mmhg=np.quantile(stacked("peak_mmhg"), _STRONG_WAVES_SHARE, axis=0),
        wave_mmhg=np.quantile(stacked("wave_mmhg"), _STRONG_WAVES_SHARE, axis=0),
        # Sums are taken in sorted order, since their rounding would otherwise depend on the order of arrival.
        exhaled_mmhg=np.sort(stacked("exhaled_mmhg"), axis=0).mean(axis=0),
        breath_mmhg=np.sort(stacked("breath_mmhg"), axis=0).mean(axis=0),
        with_chest_mmhg2=np.sort(stacked("with_chest_mmhg2"), axis=0).sum(axis=0),
        breathing_mmhg2=np.sort(stacked("breathing_mmhg2"), axis=0).sum(axis=0),
    )


def _unlifted(quiet: Array, timing: Timing) -> Array:
    """The quiet rows in which the sphincter is back at its own level, if they make up a breath."""
    settled = quiet[(quiet < rows(timing.first_s)) | (quiet > rows(timing.onset_s + _LIFTED_S))]
    return settled if len(settled) >= rows(2 * _HALF_BREATH_S) else quiet


def _one_breath(field: Field, rest: Rest, time: Array) -> tuple[Array, Array]:
    exhaled_mmhg, inhaled_mmhg = (field.pressure[end].mean(axis=0) for end in rest.breath_ends(time))
    return exhaled_mmhg, inhaled_mmhg - exhaled_mmhg


def _swallowing(field: Field, timing: Timing) -> Array:
    time_s = np.arange(len(field.blocks) - _LAG)[:, None] * BLOCK_S
    return (time_s + _HALF_BREATH_S > timing.first_s) & (time_s < timing.onset_s + _SWALLOW_S)


def _breathing(field: Field, disturbed: Array, rest: Rest, chest: slice) -> tuple[Array, Array]:
    before, after = field.blocks[:-_LAG], field.blocks[_LAG:]
    calm = np.maximum(before, after) < rest.high_mmhg + _CALM_MMHG
    calm &= (~calm[:, chest]).sum(axis=1, keepdims=True) <= 1
    breaths = np.median((after - before)[:, chest], axis=1, keepdims=True)
    weights = calm * np.where(disturbed, _SWALLOW_WEIGHT, 1) * breaths
    return (weights * (after - before)).sum(axis=0), (weights * breaths).sum(axis=0)
