"""Every clinical threshold. The limits that only help to find something stand beside their detectors."""

from hrm_agent.domain.vocabulary import System

# The junction.
IRP_CUTOFFS_MMHG: dict[System, tuple[float, float | None]] = {
    "medtronic": (15, 12),
    "laborie": (22, 15),
    "diversatek": (22, 15),
    "water-perfused": (18, None),
}
"""Supine and upright. No upright value is published for water-perfused catheters."""
IRP_WINDOW_S = 10
IRP_LOWEST_S = 4
"""The IRP is the mean of this much of its window, where the pressure is lowest."""
SLEEVE_MARGIN_CM = 1
"""The sleeve reaches this far past the junction at either end, since breathing moves it."""
GASTRIC_REFERENCE_CM = 2
"""Gastric pressure is taken from this far below the junction."""
BORDERLINE_IRP_MMHG = 2
"""A median IRP this near its cut-off asks for review."""
ACHALASIA_MARGIN_MMHG = 5
"""With no peristalsis, an IRP this little under the cut-off does not exclude achalasia."""

# The contraction. A DCI is in mmHg x s x cm.
CONTOUR_MMHG = 20
"""The DCI counts the pressure above this, and a break is a gap in it."""
FRONT_MMHG = 30
"""The contour whose leading edge gives the distal latency."""
DECELERATION_REACH_CM = 3
"""The front slows within this distance of the lower sphincter."""
FAILED_DCI = 100
WEAK_DCI = 450
HYPERCONTRACTILE_DCI = 8000
PREMATURE_DL_S = 4.5
LARGE_BREAK_CM = 5

DCI_ERROR_PERCENT, DL_ERROR_S, BREAK_ERROR_CM = 10, 0.2, 0.3
"""A measure is often this far off, so an outcome that would not stand that asks for review."""

# The bolus.
PRESSURIZED_MMHG = 30
RAISED_BOLUS_MMHG = 20
PRESSURIZED_FOR_S = 0.5

# Which swallows count.
REPEAT_S = 2.5
"""Swallows this close together are one double swallow."""
INTERRUPTED_S = 5
"""A later swallow within this time stops the contraction of the first."""
RAPID_S = 4
RAPID_SWALLOWS = 4
"""This many swallows, each within RAPID_S of the last, are a run."""
DRY_WITHIN_S = 10
"""With no marks, a swallow this soon after the last is taken as dry."""
SHORTEST_AFTER_S = 12
STRAIN_MMHG = 15
"""A rise of the stomach and the chest together by this much is a cough or a strain."""

# The further tests.
BASELINE_S = 30
BASELINE_BREATHS = 3
HERNIA_CM, LARGE_HERNIA_CM = 1, 2
"""The junction is of type 2 from the first distance between sphincter and diaphragm, and 3 past the other."""
HERNIA_ERROR_CM = 0.3
"""That distance is often this far off, so a hernia that would not stand it is called borderline."""
SLACK_SPHINCTER_MMHG = 5
"""A sphincter with less tone at the end of expiration is hard to place."""
WEAK_JUNCTION_MMHG_CM = 25
RUN_SWALLOWS = 5
"""This many rapid swallows are asked for, though RAPID_SWALLOWS will do."""
RUN_INTERRUPTED_S = 10
"""A swallow this soon after a run stops its contraction, or adds one that would pass for it."""
RUN_TRIES = 3
RESERVE_RATIO = 1
DRINK_IRP_S = 30
DRINK_IRP_MMHG: dict[System, float] = {"medtronic": 12}
"""No limit is known for another system."""
DRINK_PRESSURIZED_MMHG = 20
EFFECTIVE_SOLID_DCI = 1000
SOLID_SWALLOWS = 10
EFFECTIVE_SOLIDS_PERCENT = 20
LEG_RAISE_S = 5
LEG_RAISE_LEVEL_CM = 5
"""The esophagus is read this far above the lower sphincter."""
LEG_RAISE_ABDOMEN_PERCENT = 50
LEG_RAISE_MMHG = 11
CLEARED_PERCENT = 80

# The protocol.
SUPINE_SWALLOWS = 10
UPRIGHT_SWALLOWS = 5
MIN_PRIMARY_SWALLOWS = 7
"""A study with fewer swallows in its primary position is technically limited."""
INTERVAL_S = 30
"""The wait between swallows, so that one does not inhibit the next."""
CROSSING_TRIES = 3

# The shares of a position's swallows that the trees ask for.
SOME_PERCENT = 20
HALF_PERCENT = 50
MOST_PERCENT = 70
FEWEST_HYPERCONTRACTILE = 2
"""Version 3.0 asks for this many such swallows as well as their share."""
