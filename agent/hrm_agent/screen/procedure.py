"""What one browser's procedure screen shows."""

from collections.abc import Mapping
from typing import Any

from hrm_agent.chicago.thresholds import INTERVAL_S
from hrm_agent.domain.vocabulary import STILL_TESTS
from hrm_agent.errors import HrmError
from hrm_agent.screen.guide import Guide, next_step
from hrm_agent.screen.strip import slots
from hrm_agent.service.agent import Agent
from hrm_agent.service.room import Stray
from hrm_agent.study.clock import Moment
from hrm_agent.study.entry import Entry
from hrm_agent.views.plot import Plot
from hrm_agent.views.study import StudyView
from hrm_agent.views.swallow import BOLUS_CAPTIONS, plot_key, plot_of

_KEPT_PLOTS = 48
_STRAY_SHOWN_S = 120


def _recent(stray: Stray | None) -> Stray | None:
    return stray if stray and Moment.now().seconds_since(stray.entry.arrived) < _STRAY_SHOWN_S else None


class Procedure:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._plots: dict[str, Plot] = {}

    def plot(self, study_id: str, entry: Entry) -> Plot:
        key = plot_key(entry)
        if key not in self._plots:
            if len(self._plots) >= _KEPT_PLOTS:
                del self._plots[next(iter(self._plots))]
            try:
                swallow = self._agent.archive.swallow(study_id, entry.digest)
            except KeyError:
                raise HrmError("The study has just been deleted.") from None
            self._plots[key] = plot_of(entry, swallow)
        return self._plots[key]

    def values(self, query: Mapping[str, str]) -> dict[str, Any]:
        """With `study` in the query the screen stays on that study. Without, it follows the room."""
        agent, pinned = self._agent, query.get("study")
        current = agent.current
        record = current if pinned is None else agent.study(pinned)
        study = StudyView(record) if record else None
        past = pinned is not None and (current is None or current.study_id != pinned)
        if past:
            guide = Guide("past study", f"Counted: {study.tally}." if study else "It is no longer stored.")
        else:
            guide = next_step(study, agent.last_refusal)
        criteria = record.criteria if record else agent.criteria
        values = {
            "station": agent.station,
            "title": f"{study.id if study else agent.station} · hrm-agent",
            "criteria": criteria,
            "slots": {
                position: list(slots(study, criteria, guide.steps, position))
                for position in (criteria.primary, criteria.secondary)
            },
            "study": study,
            "pinned": pinned,
            "past": past,
            "guide": guide,
            "warnings": agent.warnings,
            "stray": None if past else _recent(agent.stray),
            "closed": record is not None and record.closed_by(Moment.now()),
            "INTERVAL_S": INTERVAL_S,
            "BOLUS_CAPTIONS": BOLUS_CAPTIONS,
            "swallow": None,
            "wait_s": 0.0,
        }
        if study is None or (latest := study.latest) is None:
            return values

        # On the room's screen an opened swallow gives way to the next one that arrives.
        seen = None if pinned else latest.entry.digest[:8] + str(latest.entry.arrived.uptime_s)
        opened = query.get("swallow") if query.get("seen") == seen else None
        swallow = next((each for each in study.swallows if each.id == opened), latest)
        values |= {"seen": seen, "swallow": swallow, "plot": self.plot(study.id, swallow.entry)}
        if guide.next:
            values["wait_s"] = round(max(INTERVAL_S - self._quiet_s(study), 0), 1)
        return values

    def _quiet_s(self, study: StudyView) -> float:
        """The time since the patient last swallowed or coughed."""
        for entry in reversed(study.record.entries.values()):
            stirred_s = entry.reading.stirred_s
            if stirred_s is None and entry.bolus in STILL_TESTS:
                continue
            # The console sends an event once it has recorded it, so part of the wait is over on arrival.
            plot = self.plot(study.id, entry)
            recorded_after_s = plot.recorded_s - (plot.zero_s if stirred_s is None else stirred_s)
            return recorded_after_s + Moment.now().seconds_since(entry.arrived)
        return INTERVAL_S
