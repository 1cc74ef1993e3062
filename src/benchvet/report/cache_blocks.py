"""What the cache holds."""

from collections.abc import Iterator

from rich.filesize import decimal

from benchvet.jobs.caches import Cache
from benchvet.report.blocks import Block, count


def cache_blocks(cache: Cache) -> Iterator[Block]:
    rows = [
        (image.sandbox, image.id[:12], decimal(image.bytes), f"{image.last_used:%Y-%m-%d %H:%M}", image.name)
        if image.name
        else (image.sandbox, image.id[:12], decimal(image.bytes), "", "")
        for image in cache.images
    ]
    yield Block(header=("sandbox", "image", "size", "last used (UTC)", "from"), rows=rows)
    sizes = {count(len(cache.images), "image"): sum(image.bytes for image in cache.images), **cache.other}
    freed = [] if cache.freed is None else [f"Freed {decimal(cache.freed)}."]
    yield Block(cache.folder, [*(f"{what}: {decimal(size)}" for what, size in sizes.items()), *freed])
