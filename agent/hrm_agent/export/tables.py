"""One table of swallows and one of studies, as CSV that is safe to open in a spreadsheet."""

import contextlib
import csv
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

from hrm_agent.chicago.tally import Observed, Tally
from hrm_agent.contract.messages import Result
from hrm_agent.domain.findings import Measured
from hrm_agent.domain.record import Record
from hrm_agent.domain.vocabulary import POSITIONS, SWALLOW_TYPES, Position, SwallowType
from hrm_agent.errors import HrmError
from hrm_agent.study.protocol import Protocol
from hrm_agent.study.record import Study
from hrm_agent.views import quantities, wording
from hrm_agent.views.files import private_file
from hrm_agent.views.measures import median_of

Cells = Mapping[str, object]

NAMES = ("swallows.csv", "studies.csv")
_MEASURED = (
    *("type", "pressurization", "irp_mmhg", "dci", "dl_s", "break_cm"),
    *("resting_junction_mmhg", "hernia_cm"),
)
_LEARNED = ("type", "pressurization", "irp_mmhg")
_LATER_MEASURED = ("end_expiratory_mmhg", "contractile_integral_mmhg_cm", "bolus_cleared")
_SWALLOW_COLUMNS = (
    *("study_id", "swallow_id", "file", "at_s", "position", "bolus", "counted", "notes", "clinician_type"),
    *(f"measured_{name}" for name in _MEASURED),
    *(f"learned_{name}" for name in _LEARNED),
    *(f"measured_{name}" for name in _LATER_MEASURED),
    "supports",
    *(f"test_{name}" for name in quantities.TEST),
    *("symptoms", "impedance_notice"),
)
_JUNCTION = (*quantities.JUNCTION, "source", "position")
_CHICAGO = ("label", "v3", "v4", "conclusive")
_BLEND = ("label", "name", "runner_up")
_STUDY_COLUMNS = (
    *("study_id", "file", "error", "opened_at", "system", "stage", *POSITIONS),
    *("conclusion", "needs_review", "review_reasons"),
    *(f"measured_{name}" for name in _CHICAGO),
    *(f"median_irp_{position}_mmhg" for position in POSITIONS),
    *(f"blend_{name}" for name in (*_BLEND, "probability")),
    *("reasons", "notices", "report", "model_id", "trained_on", "model_notice"),
    *("headline", "conclusion_stale", "measured_pattern_only"),
    *(f"median_dci_{position}" for position in POSITIONS),
    *(f"median_dl_{position}_s" for position in POSITIONS),
    *(f"{kind}_share_{position}" for position in POSITIONS for kind in SWALLOW_TYPES),
    *(f"junction_{name}" for name in _JUNCTION),
    *quantities.SUPPORT,
    *("for_surgeon", *wording.CONTEXT_NAMES, "symptoms", "skipped", "impedance_notice"),
)
# A spreadsheet set to another locale starts a new cell after a semicolon, even between quotation marks.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")


class Tables:
    def __init__(self, swallows: IO[str], studies: IO[str]) -> None:
        self._swallows = csv.DictWriter(swallows, _SWALLOW_COLUMNS)
        self._studies = csv.DictWriter(studies, _STUDY_COLUMNS)
        self._swallows.writeheader()
        self._studies.writeheader()

    def add(self, study: Study, about: Cells, at_s: Mapping[str, float] | None = None) -> None:
        """`about` fills the columns that a study does not know, such as `file`."""
        self._studies.writerow(_safe({**_study_cells(study), **about}))
        for result in study.results:
            origin = {"file": about.get("file"), "at_s": (at_s or {}).get(result.swallow_id)}
            self._swallows.writerow(_safe({**_swallow_cells(study, result), **origin}))

    def add_failure(self, file: str, message: str) -> None:
        self._studies.writerow(_safe({"file": file, "error": message}))


@contextlib.contextmanager
def tables_in(folder: Path) -> Iterator[Tables]:
    for name in NAMES:
        if (folder / name).exists() and not is_table(folder / name):
            raise HrmError(
                f"{folder / name} is not a table of hrm-agent's, so it is kept. Choose another --out."
            )
    # Without the byte-order mark, Excel garbles a conclusion that has accents.
    swallows, studies = (private_file(folder / name, "utf-8-sig") for name in NAMES)
    with swallows as swallows_file, studies as studies_file:
        yield Tables(swallows_file, studies_file)


