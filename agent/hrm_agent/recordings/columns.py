"""What the columns of a table hold, going by their names and, for impedance, by their values."""

import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from hrm_agent.contract.messages import MIN_SENSORS
from hrm_agent.domain.pressures import Floats
from hrm_agent.recordings.lexicon import Lexicon, Role, fold
from hrm_agent.recordings.units import UNIT

_SECONDS = re.compile(r"(?<![a-z])(?:s|se[ckg]s?|se[ckg][ou]nd\w*)(?![a-z])|秒")
_MILLISECONDS = re.compile(r"(?<![a-z])(?:ms|mse[ckg]s?|millis\w*|miliss?eg\w*)(?![a-z])|ミリ秒")
_MINUTES = re.compile(r"(?<![a-z:])(?:min|mins|minut\w+)(?![a-z:])|分(?!秒)")
_BRACKETED = re.compile(r"[(\[].*?[)\]]")
_SENSOR = re.compile(r"(?P<prefix>\D*?)(?P<number>\d+(?:[.,]\d+)?)(?P<level>cm)?(?P<suffix>\D*)")
_OHMS = re.compile(r"(?<![a-z])(?P<kilo>k ?|kilo[ -]?|kil)?(?:ohms?|ω)(?![a-z])")
FEWEST_IMPEDANCES = 6
# The esophageal wall measures 0.5 to 5 kΩ, and air more. No resting pressure reaches the same in Ω.
_USUAL_KILOOHM, AIR_KILOOHM, _LEAST_OHM = 6, 20, 150
_LOOKED_AT_ROWS = 2000


@dataclass
class Family:
    """Columns that are named alike, such as P1, P2, ..."""

    name: str
    by_level: bool
    says_pressure: bool
    columns: dict[float, int] = field(default_factory=dict)
    """By the number in each name."""
    kiloohm_per_unit: float | None = None
    """Where the columns say that they are in Ω or kΩ."""

    @property
    def top_down(self) -> list[int]:
        return [column for _, column in sorted(self.columns.items())]

    @property
    def in_order(self) -> bool:
        """Bare numbers in no order are more likely samples than names."""
        return bool(self.name) or self.by_level or _sorted(list(self.columns))

    def takes(self, number: float) -> bool:
        """Numbers that start again, or levels that turn back, belong to other channels."""
        return number not in self.columns and (not self.by_level or _sorted([*self.columns, number]))


def _sorted(numbers: list[float]) -> bool:
    return numbers in (sorted(numbers), sorted(numbers, reverse=True))


def bare(name: str) -> str:
    """A name without its pressure unit."""
    return re.sub(r"[(\[]\s*[)\]]", "", UNIT.sub("", fold(name))).strip(" _/,-")


def seconds_per_unit(text: str) -> float | None:
    """From the name of the time column, or its cell in a row of units."""
    units = ((_MILLISECONDS, 0.001), (_MINUTES, 60), (_SECONDS, 1))
    return next((seconds for spelling, seconds in units if spelling.search(fold(text))), None)


def time_column(names: list[str], lexicon: Lexicon) -> int | None:
    """Of several, such as a clock and the time elapsed, the first that gives its unit."""
    named = [column for column, name in enumerate(names) if _has(name, lexicon, "time", shortest=4)]
    with_unit = [
        column for column, name in enumerate(names) if any(map(seconds_per_unit, _BRACKETED.findall(name)))
    ]
    return min([*named, *with_unit], key=lambda column: not seconds_per_unit(names[column]), default=None)


def marker_column(names: list[str], lexicon: Lexicon) -> int | None:
    folded = list(map(fold, names))
    return next((folded.index(name) for name in lexicon.names("marker") if name in folded), None)


def patient_columns(names: list[str], lexicon: Lexicon) -> dict[int, bool]:
    """Those that may say whose rows these are, and whether the name leaves no doubt, as "ID" alone does."""
    whose, either = _any_of(lexicon, "patient"), _any_of(lexicon, "patient", "identifier")
    letters = (re.sub(r"[\W_]", "", fold(name)) for name in names)
    return {
        column: bool(re.search(whose, name))
        for column, name in enumerate(letters)
        if len(name) <= 32 and re.fullmatch(f"(?:{either}){{1,4}}", name)
    }


def sensor_families(names: list[str], units: list[str], lexicon: Lexicon) -> list[Family]:
    """The columns that may hold pressures. `units` is the row under the names, if any."""
    labels = _labels(names, units).items()
    others = {column: (name, unit) for column, (name, unit) in labels if not _has(unit, lexicon, "impedance")}
    return _families(others, lexicon, "pressure")


