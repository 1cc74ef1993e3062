"""Call the API and print its answer. Nothing heavy is imported until a command runs, so `--help` is instant."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from benchvet.cli.options import given


@contextmanager
def _output_kept_clear() -> Iterator[None]:
    """What a library prints goes with the errors, so that standard output holds only the answer."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def answer(call: Callable[[Any, Any], Any], as_json: bool, quiet: bool = True) -> int:
    """`call` gets the API and a function for progress. Returns the exit status."""
    from benchvet import api
    from benchvet.cli.output import show
    from benchvet.report.progress import live_progress

    with _output_kept_clear(), live_progress(quiet) as on_progress:
        answered = call(api, on_progress)
    return show(answered, as_json)


def start_job(function: str, kind: str, *, dry_run: bool, quiet: bool, as_json: bool, **values: Any) -> int:
    paths, layers = [*values.pop("paths"), *values.pop("more_paths")], values.pop("layers")

    def call(api: Any, on_progress: Any) -> Any:
        chosen = getattr(api, kind).layered(layers, **given(values))
        return api.preview(paths, chosen) if dry_run else getattr(api, function)(paths, chosen, on_progress)

    return answer(call, as_json, quiet or dry_run)
