"""Finds each swallow: an opening of the upper sphincter, with a wave in the pharynx where that is in view."""

import numpy as np

from hrm_agent.anatomy.field import Field
from hrm_agent.anatomy.signals import during, highest_near, lowest_near, rows, runs
from hrm_agent.anatomy.throat import Throat, trace_throat
from hrm_agent.chicago.thresholds import INTERRUPTED_S, RAPID_S, REPEAT_S
from hrm_agent.domain.pressures import RATE_HZ, Array

_SHORTEST_SWALLOW_S = 0.9
"""The throat cannot swallow again sooner, so two signs this close are of one swallow."""
_SHORTEST_GULP_S = 0.5
"""It is quicker only while drinking, when the larynx stays up."""

# The pharynx's stripping wave.
_WAVE_MMHG = 15
"""Neither noise nor breathing gives a pulse this strong."""
_FAINT_WAVE_MMHG = 4
"""This much will do in a second swallow, for which the sphincter speaks too."""
_WAVE_SHARE, _WAVE_NEIGHBOURS_S = 0.42, 6
"""Gathering the bolus moves the throat too, by less than this share of a swallow this near."""
_LEAD_S = (0.25, 0.9)
"""The sphincter opens this long before the crest of the wave."""
_USUAL_LEAD_S = 0.5
_SHUT_BEFORE_S = 1.3
"""It was still shut this long before the crest."""

# The sphincter's opening.
_FALL_MMHG = 8
"""Its tone wanders by less than this."""
_OPEN_SHARE = 0.4
"""It is open once it has lost all but this share of its pressure."""
_OPEN_MMHG = 25
"""A bolus passes a sphincter that presses less than this."""
_OPEN_S = (0.2, 2.5)
_SHUT_WITHIN_S = 1
"""It is shut within this time on either side of its lowest pressure."""

# What follows the opening.
_SQUEEZE_MMHG = 18
_SQUEEZE_WITHIN_S = 1.5
"""After a swallow the sphincter clamps, or the muscle below it contracts, this much and this soon."""
_STRIATED_WAVE_MMHG = 25
"""A wave this strong below the sphincter is a swallow's, even where the body was full before it."""
_STRIATED_WAVE_S = (0.8, 2.5)
"""When a swallow's wave passes the muscle below the sphincter."""
_BEFORE_ANY_BELCH_S = 2
"""Swallowed air does not come back up this soon."""
_BELCH_MMHG = 7
_BELCH_S = (-0.6, 0)
"""Gas raises the whole body by this much before the sphincter opens. A bolus does so only after."""


def find_swallows(field: Field, ues_cm: float, expected: bool = False) -> list[float]:
    """The start of every swallow, in seconds. Where one is `expected`, a weaker sign will do."""
    throat = trace_throat(field, ues_cm)
    onsets_s = _by_pharynx(throat)
    waves_s = list(onsets_s) if throat.sees_pharynx else []
    reach_s = _WAVE_NEIGHBOURS_S if expected else np.inf
    openings = _openings(throat.sphincter)
    for start_s, end_s in openings:
        if _is_new(start_s, onsets_s) and _squeeze_follows(throat, end_s):
            # Sensors that show a wave nearby would show that of any swallow but a quick repeat.
            pharynx_decides = any(abs(start_s - wave_s) <= reach_s for wave_s in waves_s)
            by_itself = not pharynx_decides and _is_plain(throat, start_s, end_s, onsets_s)
            if by_itself or _is_repeat(throat, start_s, end_s, onsets_s):
                onsets_s.append(start_s)
    clamps_s = [] if throat.sees_pharynx else _clamps_s(throat)
    for start_s in clamps_s:
        if _is_new(start_s, onsets_s, _SQUEEZE_WITHIN_S) and _wave_follows(throat, start_s, _WAVE_MMHG):
            onsets_s.append(start_s)
    for start_s, end_s in openings:
        if _is_new(start_s, onsets_s) and _is_in_a_run(start_s, onsets_s) and _squeeze_follows(throat, end_s):
            onsets_s.append(start_s)
    if onsets_s or not expected:
        return sorted(onsets_s)
    # The muscle below may be too weak to show a wave, and such a patient's swallows must count too.
    opened_s = (start_s for start_s, end_s in openings if _opens_fully(throat, start_s, end_s))
    return [start_s for start_s in opened_s if not _is_belch(throat, start_s)] or clamps_s


