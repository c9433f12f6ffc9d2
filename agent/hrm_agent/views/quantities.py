"""The name and unit of each value of the further tests, for the pages, the terminal and the exports."""

from typing import NamedTuple


class Quantity(NamedTuple):
    short: str
    """It fits under a plot."""
    title: str
    unit: str = ""
    digits: int = 1


DCI_UNIT = "mmHg·s·cm"

JUNCTION: dict[str, Quantity] = {
    "type": Quantity("EGJ type", "Junction type", digits=0),
    "hernia_cm": Quantity("LES to CD", "Sphincter to diaphragm", "cm"),
    "end_expiratory_mmhg": Quantity("End-exp.", "Junction pressure, end-expiratory", "mmHg"),
    "mean_mmhg": Quantity("Mean", "Junction pressure, mean", "mmHg"),
    "contractile_integral_mmhg_cm": Quantity("EGJ-CI", "Junction contractile integral", "mmHg·cm", 0),
}

TEST: dict[str, Quantity] = {
    **JUNCTION,
    "les_length_cm": Quantity("LES length", "Length of the lower sphincter", "cm"),
    "ues_mmhg": Quantity("UES", "Upper sphincter pressure", "mmHg", 0),
    "swallows": Quantity("Swallows", "Swallows", digits=0),
    "duration_s": Quantity("Duration", "Duration", "s", 0),
    "irp_mmhg": Quantity("IRP", "Integrated relaxation pressure", "mmHg"),
    "dci_during": Quantity("DCI during", "DCI during the swallows", DCI_UNIT, 0),
    "dci_after": Quantity("DCI after", "DCI after the last swallow", DCI_UNIT, 0),
    "pressurized": Quantity("Pressurized", "Pressurized from sphincter to sphincter"),
    "abdominal_rise_mmhg": Quantity("Stomach rise", "Rise of pressure in the stomach", "mmHg"),
    "esophageal_rise_mmhg": Quantity("Esophagus rise", "Rise of pressure in the esophagus", "mmHg"),
    "effective": Quantity("Effective", "Effective solid swallow"),
}
"""By the field of a result's `test`. Each kind of test has some of them."""

SUPPORT: dict[str, Quantity] = {
    "reserve": Quantity("Reserve", "Contraction reserve"),
    "mrs_ratio": Quantity("MRS ratio", "DCI after rapid swallows, over the mean DCI", digits=2),
    "rdc_obstructed": Quantity("Drink obstructed", "Obstruction during the rapid drink"),
    "solids_effective_share": Quantity("Solids effective", "Effective solid swallows", "%", 0),
    "leg_raise_positive": Quantity("Leg raise positive", "Positive leg raise"),
    "bolus_cleared_share": Quantity("Bolus cleared", "Swallows that cleared the bolus", "%", 0),
}


def values(record: object, quantities: dict[str, Quantity]) -> dict[str, float | None]:
    """Those that the record has, each in its unit: a share becomes a percentage."""
    found = {name: getattr(record, name) for name in quantities if hasattr(record, name)}
    return {
        name: round(100 * value, 1) if value is not None and quantities[name].unit == "%" else value
        for name, value in found.items()
    }
