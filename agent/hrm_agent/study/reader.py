"""Both readers, for the events of one study."""

from collections.abc import Callable, Mapping, Sequence

from hrm_agent.anatomy.event import Event
from hrm_agent.anatomy.survey import Placement, survey
from hrm_agent.anatomy.window import Window
from hrm_agent.contract.wire import Received
from hrm_agent.domain.findings import Learned, Reading
from hrm_agent.domain.pressures import Pressures
from hrm_agent.domain.vocabulary import Bolus, MovableLandmark, Position
from hrm_agent.learned.bundle import Bundle
from hrm_agent.learned.picture import picture_of
from hrm_agent.measured.reader import Examined, examine
from hrm_agent.study.entry import Entry
from hrm_agent.study.record import Study


class _Known:
    """What has been worked out for one event."""

    def __init__(self, pressures: Pressures, bolus: Bolus, *, keep: bool = False) -> None:
        self.window = Window(pressures, bolus)
        self.pressures = pressures if keep else None
        self.learned: dict[Event, Learned] = {}
        self.readings: dict[bool, tuple[object, Reading]] = {}
        """The last one with and the last one without a physician's landmarks, each with what it came from."""


class Reader:
    """It keeps its work, since each new event has the study read again. The answers never depend on that."""

    def __init__(self, bundle: Bundle, stored: Callable[[str], Pressures] | None = None) -> None:
        """`stored` gives the pressures under a digest, for events that came before this reader was made."""
        self.bundle, self._stored = bundle, stored
        self._known: dict[str, _Known] = {}
        self._surveys: dict[Position, tuple[list[str], list[Placement | None]]] = {}
        """The last of each position, after the digests of its events."""

    def learn(self, received: Received) -> None:
        self._known[received.digest] = _Known(
            received.swallow, received.header.bolus, keep=self._stored is None
        )

    def keep_only(self, study: Study) -> None:
        digests = {entry.digest for entry in study.entries.values()}
        self._known = {digest: known for digest, known in self._known.items() if digest in digests}

    def pressures(self, entry: Entry) -> Pressures:
        """As they came."""
        pressures = self._stored(entry.digest) if self._stored else self._known[entry.digest].pressures
        assert pressures is not None
        return pressures

    def window(self, entry: Entry) -> Window:
        return self._of(entry).window

    def survey(self, entries: Sequence[Entry]) -> list[Placement | None]:
        """For events of one position."""
        position, digests = entries[0].position, [entry.digest for entry in entries]
        if position not in self._surveys or self._surveys[position][0] != digests:
            self._surveys[position] = digests, survey([self.window(entry) for entry in entries])
        return self._surveys[position][1]

    def examine(
        self, entry: Entry, placement: Placement | None, moved_cm: Mapping[MovableLandmark, float]
    ) -> Examined:
        return examine(self.window(entry), placement, moved_cm)

    def read(
        self, entry: Entry, placement: Placement | None, moved_cm: Mapping[MovableLandmark, float]
    ) -> Reading:
        """`moved_cm` holds the landmarks that a physician placed. They change only the measured reading."""
        known, source = self._of(entry), (placement, dict(moved_cm))
        last = known.readings.get(bool(moved_cm))
        if last is None or last[0] != source:
            last = known.readings[bool(moved_cm)] = source, self._reading(known, self.examine(entry, *source))
        return last[1]

    def _reading(self, known: _Known, examined: Examined) -> Reading:
        event, measured, learned = examined.event, examined.measured, None
        if event and measured:
            learned = known.learned[event] = known.learned.get(event) or self.bundle.read(picture_of(event))
            if measured.irp_mmhg is None:
                learned = learned.model_copy(update={"irp_mmhg": None})
        return Reading(
            usable=examined.usable,
            notes=examined.notes,
            learned=learned,
            measured=measured,
            test=examined.test,
            stirred_s=examined.stirred_s,
        )

    def _of(self, entry: Entry) -> _Known:
        if entry.digest not in self._known and self._stored:
            self._known[entry.digest] = _Known(self._stored(entry.digest), entry.bolus)
        return self._known[entry.digest]
