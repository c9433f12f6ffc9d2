"""The unit of a file's pressures, wherever the file states it."""

import re
from collections.abc import Collection, Iterable

from hrm_agent.domain.pressures import MMHG_PER, Unit
from hrm_agent.errors import HrmError
from hrm_agent.recordings.lexicon import fold

_UNCLEAR = "unclear"
_SPELLINGS = {
    "mmHg": r"mm[ _.]*(?:of |de )?hg|torr|millimet\w+ of mercury",
    "kPa": r"kpa|kilo ?pascal[es]*",
    "cmH2O": r"(?:cm|centimet\w+)[ _.]*(?:of |de |d['\u2019])?"
    r"(?:h[ _]?2[ _]?[o0]|ws|water|wasser\w*|eau|agua|acqua|aq)",
    # These are not converted. "Pa" and "bar" alone could be anything.
    _UNCLEAR: r"hpa|mbar|millibars?|psi|pascals|mm ?h2o|(?:(?<=[(\[_])|(?<=in )|^)(?:pa|bar)(?=[)\]]|$)",
}
UNIT = re.compile(
    "(?<![a-z])(?:{})(?![a-z])".format("|".join(f"(?P<{name}>{each})" for name, each in _SPELLINGS.items()))
)
_AMOUNT_BEFORE = re.compile(r"\d ?$")
_AMOUNT_AFTER = re.compile(r"[)\]]?[ \t]*[:=,;\t][ \t]*-?\d+(?:[.,]\d+)?(?: ?/ ?\d+)?[\s,;]*")
_OF_EQUIPMENT = re.compile(r"[ck]alib|etalon|p[uo]mp|barom")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{3})(?=CmH2O|cmH2O|[kK]Pa|[mM]mHg)")
_NAME_LINE = re.compile(r"\W*name *=")


def stated_units(sensors: Iterable[str], around: Iterable[str], beside: Iterable[str]) -> frozenset[str]:
    """From the sensors' names and row of units, or else from the lines around the table.

    A unit in the cells `beside` the sensors may be another channel's, so it only raises a doubt.
    """
    if own := {str(found.lastgroup) for text in sensors for found in _units_in(text)}:
        if len(own) > 1 or _UNCLEAR in own:
            raise HrmError(f"The sensors' columns must all be in one unit, of {', '.join(MMHG_PER)}.")
        return frozenset(own)
    plain: set[str] = set()
    doubtful = {str(found.lastgroup) for text in beside for found in _units_in(text)}
    for line in (each for each in around if not _NAME_LINE.match(fold(each))):
        for found in _units_in(line):
            (doubtful if _is_of_something_else(found) else plain).add(str(found.lastgroup))
    return frozenset(plain or ({_UNCLEAR} if doubtful - {"mmHg"} else ()))


def _units_in(text: str) -> Iterable[re.Match[str]]:
    return UNIT.finditer(fold(_CAMEL_HUMP.sub(" ", text)))


def _is_of_something_else(unit: re.Match[str]) -> bool:
    """It may still be the table's: "Air pressure 101 kPa" is not, but "Steps of 0.1 kPa" is."""
    before, after = unit.string[: unit.start()], unit.string[unit.end() :]
    return bool(
        _AMOUNT_BEFORE.search(before) or _AMOUNT_AFTER.fullmatch(after) or _OF_EQUIPMENT.search(before)
    )


def settle_unit(stated: Collection[str], given: Unit | None, notices: list[str]) -> Unit:
    own = next((each for each in MMHG_PER if {each} == set(stated)), None)
    if stated and not own and not given:
        raise HrmError(
            "The text around the table leaves the unit of its pressures unclear. "
            f"Give --unit: {', '.join(MMHG_PER)}. No other unit is read."
        )
    if own and given not in (None, own):
        notices.append(f"The file says that it is in {own}, so --unit {given} was not applied.")
    unit = own or given or "mmHg"
    if unit != "mmHg":
        notices.append(f"The pressures were converted from {unit} to mmHg.")
    return unit
