"""What the two readers say of a swallow and of a study."""

from typing import Any, Literal

from pydantic import Field

from hrm_agent.domain.further import FurtherTest, StudyJunction, Support, WholeTest
from hrm_agent.domain.notes import Note
from hrm_agent.domain.record import Record
from hrm_agent.domain.vocabulary import (
    OUTCOME_NAMES,
    Label,
    LandmarksCm,
    Outcome,
    Pressurization,
    SwallowType,
)

ReviewCode = Literal[
    "identity",
    "implausible",
    "unmarked",
    "readers_differ",
    "unsure",
    "limited",
    "borderline_irp",
    "borderline",
    "v4_differs",
    "inconclusive",
    "prior_surgery",
]

MISLEADING_SHARE = 0.12
"""The clinical networks of Kou et al. (2022) gave this share of swallows the wrong type."""


class Learned(Record):
    """The three CNNs' reading of one swallow."""

    type: SwallowType
    pressurization: Pressurization
    irp_mmhg: float | None = Field(
        description="Null, like the measured one, when the junction or its 10 s are missing."
    )
    type_probabilities: dict[SwallowType, float]
    pressurization_probabilities: dict[Pressurization, float]

    @property
    def confidence(self) -> float:
        """In its type, for people to read: no higher than such networks have earned on patients."""
        return min(self.type_probabilities[self.type], 1 - MISLEADING_SHARE)


class Measured(Record):
    """The Chicago measurements of one swallow. A value that cannot be had is null."""

    type: SwallowType
    pressurization: Pressurization
    irp_mmhg: float | None
    dci: float = Field(description="Distal contractile integral, in mmHg x s x cm.")
    dl_s: float | None = Field(description="Distal latency. Null where there is no contraction front.")
    break_cm: float | None = Field(
        description="Null for a failed swallow, which has no contraction to break."
    )
    onset_s: float = Field(description="Time zero, in seconds from the first row.")
    landmarks_cm: LandmarksCm = Field(description="The study's, as distances from the top sensor.")
    deceleration_cm: float | None = Field(description="Where the front slows, at `onset_s` + `dl_s`.")
    sleeve_cm: tuple[float, float] | None = Field(description="The span over which IRP was taken.")
    raised_bolus_pressure: bool = Field(description="Compartmentalized at 20 mmHg, as Chicago 4.0 asks.")
    resting_junction_mmhg: float | None = Field(description="Mean over the breath, above gastric pressure.")
    hernia_cm: float | None = Field(description="From the lower sphincter down to the diaphragm.")
    end_expiratory_mmhg: float | None = Field(None, description="The junction's, while it rests.")
    contractile_integral_mmhg_cm: float | None = Field(None, description="The junction's, while it rests.")
    bolus_cleared: bool | None = Field(None, description="By impedance. Null where that shows no bolus.")

    @property
    def shown_break_cm(self) -> float | None:
        """Releases up to 0.3.0 stored a number for a failed swallow too."""
        return None if self.type == "failed" else self.break_cm


class Reading(Record):
    """All that follows from one event's pressures. A whole test has `test` in place of the two readings."""

    usable: bool = Field(description="False when a fault, named in `notes`, keeps it from being counted.")
    notes: list[Note]
    learned: Learned | None = Field(description="Null, like `measured`, when there is nothing to read.")
    measured: Measured | None
    test: FurtherTest | None = None
    stirred_s: float | None = None
    """The last swallow or cough in the window, from its first row. The wait for the next starts there."""

    @property
    def landmarks_cm(self) -> LandmarksCm | None:
        source = self.test if isinstance(self.test, WholeTest) else self.measured
        return source.landmarks_cm if source else None

    @property
    def onset_s(self) -> float | None:
        """Time zero, or the start of a whole test."""
        if isinstance(self.test, WholeTest):
            return self.test.start_s
        return self.measured.onset_s if self.measured else None


class Blend(Record):
    """The learned reader's diagnosis."""

    label: Label | None
    name: str | None
    runner_up: Label | None
    probabilities: dict[Label, float]
    members: dict[str, dict[Label, float]] = Field(description="The probabilities of each study model.")


class Chicago(Record):
    """The measured reader's diagnosis."""

    label: Label | None = Field(description="The version 3.0 result, merged to the blend's eight classes.")
    v3: Outcome | None
    v4: Outcome | None
    conclusive: bool = Field(description="Whether version 4.0 calls its result conclusive.")
    pattern_only: bool = Field(
        False, description="It is inconclusive only because no dysphagia or chest pain is known."
    )
    reasons: list[str] = Field(description="The findings behind both versions, then what each makes of them.")
    v3_reasons: list[str]
    v4_reasons: list[str]

    @property
    def findings(self) -> list[str]:
        """The numbers, without what either version makes of them."""
        return self.reasons[: len(self.reasons) - len(self.v3_reasons) - len(self.v4_reasons)]


class ReviewReason(Record):
    code: ReviewCode
    message: str


class ModelInfo(Record):
    id: str
    trained_on: str
    notice: str = Field(description="To be shown wherever the diagnosis is.")


def _headline(verdict: dict[str, Any]) -> str | None:
    outcome = None if verdict["needs_review"] else verdict["measured"].v4
    return OUTCOME_NAMES[outcome] if outcome else None


class Verdict(Record):
    """Both readers' diagnoses of a study, and whether they can be taken as they stand."""

    blend: Blend
    measured: Chicago
    junction: StudyJunction = StudyJunction()
    support: Support = Support()
    for_surgeon: str | None = Field(None, description="One line on the junction, hernia and peristalsis.")
    needs_review: bool
    review_reasons: list[ReviewReason]
    headline: str | None = Field(
        default_factory=_headline, description="The Chicago 4.0 name, where no review is needed."
    )
    model: ModelInfo
