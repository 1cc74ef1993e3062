"""The base of every typed record that is read from or written to disk."""

import json
from typing import Any, Self

from pydantic import BaseModel, ConfigDict
from pydantic_core import to_jsonable_python


class Record(BaseModel):
    # Schemas are built on first use, so that a command pays only for the records that it touches.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def to_json(self, *, indent: int | None = 1, exclude: set[str] | None = None) -> bytes:
        """A task's file names need not be valid UTF-8, which pydantic's own writer insists on."""
        text = json.dumps(
            self.model_dump(exclude=exclude), indent=indent, ensure_ascii=False, default=to_jsonable_python
        )
        return text.encode(errors="replace")

    def changed(self, **values: Any) -> Self:
        return self.model_copy(update=values)