def find_rapid_swallows(field: Field, ues_cm: float, drinking: bool) -> list[float]:
    """For a window that is meant to hold a run. The body is full, so a swallow may look like a belch."""
    throat, onsets_s = trace_throat(field, ues_cm), find_swallows(field, ues_cm, expected=True)
    apart_s = _SHORTEST_GULP_S if drinking else _SHORTEST_SWALLOW_S
    openings_s = [
        start_s
        for start_s, end_s in _openings(throat.sphincter)
        if _squeeze_follows(throat, end_s) or _opens_fully(throat, start_s, end_s)
    ]
    # Each further sign comes with how far from a known swallow it must lie to be another.
    if throat.sees_pharynx and throat.pharynx is not None and (waves_s := _by_pharynx(throat, apart_s)):
        stirs = highest_near(throat.pharynx, 0, _SHUT_BEFORE_S) > _FAINT_WAVE_MMHG
        onsets_s = [*waves_s, *(at_s for at_s in onsets_s if _is_new(at_s, waves_s))]
        signs = [(at_s, _SHORTEST_SWALLOW_S) for at_s in openings_s if stirs[rows(at_s)]]
    else:
        signs = [(at_s, apart_s) for at_s in openings_s]
        signs += [(at_s, _SQUEEZE_WITHIN_S) for at_s in _sudden_clamps_s(throat)]

    def joins(sign: tuple[float, float]) -> bool:
        return _is_new(sign[0], onsets_s, sign[1]) and any(
            abs(sign[0] - each) <= RAPID_S for each in onsets_s
        )

    while found := next(filter(joins, signs), None):
        onsets_s.append(found[0])
    return sorted(onsets_s)


def _is_new(start_s: float, known_s: list[float], apart_s: float = _SHORTEST_SWALLOW_S) -> bool:
    return all(abs(rows(start_s - other_s)) >= rows(apart_s) for other_s in known_s)


