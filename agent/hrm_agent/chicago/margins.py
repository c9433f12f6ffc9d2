"""Whether a study's outcome stands, given how far its measures can be off and which swallows may be dry."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

from hrm_agent.chicago import thresholds
from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.swallow_types import swallow_type
from hrm_agent.chicago.tally import Observed, Tally
from hrm_agent.chicago.v3 import classify_v3
from hrm_agent.chicago.v4 import classify_v4
from hrm_agent.domain.findings import Measured
from hrm_agent.domain.vocabulary import OBSTRUCTED, Outcome, SwallowType

_CONTRACTION_S_CM = 35
"""A usual contraction is above the contour over this much time x length, so 1 mmHg adds this to its DCI."""
_ERRORS = sorted(product((0, -1, 1), repeat=3), key=lambda signs: sum(map(abs, signs)))
"""The ways in which the DCI, the latency and the break can be off. Those of one measure come first."""
_MADE_BY_DRY_SWALLOWS = {"ineffective", "fragmented", "absent_contractility"}
_INEFFECTIVE = ("failed", "weak", "fragmented")


class Counted(NamedTuple):
    observed: Observed
    measured: Measured
    settled: bool = False
    """A clinician set its type."""
    learned_type: SwallowType | None = None
    unmarked: bool = False


class Turn(NamedTuple):
    """What would change the outcome, and to what."""

    cause: str
    outcome: Outcome


class Margins:
    """Each question is answered by the first turn that is found, or by None where the outcome stands."""

    def __init__(self, primary: Sequence[Counted], secondary: Sequence[Counted], criteria: Criteria) -> None:
        """`primary` holds at least one swallow."""
        # The weakest come first, and the order of arrival is lost.
        self._primary = sorted(
            primary, key=lambda each: (each.measured.dci, each.measured.irp_mmhg or 0, each.observed[:2])
        )
        self._first = [each.observed for each in self._primary]
        self._second = [each.observed for each in secondary]
        self._criteria = criteria
        self._outcomes = self._classify(self._first, self._second)

    def of_secondary_irp(self) -> Turn | None:
        position, error_mmhg = self._criteria.secondary, thresholds.BORDERLINE_IRP_MMHG
        irp_mmhg = Tally(self._second).irp_mmhg
        if (
            irp_mmhg is None
            or abs(under_mmhg := self._criteria.cutoff_mmhg(position) - irp_mmhg) > error_mmhg
        ):
            return None
        # A hair more, since a median that lands on the cut-off still counts as raised.
        by_mmhg, way = (error_mmhg, "higher") if under_mmhg > 0 else (-error_mmhg - 0.01, "lower")
        outcome = self._other(self._first, _with_irp(self._second, by_mmhg))
        return outcome and Turn(f"the {position} IRP {error_mmhg} mmHg {way}", outcome)

    def of_measures(self) -> Turn | None:
        near = [at for at, each in enumerate(self._primary) if _is_near_a_limit(each)]
        tried = [self._first]
        for dci, dl, gap in _ERRORS if near else ():
            first = list(self._first)
            for at in near:
                first[at] = _off_by(self._primary[at], dci, dl, gap)
            if first not in tried and (outcome := self._other(first, self._second)):
                errors = (
                    (dci, f"the DCI {thresholds.DCI_ERROR_PERCENT}% {'higher' if dci > 0 else 'lower'}"),
                    (dl, f"the latency {thresholds.DL_ERROR_S:g} s {'longer' if dl > 0 else 'shorter'}"),
                    (gap, f"the break {thresholds.BREAK_ERROR_CM:g} cm {'longer' if gap > 0 else 'shorter'}"),
                )
                return Turn(" and ".join(words for sign, words in errors if sign), outcome)
            tried.append(first)
        return None

    def of_bolus_pressure(self) -> Turn | None:
        """A spasm that presses evenly looks like trapped fluid, and its front is then timed too late."""
        first = [
            seen._replace(type="premature") if _may_be_spasm(each) else seen
            for each, seen in zip(self._primary, self._first, strict=True)
        ]
        outcome = self._other(first, self._second)
        return outcome and Turn("the bolus pressure that may be a premature contraction read as one", outcome)

    def of_one_swallow(self) -> Turn | None:
        """Type III achalasia and outflow obstruction part on "no normal swallow", so one can decide."""
        if {"achalasia_3", "egjoo"}.isdisjoint(self._outcomes) or len(self._first) == 1:
            return None
        for kind, at in sorted({seen.type: at for at, seen in enumerate(self._first)}.items()):
            outcome = self._other(self._first[:at] + self._first[at + 1 :], self._second)
            if outcome and outcome in OBSTRUCTED:
                return Turn(f"one {kind} swallow fewer", outcome)
        return None

    def of_drift(self, drift_mmhg: float) -> Turn | None:
        """Sensors drift upwards, and those in a sphincter further than the rest."""
        cause = f"the sensors' drift of {drift_mmhg:.0f} mmHg taken off"
        for dci, irp_mmhg in ((drift_mmhg * _CONTRACTION_S_CM, 0), (0, drift_mmhg / 2)):
            first = [_retyped(each, each.measured.dci - dci, 0, 0) for each in self._primary]
            if outcome := self._other(_with_irp(first, -irp_mmhg), _with_irp(self._second, -irp_mmhg)):
                return Turn(cause, outcome)
        return None

    def of_dry_swallows(self) -> Turn | None:
        """A dry swallow often fails or comes early in anyone, but the junction still opens for it."""
        spare = max(len(self._first) - thresholds.MIN_PRIMARY_SWALLOWS, 0)
        # Unless dry swallows alone could make the outcome, the fewest that a study needs are taken as wet.
        most = spare if _MADE_BY_DRY_SWALLOWS.isdisjoint(self._outcomes) else len(self._first)
        ineffective = self._unmarked(
            lambda seen: seen.type in _INEFFECTIVE and seen.pressurization == "normal"
        )
        premature = self._unmarked(lambda seen: seen.type == "premature")
        for dry in (ineffective[:most], premature[: max(spare, 1)]):
            first = [seen for at, seen in enumerate(self._first) if at not in dry]
            if outcome := self._other(first, self._second) if first else "normal":
                return Turn(
                    f"{len(dry)} of the {len(self._first)} {self._criteria.primary} swallows", outcome
                )
        return None

    def _unmarked(self, fits: Callable[[Observed], bool]) -> list[int]:
        return [at for at, each in enumerate(self._primary) if each.unmarked and fits(self._first[at])]

    def _classify(self, first: list[Observed], second: list[Observed]) -> tuple[Outcome, Outcome]:
        primary = Tally(first)
        return classify_v4(primary, Tally(second), self._criteria).outcome, classify_v3(
            primary, self._criteria
        )[0]

    def _other(self, first: list[Observed], second: list[Observed]) -> Outcome | None:
        """What either version would say in place of its own outcome."""
        if (first, second) == (self._first, self._second):
            return None
        pairs = zip(self._classify(first, second), self._outcomes, strict=True)
        return next((other for other, own in pairs if other != own), None)


def _with_irp(swallows: list[Observed], by_mmhg: float) -> list[Observed]:
    return [
        each if each.irp_mmhg is None else each._replace(irp_mmhg=each.irp_mmhg + by_mmhg)
        for each in swallows
    ]


def _may_be_spasm(swallow: Counted) -> bool:
    measured = swallow.measured
    doubted = swallow.learned_type == "premature" and not swallow.settled
    return doubted and measured.raised_bolus_pressure and measured.dci >= thresholds.WEAK_DCI


def _is_near_a_limit(swallow: Counted) -> bool:
    return any(_off_by(swallow, *signs) != swallow.observed for signs in ((-1, -1, 1), (1, 1, -1)))


def _off_by(swallow: Counted, dci_sign: int, dl_sign: int, break_sign: int) -> Observed:
    dci = swallow.measured.dci * (1 + dci_sign * thresholds.DCI_ERROR_PERCENT / 100)
    return _retyped(swallow, dci, dl_sign * thresholds.DL_ERROR_S, break_sign * thresholds.BREAK_ERROR_CM)


def _retyped(swallow: Counted, dci: float, later_s: float, longer_cm: float) -> Observed:
    """A clinician's type stands, and so does one that these errors leave alone."""
    own, seen = swallow.measured, swallow.observed
    dl_s = own.dl_s and own.dl_s + later_s
    kind = swallow_type(dci, dl_s, (own.break_cm or 0) + longer_cm)
    early = dl_s is not None and dl_s < thresholds.PREMATURE_DL_S
    if swallow.settled or (kind, early) == (swallow_type(own.dci, own.dl_s, own.break_cm), seen.early):
        return seen
    return seen._replace(type=kind, early=early)
