"""The base of every typed record that is read from or written to disk."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    # Schemas are built on first use, so that a command pays only for the records that it touches.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def changed(self, **values: Any) -> Self:
        return self.model_copy(update=values)
