"""Publishes files as a console would have."""

import signal
import time

import click

from hrm_agent.broker.settings import BrokerSettings
from hrm_agent.console.client import Console
from hrm_agent.contract.messages import Rejected
from hrm_agent.contract.wire import Received
from hrm_agent.domain.vocabulary import SINGLE_SWALLOWS
from hrm_agent.errors import HrmError
from hrm_agent.recordings.file_study import FileStudy
from hrm_agent.recordings.watch import Watcher
from hrm_agent.views.terminal import printer, say, show_diagnosis

_POLL_S = 1
_RETRY_S = 5


class Unwelcome(HrmError):
    """The agent will not take this study, however often it is sent."""


def publish(study: FileStudy, broker: BrokerSettings, finish: bool) -> None:
    with Console(broker, printer()) as console:
        system = console.wait_for_agent().system
        if system != study.criteria.system:
            raise Unwelcome(
                f"The file or --system says {study.criteria.system}, but this station's agent applies the "
                f"IRP limits of {system}. Use a station with the file's system, or hrm-agent analyze."
            )
        news = "corrected by a later version of its file" if study.version > 1 else _contents(study)
        say(f"Study {study.study_id}: {news}")
        for notice in study.notices:
            say(notice, fg="yellow")
        for message in [*study.messages, *[study.finish] * finish]:
            if isinstance(message, Received):
                reply = console.send(message)
                # A saved study also holds the swallows that it kept apart for their ids.
                if study.whole or not (isinstance(reply, Rejected) and reply.kept_as):
                    _check(reply)
                continue
            answer = console.command(**message.model_dump(exclude_none=True))
            # A clinician may have included the swallow meanwhile, or left it out again. That stands.
            if not (study.version > 1 and message.action == "undo"):
                _check(answer)
        diagnosis = console.diagnosis(study.study_id)
    if diagnosis is None:
        click.echo("No swallow could be counted, so there is no diagnosis.")
    else:
        show_diagnosis(diagnosis)


def _contents(study: FileStudy) -> str:
    tests = sum(each.header.bolus not in SINGLE_SWALLOWS for each in study.swallows.values())
    further = f" and {tests} further test{'s' * (tests > 1)}" if tests else ""
    return f"{len(study.swallows) - tests} swallows{further}"


def _check(answer: object) -> None:
    if isinstance(answer, Rejected):
        error = HrmError if answer.code == "model_unavailable" else Unwelcome
        raise error(f"The agent refused a message. {answer.message}")


def keep_publishing(watcher: Watcher, broker: BrokerSettings, finish: bool) -> None:
    """Runs until it is stopped. Its output may become a log, so no file is named in it."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    click.echo("Watching for exports. Stop with Ctrl-C.")
    trouble = None
    try:
        while True:
            try:
                _publish_arrivals(watcher, broker, finish)
                trouble = None
            except HrmError as error:
                if str(error) != trouble:
                    click.echo(f"{error} Trying again every {_RETRY_S} s.", err=True)
                trouble = str(error)
            time.sleep(_RETRY_S if trouble else _POLL_S)
    except KeyboardInterrupt:
        # A study that was cut short is sent again at the next start, and the agent counts repeats once.
        return


def _publish_arrivals(watcher: Watcher, broker: BrokerSettings, finish: bool) -> None:
    for version, study in watcher.arrivals(time.monotonic()):
        refusal = study if isinstance(study, HrmError) else None
        if isinstance(study, FileStudy):
            try:
                publish(study, broker, finish)
                watcher.published(version)
            except Unwelcome as error:
                watcher.set_aside(version)
                refusal = error
        if refusal:
            click.echo(f"{version} was not published. {refusal}", err=True)
