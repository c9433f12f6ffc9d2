"""The base of everything that is published or stored."""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Changeable(Record):
    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)
