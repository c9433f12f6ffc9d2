import re

import pytest

from hrm_agent.chicago.context import Context
from hrm_agent.chicago.criteria import Criteria
from hrm_agent.chicago.tally import Observed, Tally, describe
from hrm_agent.chicago.v3 import classify_v3
from hrm_agent.chicago.v4 import classify_v4

MEDTRONIC = Criteria("medtronic")
SWALLOWS = {
    "n": {"type": "normal"},
    "w": {"type": "weak"},
    "f": {"type": "failed"},
    "g": {"type": "fragmented"},
    "p": {"type": "premature"},
    "h": {"type": "hypercontractile"},
    "e": {"type": "weak", "early": True},
    "z": {"type": "failed", "pressurization": "panesophageal", "raised_bolus_pressure": True},
    "b": {"type": "normal", "pressurization": "compartmentalized", "raised_bolus_pressure": True},
}


def tally(swallows, irp):
    """ "2p 8n" is two premature swallows and eight normal ones."""
    return Tally(
        Observed(**{"pressurization": "normal", "irp_mmhg": irp} | SWALLOWS[letter])
        for count, letter in re.findall(r"(\d+)(\w)", swallows)
        for _ in range(int(count))
    )


@pytest.mark.parametrize(
    ("swallows", "irp", "outcome"),
    [
        ("10n", 15, "normal"),
        ("10n", 15.1, "egjoo"),
        ("10f", 15, "absent_contractility"),
        ("10f", 15.1, "achalasia_1"),
        ("9f 1z", 30, "achalasia_1"),
        ("8f 2z", 30, "achalasia_2"),
        ("8f 2e", 30, "achalasia_1"),
        ("9f 1w", 30, "egjoo"),
        ("8f 2p", 30, "achalasia_3"),
        ("8z 2p", 30, "achalasia_3"),
        ("7f 1w 2p", 30, "achalasia_3"),
        ("9f 1p", 30, "egjoo"),
        ("7f 1n 2p", 30, "egjoo"),
        ("8f 2e", 5, "absent_contractility"),
        ("9f 1w", 5, "ineffective"),
        ("8n 2p", 5, "spasm"),
        ("9n 1p", 5, "normal"),
        ("6n 2p 2h", 5, "spasm"),
        ("8n 2e", 5, "normal"),
        ("8n 2h", 5, "hypercontractile"),
        ("9n 1h", 5, "normal"),
        ("4n 1h", 5, "normal"),
        ("8w 2h", 5, "hypercontractile"),
        ("5n 3w 2f", 5, "ineffective"),
        ("6n 2w 2f", 5, "normal"),
        ("5w 5g", 5, "ineffective"),
        ("5n 5g", 5, "fragmented"),
        ("2n 4g 4w", 5, "normal"),
        ("5n 2p", 5, "spasm"),
        ("6n 1p", 5, "normal"),
        ("3n 4w", 5, "ineffective"),
        ("4n 3w", 5, "normal"),
    ],
)
def test_version_3(swallows, irp, outcome):
    assert classify_v3(tally(swallows, irp), MEDTRONIC)[0] == outcome


