"""Layers that outlive the job which made them, for a day."""

import asyncio
import os
import shutil
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchvet.cache import cache_dir
from benchvet.records import Record
from benchvet.sandbox.image_cache import Stack
from benchvet.sandbox.native import overlay, processes
from benchvet.sandbox.protocol import Image

# Packages that name no version move on.
_MAX_SECONDS = 24 * 3600


class KeptLayer(Record):
    id: str
    key: str
    size: int
    made_at: float

    @property
    def is_stale(self) -> bool:
        return not 0 <= time.time() - self.made_at < _MAX_SECONDS


class KeptLayers:
    def __init__(self) -> None:
        self._folder = cache_dir() / "installs"
        self._folder.mkdir(0o700, exist_ok=True)

    def tree(self, layer_id: str) -> Path:
        return self._folder / layer_id

    def _listed(self, pattern: str = "*") -> list[KeptLayer]:
        found = []
        for record in self._folder.glob(f"{pattern}.json"):
            with suppress(OSError, ValueError):
                found.append(KeptLayer.model_validate_json(record.read_bytes()))
        return found

    def find(self, key: str) -> KeptLayer | None:
        fresh = (layer for layer in self._listed(f"{key}-*") if not layer.is_stale and self.tree(layer.id).exists())
        return max(fresh, key=lambda layer: layer.made_at, default=None)

    async def keep(self, key: str, snapshot: Image) -> KeptLayer:
        source = snapshot.layers[-1]
        size = await processes.bytes_under(Path(source))
        layer = KeptLayer(id=f"{key}-{uuid.uuid4().hex[:8]}", key=key, size=size, made_at=time.time())
        # The record goes first, so that no tree is ever left unlisted.
        (self._folder / f"{layer.id}.json").write_text(layer.model_dump_json())
        os.rename(source, self.tree(layer.id))
        return layer

    def stacks(self) -> dict[str, Stack]:
        return {layer.id: Stack((layer.id,), layer.size, layer.is_stale) for layer in self._listed()}

    async def remove(self, layer_id: str) -> None:
        # Under another name first, since half a tree must not be found.
        doomed = self.tree(f"{layer_id}.removed")
        with suppress(FileNotFoundError):
            self.tree(layer_id).rename(doomed)
        await asyncio.to_thread(shutil.rmtree, doomed, ignore_errors=True)
        (self._folder / f"{layer_id}.json").unlink(missing_ok=True)


def foundation(image: Image, top_layer: Path, matters: Callable[[str], bool]) -> Image:
    layers = [layer for layer in image.layers if layer != str(top_layer)]
    while len(layers) > 1 and not overlay.touches(Path(layers[-1]), matters):
        layers.pop()
    return replace(image, layers=(*layers, str(top_layer)))
