"""What is known of a patient beyond the wet swallows."""

from dataclasses import dataclass, field

from hrm_agent.domain.further import Support
from hrm_agent.domain.vocabulary import ConfirmingTest


@dataclass(frozen=True)
class Context:
    """None is unknown."""

    dysphagia: bool | None = None
    chest_pain: bool | None = None
    opioids: bool | None = None
    confirmed_by: ConfirmingTest | None = None
    """The test that showed an obstruction."""
    support: Support = field(default_factory=Support)

    @property
    def symptoms(self) -> str | None:
        """Those that the patient is known to have."""
        named = (("dysphagia", self.dysphagia), ("chest pain", self.chest_pain))
        return " and ".join(name for name, present in named if present) or None

    @property
    def lack_of_symptoms(self) -> str:
        denied = self.dysphagia is False and self.chest_pain is False
        return "the patient has neither" if denied else "neither is known"

    @property
    def confirming_test(self) -> str | None:
        return {"barium": "a barium esophagram", "flip": "FLIP", None: None}[self.confirmed_by]


UNKNOWN = Context()