@pytest.mark.parametrize(
    ("supine", "supine_irp", "upright", "upright_irp", "outcome", "doubt"),
    [
        ("10n", 14.9, "5n", 11.9, "normal", None),
        ("10n", 8, "", None, "normal", None),
        ("7n", 8, "5n", 8, "normal", None),
        ("6n", 8, "5n", 8, "normal", "only 6 supine"),
        ("10n", None, "", None, "normal", "not measured"),
        ("10f", 15, "5f", 5, "achalasia_1", None),
        ("10f", 30, "", None, "achalasia_1", None),
        ("9f 1z", 30, "5f", 30, "achalasia_1", None),
        ("8f 2z", 30, "5f", 30, "achalasia_2", None),
        ("8f 2p", 30, "5p", 30, "achalasia_3", None),
        ("9f 1p", 30, "5f", 30, "achalasia_1", "none of the three"),
        ("10f", 30, "4f 1w", 30, "achalasia_1", "show peristalsis"),
        ("10z", 9, "5f", 12, "achalasia_2", "raised only upright"),
        ("10f", 9.9, "5f", 5, "absent_contractility", None),
        ("10f", 10, "5f", 5, "absent_contractility", "achalasia is not excluded"),
        ("9f 1z", 5, "5f", 5, "absent_contractility", "achalasia is not excluded"),
        ("10f", 5, "", None, "absent_contractility", "not been measured upright"),
        ("8n 2b", 15, "5n", 12, "egjoo", "manometry alone"),
        ("9n 1b", 15, "5n", 12, "egjoo", "raised in under 20%"),
        ("7n 3p", 30, "5n", 30, "egjoo", "achalasia is possible"),
        ("7f 1w 2p", 30, "5f", 30, "egjoo", "achalasia is possible"),
        ("10n", 30, "", None, "egjoo", "upright swallows are needed"),
        ("10n", 30, "5n", 11.9, "normal", "raised only supine"),
        ("10n", 8, "5n", 12, "normal", "raised only upright"),
        ("8n 2p", 8, "5n", 8, "spasm", None),
        ("10p", 8, "5p", 8, "spasm", None),
        ("8n 2e", 8, "5n", 8, "normal", "too weakly"),
        ("8n 2h", 8, "5n", 8, "hypercontractile", None),
        ("9n 1h", 8, "5h", 8, "normal", None),
        ("2n 4w 4g", 8, "5n", 8, "ineffective", None),
        ("3n 7w", 8, "5n", 8, "ineffective", "50 to 70%"),
        ("5n 5g", 8, "5n", 8, "ineffective", "50 to 70%"),
        ("5n 5f", 8, "5n", 8, "ineffective", None),
        ("6n 4f", 8, "5f", 8, "normal", None),
        ("8f 2e", 5, "5f", 5, "ineffective", "too weakly"),
    ],
)
def test_version_4(supine, supine_irp, upright, upright_irp, outcome, doubt):
    said = classify_v4(
        tally(supine, supine_irp), tally(upright, upright_irp), MEDTRONIC, Context(dysphagia=True)
    )
    assert (said.outcome, said.conclusive) == (outcome, doubt is None)
    assert doubt is None or (doubt in said.doubt and said.doubt in said.reasons)


@pytest.mark.parametrize(
    ("criteria", "supine", "upright"),
    [
        (MEDTRONIC, 15, 12),
        (Criteria("laborie"), 22, 15),
        (Criteria("diversatek"), 22, 15),
        (Criteria("water-perfused"), 18, 18),
        (Criteria("water-perfused", supine_cutoff_mmhg=16), 16, 16),
        (Criteria("laborie", supine_cutoff_mmhg=28, upright_cutoff_mmhg=20), 28, 20),
    ],
)
def test_each_system_has_its_cutoffs(criteria, supine, upright):
    assert classify_v4(tally("10n", supine), tally("5n", upright), criteria)[0] == "egjoo"
    assert classify_v4(tally("10n", supine - 0.1), tally("5n", upright - 0.1), criteria)[:2] == (
        "normal",
        None,
    )


def test_an_upright_primary_position_takes_the_upright_cutoff():
    assert classify_v3(tally("10n", 13), Criteria("medtronic", primary="upright"))[0] == "egjoo"


def test_the_reasons_give_the_numbers():
    assert describe(tally("4f 6z", 27.0), "supine", MEDTRONIC) == (
        "Median IRP 27 mmHg supine (limit 15); 10 of 10 failed; 6 of 10 panesophageal."
    )
    assert "none is published" in describe(tally("5n", 9), "upright", Criteria("water-perfused"))
    assert "Consider achalasia" in classify_v3(tally("10f", 13), MEDTRONIC)[1][-1]
