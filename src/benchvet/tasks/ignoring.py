"""The files of tests/ and solution/ that a .harborignore keeps out of the sandbox."""

from collections.abc import Iterator
from os import stat_result
from pathlib import Path, PurePosixPath

from benchvet.errors import TaskError
from benchvet.tasks import files

IGNORE_FILE = ".harborignore"


def included(folder: Path) -> Iterator[tuple[str, stat_result]]:
    """As in git, the nearest file's last matching pattern decides, and nothing in an ignored folder comes back."""
    listing = list(files.walk(folder))
    homes = [PurePosixPath(name).parent for name, _ in listing if PurePosixPath(name).name == IGNORE_FILE]
    if not homes:
        yield from listing
        return
    from pathspec import GitIgnoreSpec

    try:
        rules = {
            home: GitIgnoreSpec.from_lines(files.read_text(folder, str(home / IGNORE_FILE)).splitlines())
            for home in homes
        }
    except ValueError as error:
        raise TaskError(f"a {IGNORE_FILE} in {folder.name}/ is not valid: {error}") from None
    dropped = set()
    for name, status in listing:
        path, suffix = PurePosixPath(name), "/" if (folder / name).is_dir() else ""
        verdicts = (
            rules[home].check_file(f"{path.relative_to(home)}{suffix}").include
            for home in path.parents
            if home in rules
        )
        is_ignored = next((verdict for verdict in verdicts if verdict is not None), False)
        if is_ignored or path.name == IGNORE_FILE or path.parent in dropped:
            dropped.add(path)
        else:
            yield name, status
