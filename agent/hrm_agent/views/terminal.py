"""Prints the agent's answers for a person at a terminal."""

from collections.abc import Callable
from typing import get_args

import click

from hrm_agent.contract.messages import Answer, Diagnosis, Progress, Rejected, Result
from hrm_agent.domain.notes import Harmless
from hrm_agent.domain.vocabulary import TEST_BOLUSES
from hrm_agent.views import further, wording
from hrm_agent.views.measures import MISSING, Measure
from hrm_agent.views.wording import fixed, opening, percent, readings, tally

_HARMLESS = get_args(Harmless)


def plain(text: str) -> str:
    """Spells out control characters, with which an id could otherwise drive the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def printer() -> Callable[[Answer], None]:
    """Prints answers as they come. A revised result shows only if its verdict has changed."""
    verdicts: dict[tuple[str, str], object] = {}
    cautioned = False

    def hear(answer: Answer) -> None:
        nonlocal cautioned
        if isinstance(answer, Result):
            if further.clearance(answer.measured) and not cautioned:
                cautioned = True
                say(wording.UNTESTED_IMPEDANCE, dim=True)
            measured = answer.measured and (answer.measured.type, answer.measured.pressurization)
            key, verdict = (
                (answer.study_id, answer.swallow_id),
                (answer.counted, _sound(answer), answer.position, answer.clinician_type, measured),
            )
            if verdicts.get(key) != verdict:
                _show_result(answer, again=key in verdicts)
            verdicts[key] = verdict
        else:
            _show_other(answer)

    return hear


def _show_other(answer: Answer) -> None:
    """The caller ends with `show_diagnosis`, since a repeat brings the last diagnosis first."""
    if isinstance(answer, Diagnosis) and answer.stage == "provisional":
        caveat = f"models trained on {answer.model.trained_on}; research only"
        say(f"    provisional diagnosis ({tally(answer.counts)}): {_headline(answer)} [{caveat}]", dim=True)
    elif isinstance(answer, Rejected):
        subject = f"Swallow {answer.swallow_id}" if answer.swallow_id else "A message"
        say(f"{subject} was rejected ({answer.code}). {answer.message}", fg="red")
    elif isinstance(answer, Progress) and not answer.closed:
        say(f"    next: {answer.next_step}", dim=True)


def show_diagnosis(diagnosis: Diagnosis) -> None:
    blend, measured = diagnosis.blend, diagnosis.measured
    click.echo()
    heading = f"Study {diagnosis.study_id}, {diagnosis.stage} diagnosis ({tally(diagnosis.counts)})"
    for line in opening(diagnosis, f"{heading}: {_headline(diagnosis)}"):
        say(line, bold=True)
    *chicago, learned = readings(diagnosis)
    if blend.label:
        say(f"  {learned.title:<16}{blend.name} ({blend.label}, {percent(blend.probabilities[blend.label])})")
    for each in chicago if measured.label else ():
        say(f"  {each.title:<16}{each.name}")
    for reason in dict.fromkeys(measured.reasons):
        say(f"  - {reason}")
    for line in wording.closing(diagnosis):
        say(f"  {line}")
    for doubt in diagnosis.review_reasons:
        say(f"  Review: {doubt.message}", fg="yellow")
    say(f"  {diagnosis.model.notice}", dim=True)


def describe_test(result: Result) -> str:
    """One line for a further test, with its numbers."""
    found = further.of_test(result.test, result.measured) if result.test else []
    numbers = ", ".join(map(_in_words, [*found, *further.clearance(result.measured)]))
    name = wording.event_name(result.bolus, result.swallow_id)
    return "  ".join(filter(None, [name, result.position, "" if _sound(result) else "NOT USED", numbers]))


def _in_words(measure: Measure) -> str:
    """It keeps to ASCII, which every terminal can print."""
    if measure.text == MISSING:
        return f"{measure.name} -"
    return f"{measure.name} {measure.text} {measure.unit.replace('·', '.')}".rstrip()


def _sound(result: Result) -> bool:
    """Whether it is a further test that the diagnosis uses."""
    return result.test is not None and all(note.code in _HARMLESS for note in wording.warnings(result))


def _show_result(result: Result, again: bool) -> None:
    as_test = result.test is not None or (result.bolus in TEST_BOLUSES and result.measured is None)
    line = describe_test(result) if as_test else _describe_swallow(result)
    say(line + "  (revised)" * again, fg=None if result.counted or _sound(result) else "yellow")
    for note in wording.warnings(result):
        say(f"    {note.message}", fg="yellow")


def _describe_swallow(result: Result) -> str:
    line = f"Swallow {result.swallow_id:>2}  {result.position:<7}"
    if not result.counted:
        line += "  NOT COUNTED"
    if measured := result.measured:
        line += (
            f"  {measured.type:<16}  IRP {fixed(measured.irp_mmhg):>4} mmHg"
            f"  DCI {measured.dci:>5.0f}  DL {fixed(measured.dl_s):>4} s"
        )
        if measured.pressurization != "normal":
            line += f"  {measured.pressurization}"
        if measured.bolus_cleared is not None:
            line += f"  bolus {'cleared' if measured.bolus_cleared else 'not cleared'}"
    if learned := result.learned:
        line += f"  | learned: {learned.type}, IRP {fixed(learned.irp_mmhg)}"
    if result.clinician_type:
        line += f"  | clinician: {result.clinician_type}"
    return line


def _headline(diagnosis: Diagnosis) -> str:
    if diagnosis.measured.v4 is None:
        return "none can be given"
    return wording.headline(diagnosis) if diagnosis.headline else "needs review"


def say(line: str, *, fg: str | None = None, bold: bool = False, dim: bool = False) -> None:
    click.secho(plain(line), fg=fg, bold=bold or None, dim=dim or None)
