"""What the nurse is told of messages that did not arrive. It outlasts a restart, but not its patient."""

import contextlib
import uuid

from hrm_agent.contract.messages import Rejected, ReportLost
from hrm_agent.domain.record import Record
from hrm_agent.store.database import StoreUnavailable
from hrm_agent.store.writer import Store
from hrm_agent.study.clock import Moment
from hrm_agent.study.record import Study

_LOSS_SHOWN_S = 3600


class _Notice(Record):
    at: Moment
    room: Moment | None
    """When the room's study was opened. That tells it from the next, and leaves no id behind it."""

    def concerns(self, current: Study | None) -> bool:
        return self.room == _opened(current)


class _Refusal(_Notice):
    rejected: Rejected

    def concerns(self, current: Study | None) -> bool:
        return super().concerns(current) or (
            current is not None and current.study_id == self.rejected.study_id
        )


class _Loss(_Notice):
    command_id: str | None
    """Of the `report_lost` that the room's study is still owed."""


class Notices:
    """`refusal` is safe from any thread. A change reaches the store at the next `review`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._refusal: _Refusal | None = None
        self._loss: _Loss | None = None
        self._saved: tuple[_Refusal | None, _Loss | None] = (None, None)
        self.reload()

    def reload(self) -> None:
        """Deleting a study also deletes what is said of its messages."""
        if (self._refusal, self._loss) == self._saved:
            refusal, loss = self._store.fact("refusal"), self._store.fact("queue_lost")
            self._refusal = _Refusal.model_validate_json(refusal) if refusal else None
            self._loss = _Loss.model_validate_json(loss) if loss else None
            self._saved = self._refusal, self._loss

    def review(self, current: Study | None) -> None:
        """Drops what the room has moved on from, and saves what has changed."""
        if self._refusal and not self._refusal.concerns(current):
            self._refusal = None
        if (loss := self._loss) and not (
            loss.concerns(current)
            and (loss.command_id or Moment.now().seconds_since(loss.at) < _LOSS_SHOWN_S)
        ):
            self._loss = None
        if (self._refusal, self._loss) != self._saved:
            with contextlib.suppress(StoreUnavailable):
                with self._store.transaction():
                    for name, notice in (("refusal", self._refusal), ("queue_lost", self._loss)):
                        self._store.set_fact(name, notice.model_dump_json() if notice else None)
                self._saved = self._refusal, self._loss

    def refusal(self, current: Study | None) -> tuple[Rejected, Moment] | None:
        notice = self._refusal
        return (notice.rejected, notice.at) if notice and notice.concerns(current) else None

    def refused(self, topic: str, rejected: Rejected, current: Study | None) -> None:
        # A retained message comes back at each connection, long after its patient has gone.
        if rejected.code == "retained" and self._store.times_refused(rejected) > 1:
            return
        if topic == "swallow" or self._concerns_the_nurse(rejected):
            self._refusal = _Refusal(at=Moment.now(), room=_opened(current), rejected=rejected)

    def swallow_taken(self) -> None:
        self._refusal = None

    @property
    def queue_is_lost(self) -> bool:
        return self._loss is not None

    def queue_lost(self, current: Study | None) -> None:
        now = Moment.now()
        # A study that fell idle short of its protocol may have done so because the rest was in that queue.
        under_way = (
            current and not current.closed and not (current.stage == "final" and current.closed_by(now))
        )
        self._loss = _Loss(at=now, room=_opened(current), command_id=uuid.uuid4().hex if under_way else None)

    def loss_report(self, current: Study | None) -> bytes | None:
        """The command that the room's study is owed, until `loss_reported`."""
        if not (current and self._loss and self._loss.command_id):
            return None
        command = ReportLost(
            action="report_lost",
            study_id=current.study_id,
            command_id=self._loss.command_id,
            reason="the broker lost its queue",
        )
        return command.model_dump_json(exclude_none=True).encode()

    def loss_reported(self) -> None:
        if self._loss:
            self._loss = self._loss.model_copy(update={"command_id": None})

    def _concerns_the_nurse(self, command: Rejected) -> bool:
        """A console may `sync` a study that never began, and a lost swallow matters more than any command."""
        last = self._refusal.rejected if self._refusal else None
        swallow_lost = last and last.command_id is None and last.study_id in (None, command.study_id)
        return command.code != "unknown_study" and not swallow_lost


def _opened(study: Study | None) -> Moment | None:
    return study.opened if study else None
