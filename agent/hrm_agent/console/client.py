"""The console's side of the contract: publishes swallows and commands, and waits for the answers."""

import time
import uuid
from collections.abc import Callable
from typing import Self

from pydantic import ValidationError

from hrm_agent.broker.link import BrokerError, Link
from hrm_agent.broker.settings import BrokerSettings
from hrm_agent.contract import wire
from hrm_agent.contract.messages import ANSWERS, Answer, Diagnosis, Progress, Rejected, Result, Status, Topic
from hrm_agent.errors import HrmError

_MODELS: dict[str, type[Answer]] = {str(name): model for name, model in ANSWERS.items()}
_TRAILING_S = 0.15
"""How long to listen for answers that may or may not follow the first."""
_MAY_ONLY_PROGRESS = ("start", "set_context", "note_symptom", "skip", "report_lost", "sync", "undo")
"""After these, `progress` may be all that the agent publishes."""


class Console:
    """`on_answer` hears each answer about this console's studies once, on the calling thread."""

    def __init__(
        self, broker: BrokerSettings, on_answer: Callable[[Answer], None] | None = None, timeout_s: float = 30
    ) -> None:
        self._broker, self._on_answer, self._timeout_s = broker, on_answer, timeout_s
        self._status: Status | None = None
        self._study_id: str | None = None
        self._sent: tuple[Topic, bytes] | None = None
        self._fresh: list[Answer] = []
        self._heard: set[str] = set()
        self._diagnoses: dict[str, Diagnosis] = {}
        self._link = Link.open(broker, list(ANSWERS))
        self._pump(_TRAILING_S)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._link.close()

    def wait_for_agent(self) -> Status:
        deadline = time.monotonic() + self._timeout_s
        while self._status is None or self._status.state != "online":
            self._listen(deadline, "is online")
        return self._status

    def send(self, received: wire.Received) -> Result | Rejected:
        return self.send_payload(received.study_id, received.header.swallow_id, wire.encode_swallow(received))

    def send_payload(self, study_id: str, swallow_id: str, payload: bytes) -> Result | Rejected:
        self._publish(study_id, "swallow", payload)
        answer = self._expect(
            lambda each: (
                each if isinstance(each, Result | Rejected) and each.swallow_id == swallow_id else None
            )
        )
        if isinstance(answer, Result) and answer.counted:
            self._expect(lambda each: each if isinstance(each, Diagnosis) else None)
        else:
            self._linger()
        self._sent = None
        return answer

    def command(self, study_id: str, action: str, **fields: object) -> Diagnosis | Rejected | None:
        """Returns the refusal, or else the study's diagnosis if it has one."""
        message = {"command_id": uuid.uuid4().hex, "study_id": study_id, "action": action, **fields}
        command = wire.check_command(message)
        self._publish(study_id, "command", command.model_dump_json(exclude_none=True).encode())

        def answers(each: Answer) -> bool:
            if isinstance(each, Rejected):
                return each.command_id == command.command_id
            if isinstance(each, Progress):
                return action in _MAY_ONLY_PROGRESS
            return action != "finish" or isinstance(each, Diagnosis)

        answer = self._expect(lambda each: each if answers(each) else None)
        self._sent = None
        return answer if isinstance(answer, Rejected) else self.diagnosis(study_id)

    def diagnosis(self, study_id: str) -> Diagnosis | None:
        self._linger()
        return self._diagnoses.get(study_id)

    def pause(self, seconds: float) -> None:
        """Like sleeping, but answers are heard and the connection is kept up."""
        deadline = time.monotonic() + seconds
        while (left_s := deadline - time.monotonic()) > 0:
            self._pump(min(left_s, 1))

    def _publish(self, study_id: str, name: Topic, payload: bytes) -> None:
        while self._pump(0):
            pass
        if study_id != self._study_id:
            self._study_id, self._heard = study_id, set()
        self._fresh.clear()
        self._sent = (name, payload)
        self._link.publish(name, payload)

    def _expect[A: Answer](self, pick: Callable[[Answer], A | None]) -> A:
        deadline = time.monotonic() + self._timeout_s
        while True:
            for answer in self._fresh:
                if picked := pick(answer):
                    return picked
            self._listen(deadline, "answered")

    def _linger(self) -> None:
        while self._pump(_TRAILING_S):
            pass

    def _listen(self, deadline: float, awaited: str) -> None:
        out = self._link.out
        if out.too_large:
            out.too_large.clear()
            raise HrmError("The message is over the broker's limit. Raise that (max_packet_size) to 8 MB.")
        if refusal := out.refusal:
            out.refusal = None
            raise HrmError(f"The broker refused the message ({refusal}). Check the station and the ACL.")
        if time.monotonic() > deadline:
            warnings = " ".join(note.message for note in self._status.warnings) if self._status else ""
            raise HrmError(
                f"No agent {awaited} for station {self._broker.station} at {self._broker.address} "
                f"within {self._timeout_s:g} s. {warnings or 'Check that hrm-agent run serves this station.'}"
            )
        self._pump(0.5)

    def _pump(self, timeout_s: float) -> bool:
        """Whether anything came."""
        if not self._link.alive:
            try:
                link = Link.open(self._broker, list(ANSWERS))
            except BrokerError:
                time.sleep(timeout_s)
                return False
            link.out.learn_from(self._link.out)
            self._link, self._status = link, None
        self._link.pump(0)
        came = self._link.wait(lambda: self._link.inbox, timeout_s)
        while self._link.inbox:
            delivery = self._link.inbox.popleft()
            try:
                answer = _MODELS[delivery.topic].model_validate_json(delivery.payload)
            except ValidationError:
                continue  # Not from an agent.
            self._hear(answer)
        return came

    def _hear(self, answer: Answer) -> None:
        if isinstance(answer, Status):
            was_online = self._status is not None and self._status.state == "online"
            self._status = answer
            # The message or its answer may have been lost meanwhile, and a repeat is harmless.
            if self._sent and answer.state == "online" and not was_online:
                self._link.publish(*self._sent)
            return
        if answer.study_id is None or answer.study_id != self._study_id:
            return
        self._fresh.append(answer)
        if isinstance(answer, Diagnosis):
            known = self._diagnoses.get(answer.study_id, answer)
            self._diagnoses[answer.study_id] = max(answer, known, key=lambda each: each.revision)
        if (text := answer.model_dump_json()) not in self._heard:
            self._heard.add(text)
            if self._on_answer:
                self._on_answer(answer)