def is_table(path: Path) -> bool:
    """Whether this module wrote the file."""
    if path.name not in NAMES:
        return False
    with contextlib.suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(len("study_id,")) == "study_id,"
    return False


def median_irp_mmhg(study: Study, position: Position) -> float | None:
    return Tally.of_measured(measured for measured, _ in _counted(study, position)).irp_mmhg


def _counted(study: Study, position: Position) -> list[tuple[Measured, SwallowType | None]]:
    """Each with the clinician's type, if it has one."""
    return [
        (entry.reading.measured, entry.clinician_type)
        for entry in study.entries.values()
        if entry.counted and entry.position == position and entry.reading.measured
    ]


def _fields(record: Record | None, names: tuple[str, ...], prefix: str = "") -> Cells:
    return {f"{prefix}{name}": getattr(record, name) for name in names} if record else {}


def _swallow_cells(study: Study, result: Result) -> Cells:
    symptoms = (each.symptom for each in study.symptoms if each.swallow_id == result.swallow_id)
    with_impedance = result.measured is not None and result.measured.bolus_cleared is not None
    return {
        **_fields(result, ("study_id", "swallow_id", "position", "bolus", "counted", "clinician_type")),
        "notes": " ".join(note.code for note in result.notes),
        **_fields(result.measured, (*_MEASURED, *_LATER_MEASURED), "measured_"),
        **_fields(result.learned, _LEARNED, "learned_"),
        "supports": study.entries[result.swallow_id].supports,
        **{f"test_{name}": value for name, value in quantities.values(result.test, quantities.TEST).items()},
        "symptoms": " ".join(symptoms),
        "impedance_notice": wording.UNTESTED_IMPEDANCE if with_impedance else None,
    }


def _position_cells(study: Study, position: Position) -> Cells:
    """A clinician's type stands in for the measured one, as it does in the diagnosis."""
    counted = _counted(study, position)
    tally = Tally(Observed.of(*each) for each in counted)
    shares = {kind: round(tally.count(kind) / tally.total, 3) for kind in SWALLOW_TYPES if counted}
    return {
        f"median_irp_{position}_mmhg": tally.irp_mmhg,
        f"median_dci_{position}": median_of(measured.dci for measured, _ in counted),
        f"median_dl_{position}_s": median_of(measured.dl_s for measured, _ in counted),
        **{f"{kind}_share_{position}": share for kind, share in shares.items()},
    }


def _study_cells(study: Study) -> Cells:
    cells: dict[str, object] = {
        **_fields(study, ("study_id", "stage", "conclusion")),
        "system": study.criteria.system,
        **{str(position): count for position, count in study.counts.items()},
        **{name: cell for position in POSITIONS for name, cell in _position_cells(study, position).items()},
        **wording.history(study),
        "symptoms": "; ".join(map(wording.symptom, study.symptoms)),
        "skipped": " ".join(Protocol(study).left_out()),
        **_fields(study.model, ("id", "notice"), "model_"),
        "trained_on": study.model.trained_on,
    }
    if diagnosis := study.diagnosis:
        blend = diagnosis.blend
        cells |= {
            **_fields(diagnosis, ("headline", "conclusion_stale", "needs_review", "for_surgeon")),
            "review_reasons": " ".join(reason.message for reason in diagnosis.review_reasons),
            **_fields(diagnosis.measured, (*_CHICAGO, "pattern_only"), "measured_"),
            **_fields(diagnosis.junction, _JUNCTION, "junction_"),
            **_fields(diagnosis.support, tuple(quantities.SUPPORT)),
            **_fields(blend, _BLEND, "blend_"),
            "blend_probability": blend.probabilities[blend.label] if blend.label else None,
            "reasons": " ".join(diagnosis.measured.reasons),
        }
        if diagnosis.support.bolus_cleared_share is not None:
            cells["impedance_notice"] = wording.UNTESTED_IMPEDANCE
    return cells


def _safe(cells: Cells) -> Cells:
    """Text that a spreadsheet would run as a formula gets an apostrophe. Negative numbers stay numbers."""
    return {
        name: _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell for name, cell in cells.items()
    }
