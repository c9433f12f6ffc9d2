"""A file as the messages that a console would have sent."""

from dataclasses import dataclass, field

from hrm_agent.chicago.criteria import Criteria
from hrm_agent.contract.messages import Command
from hrm_agent.contract.wire import Received


@dataclass(frozen=True)
class FileStudy:
    study_id: str
    criteria: Criteria
    messages: list[Received | Command]
    """Only a saved study has commands and replacements among them."""
    starts_s: dict[str, float]
    """Where each swallow's window starts in the file, by swallow id."""
    notices: list[str] = field(default_factory=list)
    """What was assumed or left out, for the user to check."""
    cut_off: str | None = None

    @property
    def swallows(self) -> dict[str, Received]:
        """The last version of each swallow, by its id."""
        return {each.header.swallow_id: each for each in self.messages if isinstance(each, Received)}
