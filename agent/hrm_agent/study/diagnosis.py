"""A study's swallows in, both readers' diagnoses out, with the reasons to doubt them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from hrm_agent.chicago.context import UNKNOWN, Context
from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.further import Further
from hrm_agent.chicago.further_words import describe_further, for_surgeon
from hrm_agent.chicago.margins import Counted, Margins, Turn
from hrm_agent.chicago.tally import Observed, Tally, describe
from hrm_agent.chicago.thresholds import BORDERLINE_IRP_MMHG, MIN_PRIMARY_SWALLOWS
from hrm_agent.chicago.v3 import classify_v3
from hrm_agent.chicago.v4 import Classified, classify_v4
from hrm_agent.domain.findings import Blend, Chicago, Learned, Reading, ReviewReason, Verdict
from hrm_agent.domain.further import FurtherTest
from hrm_agent.domain.vocabulary import LABEL_NAMES, MERGED, OUTCOME_NAMES, Position, SwallowType
from hrm_agent.learned.bundle import Bundle

SURE = 0.75
"""A blend less sure than this asks for review."""


class Evidence(NamedTuple):
    position: Position
    reading: Reading
    clinician_type: SwallowType | None = None
    unmarked: bool = False
    """Nobody marked it as wet, so it may be dry."""


def diagnose(
    counted: Sequence[Evidence],
    criteria: Criteria,
    bundle: Bundle,
    *,
    uncounted: Sequence[Evidence] = (),
    tests: Sequence[tuple[Position, FurtherTest]] = (),
    context: Context = UNKNOWN,
    limits: Sequence[str] = (),
    doubts: Sequence[ReviewReason] = (),
    drift_mmhg: float = 0,
    prior_surgery: bool = False,
    finished: bool = False,
) -> Verdict:
    """The order of the swallows makes no difference.

    `uncounted` are the unusable wet swallows, which still show the body where the junction was not crossed.
    `tests` are the further tests that were well done.
    `limits` are sentences that say why the study is technically limited.
    `doubts` are the reasons for review that the readings alone cannot show. They come first.
    `drift_mmhg` is how far the sensors were seen to drift.
    """
    first, second = (
        _counted(each for each in counted if each.position == position)
        for position in (criteria.primary, criteria.secondary)
    )
    primary, secondary = _tally(first), _tally(second)
    uncrossed = [each for each in uncounted if _shows_the_body(each.reading)]
    body = _tally(_counted(uncrossed if primary.total < MIN_PRIMARY_SWALLOWS else []))
    swallows = [(each.position, each.reading.measured) for each in counted if each.reading.measured]
    further = Further(tests, swallows, criteria, any(each.unmarked for each in counted))
    context = replace(context, support=further.support)
    v4 = classify_v4(primary, secondary, criteria, context) if primary.total else None
    findings = [*_findings(primary, secondary, body, criteria, counted), *describe_further(further)]
    chicago = _chicago(findings, primary, v4, criteria)
    blend = bundle.diagnose(
        _learned(counted, criteria.primary), _learned(counted, criteria.secondary), criteria
    )

    limits = list(limits)
    if finished and primary.total < MIN_PRIMARY_SWALLOWS:
        limits.append(f"Only {primary.total} {criteria.primary} counted, of at least {MIN_PRIMARY_SWALLOWS}.")
    if body.total:
        limits.append(f"The catheter did not cross the junction in {body.total} of the swallows.")
    reasons = [*doubts, *_doubts(blend, chicago)]
    if primary.total:
        reasons += _near_misses(Margins(first, second, criteria), primary, criteria, drift_mmhg)
    if v4 and v4.doubt:
        reasons.append(ReviewReason(code="inconclusive", message=v4.doubt))
    if limits:
        reasons.append(ReviewReason(code="limited", message=" ".join(["Technically limited.", *limits])))
    if prior_surgery:
        message = "Neither reader is meant for patients with prior foregut surgery or dilation."
        reasons.append(ReviewReason(code="prior_surgery", message=message))
    return Verdict(
        blend=blend,
        measured=chicago,
        junction=further.junction,
        support=further.support,
        for_surgeon=for_surgeon(further, primary, chicago.v4, bool(reasons)),
        needs_review=bool(reasons),
        review_reasons=reasons,
        model=bundle.info,
    )


def _shows_the_body(reading: Reading) -> bool:
    return all(note.code == "catheter_position" for note in reading.notes if note.spoils)


def _counted(swallows: Iterable[Evidence]) -> list[Counted]:
    counted = []
    for _, reading, clinician_type, unmarked in swallows:
        if measured := reading.measured:
            observed = Observed.of(measured, clinician_type)
            learned = reading.learned.type if reading.learned else None
            counted.append(Counted(observed, measured, clinician_type is not None, learned, unmarked))
    return counted


def _tally(swallows: Iterable[Counted]) -> Tally:
    return Tally(each.observed for each in swallows)


def _learned(swallows: Sequence[Evidence], position: Position) -> list[Learned]:
    return [each.reading.learned for each in swallows if each.position == position and each.reading.learned]


def _findings(
    primary: Tally, secondary: Tally, body: Tally, criteria: Criteria, counted: Sequence[Evidence]
) -> list[str]:
    tallies = ((primary, criteria.primary), (secondary, criteria.secondary))
    findings = [describe(tally, position, criteria) for tally, position in tallies if tally.total]
    if labelled := sum(each.clinician_type is not None for each in counted):
        findings.append(f"A clinician set the type of {labelled} of these swallows.")
    if body.total:
        findings.append(f"With the catheter short of the junction: {body.pattern()}.")
    unjudged = [tally for tally in (body, primary) if tally.total and tally.irp_mmhg is None]
    if unjudged and not any(tally.peristaltic for tally in (body, primary, secondary)):
        findings.append(
            "The body showed no peristalsis, and the junction went unmeasured: achalasia is not excluded."
        )
    if not primary.total:
        findings.append(f"No {criteria.primary} swallow has been counted, so there is no diagnosis.")
    return findings


def _chicago(findings: list[str], primary: Tally, v4: Classified | None, criteria: Criteria) -> Chicago:
    if v4 is None:
        return Chicago(
            label=None, v3=None, v4=None, conclusive=False, reasons=findings, v3_reasons=[], v4_reasons=[]
        )
    v3, v3_reasons = classify_v3(primary, criteria)
    return Chicago(
        label=MERGED[v3],
        v3=v3,
        v4=v4.outcome,
        conclusive=v4.conclusive,
        pattern_only=v4.lacks_symptoms and v4.doubt is None,
        reasons=[*findings, *v3_reasons, *v4.reasons],
        v3_reasons=v3_reasons,
        v4_reasons=v4.reasons,
    )


def _doubts(blend: Blend, chicago: Chicago) -> Iterator[ReviewReason]:
    if chicago.v3 is None or chicago.v4 is None:
        return
    if blend.label is not None and blend.runner_up is not None:
        if blend.label != chicago.label:
            message = f"Learned reader: {blend.name}. Measured reader: {OUTCOME_NAMES[chicago.v3]}."
            yield ReviewReason(code="readers_differ", message=message)
        if blend.probabilities[blend.label] < SURE:
            odds = (f"{LABEL_NAMES[k]} {blend.probabilities[k]:.0%}" for k in (blend.label, blend.runner_up))
            yield ReviewReason(code="unsure", message=f"The learned reader is unsure: {', '.join(odds)}.")
    # Version 4.0 has no fragmented peristalsis: it is ineffective motility under another name.
    if chicago.v4 != ("ineffective" if chicago.v3 == "fragmented" else chicago.v3):
        message = f"Chicago 3.0: {OUTCOME_NAMES[chicago.v3]}. Chicago 4.0: {OUTCOME_NAMES[chicago.v4]}."
        yield ReviewReason(code="v4_differs", message=message)


def _near_misses(
    margins: Margins, primary: Tally, criteria: Criteria, drift_mmhg: float
) -> Iterator[ReviewReason]:
    if dry := margins.of_dry_swallows():
        message = (
            f"Nobody marked the wet swallows. If {dry.cause} were dry, this could be {_named(dry)}. "
            "Exclude the dry ones, or mark the wet ones and read the recording again."
        )
        yield ReviewReason(code="unmarked", message=message)
    cutoff_mmhg = criteria.cutoff_mmhg(criteria.primary)
    if primary.irp_mmhg is not None and abs(primary.irp_mmhg - cutoff_mmhg) <= BORDERLINE_IRP_MMHG:
        message = (
            f"The median IRP, {primary.irp_mmhg:g} mmHg {criteria.primary}, "
            f"is within {BORDERLINE_IRP_MMHG} mmHg of its limit of {cutoff_mmhg:g}."
        )
        yield ReviewReason(code="borderline_irp", message=message)
    elif turn := margins.of_secondary_irp():
        yield ReviewReason(code="borderline_irp", message=_would_be(turn))
    turns = [margins.of_measures(), margins.of_bolus_pressure(), margins.of_one_swallow()]
    said = [_would_be(turn) for turn in turns if turn]
    if drift_mmhg and (turn := margins.of_drift(drift_mmhg)):
        said.append(f"{_would_be(turn)} Compensate for the drift, and send the swallows again.")
    if said:
        yield ReviewReason(code="borderline", message=" ".join(said))


def _would_be(turn: Turn) -> str:
    return f"With {turn.cause}, this would be {_named(turn)}."


def _named(turn: Turn) -> str:
    return f'"{OUTCOME_NAMES[turn.outcome]}"'
