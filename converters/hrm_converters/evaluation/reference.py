"""Both readers against reference readings of real recordings."""

from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel, TypeAdapter, ValidationError

from hrm_agent.analysis import study_of
from hrm_agent.chicago.thresholds import WEAK_DCI
from hrm_agent.domain.findings import Learned, Measured
from hrm_agent.domain.vocabulary import SwallowType
from hrm_agent.errors import HrmError
from hrm_agent.learned.bundle import Bundle
from hrm_agent.recordings.options import Options
from hrm_agent.recordings.studies import read_study
from hrm_converters.evaluation.tables import Cell, Table, transposed

REFERENCE = "reference.json"
_SAME_SWALLOW_S = 1


class Expected(BaseModel):
    onset_s: float
    irp_mmhg: float
    dci: float
    break_cm: float
    types: list[SwallowType]


class _File(BaseModel):
    swallows: list[Expected]


def reference_table(folder: Path, options: Options, bundle: Bundle) -> Table:
    """Each file is read as `analyze` reads it, with no help from its reference."""
    try:
        files = TypeAdapter(dict[str, _File]).validate_json((folder / REFERENCE).read_bytes())
    except (OSError, ValidationError) as error:
        raise HrmError(f"{folder / REFERENCE} is missing, or is not a list of reference readings.") from error
    pairs: list[tuple[Expected, Measured, Learned]] = []
    for name, file in files.items():
        counted = _counted(folder / name, options, bundle)
        for expected in file.swallows:
            pairs += [
                (expected, *read)
                for at_s, read in counted.items()
                if abs(at_s - expected.onset_s) <= _SAME_SWALLOW_S
            ]
    others = [path for path in sorted(folder.glob("*.csv")) if path.name not in files]

    total = sum(len(file.swallows) for file in files.values())
    strong = [(expected, measured) for expected, measured, _ in pairs if expected.dci > WEAK_DCI]
    measured_column = _scores([(expected, measured) for expected, measured, _ in pairs])
    measured_column |= {
        f"DCI within 20%, of those over {WEAK_DCI}": _of(abs(m.dci / e.dci - 1) <= 0.2 for e, m in strong),
        "Break error, cm": _mean(abs(m.break_cm - e.break_cm) for e, m, _ in pairs if m.break_cm is not None),
        "Counted in files with no test swallow": sum(len(_counted(path, options, bundle)) for path in others),
    }
    columns: dict[str, dict[str, Cell]] = {
        "measured": {"Counted": f"{len(pairs)} of {total}"} | measured_column,
        "learned": _scores([(expected, learned) for expected, _, learned in pairs]),
        'always "normal"': {
            "Type within the reference's": _of("normal" in e.types for e, _, _ in pairs),
            "Right where normal is ruled out": _of(False for e, _, _ in pairs if "normal" not in e.types),
        },
    }
    baseline = sum("normal" in each.types for file in files.values() for each in file.swallows)
    note = f'Scores are over the counted swallows. Over all {total}, always "normal" gets {baseline}.'
    return Table("Real recordings", transposed(columns), note)


def _counted(path: Path, options: Options, bundle: Bundle) -> dict[float, tuple[Measured, Learned]]:
    """By each swallow's time in the file."""
    counted = {}
    source = read_study(path, options)
    for result in study_of(source, bundle).results:
        if result.counted and result.measured and result.learned:
            counted[source.starts_s[result.swallow_id] + result.measured.onset_s] = (
                result.measured,
                result.learned,
            )
    return counted


def _scores(pairs: list[tuple[Expected, Measured | Learned]]) -> dict[str, Cell]:
    return {
        "Type within the reference's": _of(said.type in expected.types for expected, said in pairs),
        "Right where normal is ruled out": _of(
            said.type in e.types for e, said in pairs if "normal" not in e.types
        ),
        "IRP error, mmHg": _mean(
            abs(said.irp_mmhg - e.irp_mmhg) for e, said in pairs if said.irp_mmhg is not None
        ),
    }


def _of(outcomes: Iterable[bool]) -> str:
    listed = list(outcomes)
    return f"{sum(listed)} of {len(listed)}"


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None