def named_impedance(names: list[str], units: list[str], lexicon: Lexicon) -> tuple[Family | None, int]:
    """The largest family that its names or unit call impedance, and how many other columns they call so."""
    labels = {
        column: (name, unit)
        for column, (name, unit) in _labels(names, units).items()
        if _has(re.sub(r"\d+", " ", f"{name} {unit}").replace("cm", " "), lexicon, "impedance", shortest=2)
    }
    plain = {column: (_OHMS.sub("", fold(name)).strip("/, "), "") for column, (name, _) in labels.items()}
    family = max(_families(plain, lexicon, "impedance"), key=lambda each: len(each.columns), default=None)
    if family is None:
        return None, len(labels)
    stated = _kiloohm_per_unit([" ".join(labels[column]) for column in family.top_down])
    if len(stated) > 1:
        return None, len(labels)
    family.kiloohm_per_unit = next(iter(stated), None)
    return family, len(labels) - len(family.columns)


def _kiloohm_per_unit(labels: Collection[str]) -> set[float]:
    return {1 if found["kilo"] else 0.001 for each in labels for found in _OHMS.finditer(fold(each))}


def _labels(names: list[str], units: list[str]) -> dict[int, tuple[str, str]]:
    return dict(enumerate(itertools.zip_longest(names, units[: len(names)], fillvalue="")))


def _families(labels: dict[int, tuple[str, str]], lexicon: Lexicon, role: Role) -> list[Family]:
    families: list[Family] = []
    known = re.compile(f"(?:{_any_of(lexicon, role, 'sensor')}){{0,3}}")
    for column, (name, unit) in labels.items():
        found = _SENSOR.fullmatch(re.sub(r"[\s_#()\[\]:@-]|(?<!\d)\.", "", bare(name)))
        if not found or not known.fullmatch(kind := found["prefix"] + found["suffix"]):
            continue
        number, by_level = float(found["number"].replace(",", ".")), bool(found["level"])
        alike = [each for each in families if (each.name, each.by_level) == (kind, by_level)]
        if not alike or not alike[-1].takes(number):
            says = _has(kind, lexicon, "pressure") or bool(UNIT.search(fold(f"{name} {unit}")))
            alike.append(Family(kind, by_level, says))
            families.append(alike[-1])
        alike[-1].columns[number] = column
    return families


def sampled(values: Floats) -> Floats:
    """Enough rows to judge the columns by."""
    return values[:: len(values) // _LOOKED_AT_ROWS + 1]


def looks_like_impedance(values: Floats) -> bool:
    """Pressures fall below zero in the chest, and rise higher in a contraction."""
    seen = sampled(values)
    seen = seen[:, ~np.isnan(seen).all(axis=0)]
    if seen.shape[1] < FEWEST_IMPEDANCES or np.nanmin(seen) < 0:
        return False
    usual, high = np.nanpercentile(seen, (50, 99))
    return bool((usual < _USUAL_KILOOHM and high < AIR_KILOOHM) or usual > _LEAST_OHM)


def split_impedance(values: Floats, sensors: int) -> tuple[Floats, Floats] | None:
    """Where the channels are numbered straight through, impedance stands before or after the sensors."""
    surplus = values.shape[1] - sensors
    if sensors < MIN_SENSORS or surplus <= 0:
        return None
    splits = ((values[:, :sensors], values[:, sensors:]), (values[:, surplus:], values[:, :surplus]))
    fitting = [
        (kept, rest) for kept, rest in splits if looks_like_impedance(rest) and not looks_like_impedance(kept)
    ]
    return (np.ascontiguousarray(fitting[0][0]), fitting[0][1]) if len(fitting) == 1 else None


def _any_of(lexicon: Lexicon, *roles: Role) -> str:
    return "|".join(re.escape(name.replace(" ", "")) for name in dict.fromkeys(lexicon.names(*roles)))


def _has(text: str, lexicon: Lexicon, role: Role, shortest: int = 1) -> bool:
    """Whether the text has a word for this role. One with fewer letters must stand alone, but for a unit."""
    words = re.findall(r"[^\W_]+", fold(text))
    return any(
        name in words
        and (len(name) >= shortest or not name.isascii() or (name == words[0] and len(words) <= 2))
        for name in lexicon.names(role)
    )
