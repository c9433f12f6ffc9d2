"""Prints the agent's answers for a person at a terminal."""

from collections.abc import Callable

import click

from hrm_agent.contract.messages import Answer, Diagnosis, Progress, Rejected, Result
from hrm_agent.views.wording import fixed, opening, percent, readings, tally


def plain(text: str) -> str:
    """Spells out control characters, with which an id could otherwise drive the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def printer() -> Callable[[Answer], None]:
    """Prints answers as they come. A revised result shows only if its verdict has changed."""
    verdicts: dict[tuple[str, str], object] = {}

    def hear(answer: Answer) -> None:
        if isinstance(answer, Result):
            measured = answer.measured and (answer.measured.type, answer.measured.pressurization)
            key, verdict = (
                (answer.study_id, answer.swallow_id),
                (answer.counted, answer.position, answer.clinician_type, measured),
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
    for doubt in diagnosis.review_reasons:
        say(f"  Review: {doubt.message}", fg="yellow")
    say(f"  {diagnosis.model.notice}", dim=True)


def _show_result(result: Result, again: bool) -> None:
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
    if learned := result.learned:
        line += f"  | learned: {learned.type}, IRP {fixed(learned.irp_mmhg)}"
    if result.clinician_type:
        line += f"  | clinician: {result.clinician_type}"
    if again:
        line += "  (revised)"
    say(line, fg=None if result.counted else "yellow")
    for note in result.notes:
        say(f"    {note.message}", fg="yellow")


def _headline(diagnosis: Diagnosis) -> str:
    if diagnosis.measured.v4 is None:
        return "none can be given"
    return diagnosis.headline or "needs review"


def say(line: str, *, fg: str | None = None, bold: bool = False, dim: bool = False) -> None:
    click.secho(plain(line), fg=fg, bold=bold or None, dim=dim or None)