def _by_pharynx(throat: Throat, apart_s: float = _SHORTEST_SWALLOW_S) -> list[float]:
    """The stripping wave is the surest sign, since even a slack sphincter's swallows have one."""
    if throat.pharynx is None:
        return []
    wave = throat.pharynx
    least = np.maximum(_WAVE_SHARE * highest_near(wave, _WAVE_NEIGHBOURS_S, _WAVE_NEIGHBOURS_S), _WAVE_MMHG)
    highest = highest_near(wave, apart_s, apart_s)
    crests_s = [(start + end - 1) // 2 / RATE_HZ for start, end in runs((wave >= highest) & (wave > least))]
    if not crests_s:
        return []
    # The wave keeps better time than a sphincter that is still moving from the swallow before.
    lead_s = float(np.median([_lead_s(throat.sphincter, crest_s) for crest_s in crests_s]))
    return [max(crest_s - lead_s, 0) for crest_s in crests_s]


def _lead_s(sphincter: Array, crest_s: float) -> float:
    """How long before the crest the sphincter's pressure was half-way down."""
    backwards = sphincter[rows(crest_s) :: -1][: rows(_SHUT_BEFORE_S) + 1]
    nadir = int(backwards[: rows(_SHUT_WITHIN_S)].argmin())
    above = backwards[nadir:] - backwards[nadir]
    if above.max() < _FALL_MMHG:
        return _USUAL_LEAD_S
    shut = nadir + int((above >= above.max() / 2).argmax())
    return float(np.clip((shut - 1 / 2) / RATE_HZ, *_LEAD_S))


def _openings(sphincter: Array) -> list[tuple[float, float]]:
    """When each opening starts and ends."""
    # After a swallow the sphincter clamps, so a repeat falls from higher up, and may not fall as far.
    sides = highest_near(sphincter, _SHUT_WITHIN_S, 0), highest_near(sphincter, 0, _SHUT_WITHIN_S)
    floor = sphincter.min()
    tone = np.maximum(np.minimum(*sides), np.median(sphincter)) - floor
    opened = (sphincter - floor < _OPEN_SHARE * tone) & (tone > _FALL_MMHG)
    return [
        (max(start - 1 / 2, 0) / RATE_HZ, (end - 1) / RATE_HZ)
        for start, end in runs(opened)
        if rows(_OPEN_S[0]) <= end - start <= rows(_OPEN_S[1])
    ]


def _squeeze_follows(throat: Throat, shut_s: float) -> bool:
    after = during(shut_s, shut_s + _SQUEEZE_WITHIN_S)
    return bool(max(throat.clamp[after].max(), throat.striated[after].max()) > _SQUEEZE_MMHG)


def _opens_fully(throat: Throat, start_s: float, end_s: float) -> bool:
    """Its tone wanders and sways with the breath, but never falls this far."""
    lowest_mmhg = throat.sphincter[rows(start_s) : rows(end_s) + 1].min()
    return bool(lowest_mmhg < _OPEN_SHARE * np.median(throat.sphincter) - _FALL_MMHG)


def _follows(start_s: float, known_s: list[float], within_s: float) -> bool:
    return any(0 < start_s - each <= within_s for each in known_s)


def _is_in_a_run(start_s: float, known_s: list[float]) -> bool:
    """Between two swallows this close, an opening is a third, however faint or like a belch it is."""
    return _follows(start_s, known_s, RAPID_S) and any(0 < each - start_s <= RAPID_S for each in known_s)


def _is_repeat(throat: Throat, start_s: float, end_s: float, known_s: list[float]) -> bool:
    """The upper pharynx may barely join in a quick second swallow, but the sphincter opens again."""
    if not _follows(start_s, known_s, REPEAT_S):
        return False
    span = during(start_s, end_s + _USUAL_LEAD_S)
    stirs = throat.pharynx is not None and throat.pharynx[span].max() > _FAINT_WAVE_MMHG
    if stirs and throat.sphincter[span].min() < _OPEN_MMHG:
        return True
    return _follows(start_s, known_s, _BEFORE_ANY_BELCH_S) and _opens_fully(throat, start_s, end_s)


def _is_plain(throat: Throat, start_s: float, end_s: float, known_s: list[float]) -> bool:
    """Whether an opening is a swallow's, with no pharynx to go by."""
    # The last bolus still fills the body and hides any belch. Where that is in doubt, it is safe to ask for
    # a repeat, but not to move time zero.
    could_be_belch = _follows(start_s, known_s, REPEAT_S) and not _follows(
        start_s, known_s, _BEFORE_ANY_BELCH_S
    )
    if _follows(start_s, known_s, INTERRUPTED_S) and not could_be_belch:
        return True
    clear = _opens_fully(throat, start_s, end_s) or _wave_follows(throat, start_s, _WAVE_MMHG)
    return clear and not _is_belch(throat, start_s)


def _is_belch(throat: Throat, start_s: float) -> bool:
    filled = throat.body[during(start_s + _BELCH_S[0], start_s + _BELCH_S[1])].max(initial=0) > _BELCH_MMHG
    return bool(filled and not _wave_follows(throat, start_s, _STRIATED_WAVE_MMHG))


def _wave_follows(throat: Throat, start_s: float, least_mmhg: float) -> bool:
    """The pressure must rise anew, since the last swallow's wave may still be fading there."""
    striated = throat.striated[during(start_s, start_s + _STRIATED_WAVE_S[1])]
    risen = np.minimum(striated, striated - np.minimum.accumulate(striated))
    return bool(risen[rows(_STRIATED_WAVE_S[0]) :].max(initial=0) > least_mmhg)


def _clamps_s(throat: Throat) -> list[float]:
    return [start_s for start_s in _sudden_clamps_s(throat) if not _is_belch(throat, start_s)]


def _sudden_clamps_s(throat: Throat) -> list[float]:
    """A sphincter with no tone shows no opening, only the clamp with which it shuts."""
    slack = lowest_near(throat.sphincter, _USUAL_LEAD_S, 0) < _OPEN_MMHG
    sudden = throat.clamp - lowest_near(throat.clamp, _USUAL_LEAD_S, 0) > _SQUEEZE_MMHG
    clamps = slack & sudden & (throat.clamp > _SQUEEZE_MMHG)
    return [max(start / RATE_HZ - _USUAL_LEAD_S, 0) for start, _ in runs(clamps)]
