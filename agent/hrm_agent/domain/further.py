"""What the further tests show, each by itself and all together. A value that cannot be had is null."""

from typing import Annotated, Literal

from pydantic import Field

from hrm_agent.domain.record import Record
from hrm_agent.domain.vocabulary import LandmarksCm, Position


class Junction(Record):
    """The junction at rest. Its pressures are above the stomach's."""

    type: Literal[1, 2, 3] | None = Field(None, description="Types 2 and 3 are a hiatal hernia.")
    hernia_cm: float | None = Field(None, description="From the lower sphincter down to the diaphragm.")
    end_expiratory_mmhg: float | None = None
    mean_mmhg: float | None = None
    contractile_integral_mmhg_cm: float | None = None


class StudyJunction(Junction):
    source: Literal["baseline", "between_swallows"] | None = None
    position: Position | None = None


class WholeTest(Record):
    """A test that fills a window of its own."""

    start_s: float = Field(description="Where the part that was measured starts, from the first row.")
    end_s: float
    landmarks_cm: LandmarksCm


class Baseline(Junction, WholeTest):
    kind: Literal["rest"] = "rest"
    les_length_cm: float | None
    ues_mmhg: float


class Run(WholeTest):
    """Swallows in quick succession. The test starts at the first and ends at the last."""

    swallows: int
    swallows_s: list[float] = Field(description="When each one starts, from the first row.")
    irp_mmhg: float | None
    dci_during: float


class RapidSwallows(Run):
    kind: Literal["mrs"] = "mrs"
    dci_after: float | None = Field(description="Of the contraction after the last swallow.")


class Drink(Run):
    kind: Literal["rdc"] = "rdc"
    duration_s: float
    pressurized: bool = Field(description="At 20 mmHg from sphincter to sphincter.")


class LegRaise(WholeTest):
    kind: Literal["leg_raise"] = "leg_raise"
    abdominal_rise_mmhg: float | None
    esophageal_rise_mmhg: float | None = Field(description="At 5 cm above the lower sphincter.")


class Solid(Record):
    """The swallow's own measures are in `measured`."""

    kind: Literal["solid"] = "solid"
    effective: bool


FurtherTest = Annotated[Baseline | RapidSwallows | Drink | LegRaise | Solid, Field(discriminator="kind")]


class Support(Record):
    """Each is null where its test was not done, or was spoilt."""

    mrs_ratio: float | None = Field(
        None, description="The best DCI after rapid swallows, over the mean of that position's swallows."
    )
    reserve: bool | None = None
    rdc_obstructed: bool | None = Field(
        None, description="Also null where the IRP would decide, and no limit is known for the system."
    )
    solids_effective_share: float | None = None
    leg_raise_positive: bool | None = None
    bolus_cleared_share: float | None = Field(None, description="Of the counted swallows with impedance.")
