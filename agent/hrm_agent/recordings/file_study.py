"""A file as the messages that a console would have sent."""

import itertools
from dataclasses import dataclass, field

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.contract.messages import Command, Finish
from hrm_agent.contract.wire import Received
from hrm_agent.domain.pressures import Pressures
from hrm_agent.recordings.annotations import Mark
from hrm_agent.recordings.recording import Recording
from hrm_agent.study.clock import Moment


@dataclass(frozen=True)
class FileStudy:
    study_id: str
    criteria: Criteria
    messages: list[Received | Command]
    """An export has only its events and symptoms. A saved study has any command, and replacements."""
    starts_s: dict[str, float]
    """Where each swallow's window starts in the file, by swallow id."""
    notices: list[str] = field(default_factory=list)
    """What was assumed or left out, for the user to check."""
    recording: Recording | None = None
    whole: Pressures | None = None
    """What the swallows were cut from. A saved study has neither this nor a `recording`."""
    marks: dict[str, Mark] = field(default_factory=dict)
    """Where each event lies in `whole`, by its id."""
    version: int = 1
    """Higher where the messages correct a study that was published from an earlier version of the file."""
    earlier_ids: list[str] = field(default_factory=list)
    """The swallows that the agent has from those versions."""
    opened: Moment | None = None
    """When a saved study was first received."""

    @property
    def swallows(self) -> dict[str, Received]:
        """The last version of each swallow, by its id."""
        return {each.header.swallow_id: each for each in self.messages if isinstance(each, Received)}

    @property
    def finish(self) -> Finish:
        """It names every swallow, and keeps those that a saved study has already lost."""
        announced = [each.swallow_ids or [] for each in self.messages if isinstance(each, Finish)]
        swallow_ids = list(dict.fromkeys(itertools.chain(self.earlier_ids, self.swallows, *announced[-1:])))
        command_id = f"end-of-file-{self.version}-{len(swallow_ids)}"
        return Finish(action="finish", command_id=command_id, study_id=self.study_id, swallow_ids=swallow_ids)
