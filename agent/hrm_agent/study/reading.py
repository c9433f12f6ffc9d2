"""One swallow in, both readings out."""

from collections.abc import Mapping

from hrm_agent.domain.findings import MovableLandmark, Reading
from hrm_agent.domain.pressures import Pressures
from hrm_agent.learned.bundle import Bundle
from hrm_agent.learned.picture import picture_of
from hrm_agent.measured.quality import usable
from hrm_agent.measured.reader import examine


def read_swallow(
    swallow: Pressures, bundle: Bundle, moved_cm: Mapping[MovableLandmark, float] | None = None
) -> Reading:
    """`moved_cm` holds the landmarks that a physician placed. They change only the measured reading."""
    examined = examine(swallow, moved_cm)
    measured, picture = examined.measured, picture_of(examined)
    learned = None
    if measured is not None and picture is not None:
        learned = bundle.read(picture, with_irp=measured.irp_mmhg is not None)
    return Reading(usable=usable(examined.notes), notes=examined.notes, learned=learned, measured=measured)
