"""Find and replace the images that a Dockerfile names. Building it is buildah's work."""

import platform
import re
from collections.abc import Callable, Iterator

from benchvet.tasks.variables import interpolate

_HEREDOC = re.compile(r"""(?:^|\s)\d*<<-?(["']?)([A-Za-z_]\w*)\1""")
_QUOTED = re.compile(r"""(?<!<<)(?<!<<-)(?<!\w)(?:"(?:\\.|[^"\\])*"|'[^']*')""")
_FROM = re.compile(r"(\s*FROM\s+(?:--\S+\s+)*)(\S+)(?:\s+AS\s+(\S+))?", re.IGNORECASE)
_FROM_FLAG = re.compile(r"(--from=|--mount=(?:\S*,)?from=)([^\s,]+)")
_FLAGS = re.compile(r"\s*\w+(?:\s+--\S+)*")
_ARGUMENT = re.compile(r"""(\w+)=("[^"]*"|'[^']*'|\S*)""")
_LINK_FLAG = re.compile(r"\s--link(?:=\w+)?(?!\S)")


def _instructions(text: str) -> Iterator[tuple[str, str, str]]:
    """Each instruction as its keyword, its joined lines and its heredocs. A comment has no keyword."""
    lines = iter(text.split("\n"))
    for line in lines:
        if not line.strip() or line.lstrip().startswith("#"):
            yield "", line, ""
            continue
        while line.rstrip().endswith("\\"):
            following = next((f for f in lines if f.strip() and not f.lstrip().startswith("#")), "")
            line = line.rstrip()[:-1] + following
        keyword = "".join(line.split()[:1]).upper()
        heredocs = ""
        for _, end in _HEREDOC.findall(_QUOTED.sub("", line)) if keyword in ("RUN", "COPY", "ADD") else ():
            for body_line in lines:
                heredocs += "\n" + body_line
                if body_line.lstrip("\t") == end:
                    break
        yield keyword, line, heredocs


def has_heredocs(text: str) -> bool:
    return any(heredocs for _, _, heredocs in _instructions(text))


def is_only_from(text: str) -> bool:
    return [keyword for keyword, _, _ in _instructions(text) if keyword] == ["FROM"]


def for_any_builder(text: str) -> str:
    """Without VOLUME and --link. Neither changes an image's files, and older builders get both wrong."""
    output = []
    for keyword, line, heredocs in _instructions(text):
        if keyword in ("COPY", "ADD") and (flags := _FLAGS.match(line)):
            line = _LINK_FLAG.sub("", flags[0]) + line[flags.end() :]
        if keyword != "VOLUME":
            output.append(line + heredocs)
    return "\n".join(output)


def _platform_arguments() -> dict[str, str]:
    architecture = "arm64" if platform.machine() in ("aarch64", "arm64") else "amd64"
    values = {"PLATFORM": f"linux/{architecture}", "OS": "linux", "ARCH": architecture, "VARIANT": ""}
    return {side + name: value for side in ("TARGET", "BUILD") for name, value in values.items()}


def replace_images(text: str, replace: Callable[[str, bool], str]) -> str:
    """Put `replace(image, is_base)` in place of each image. Stages and `scratch` are not images."""
    arguments = _platform_arguments()
    stages = {"scratch"}
    in_stage = False

    def swap(written: str, is_base: bool) -> str:
        name = interpolate(written, arguments).strip("\"'")
        return written if name.lower() in stages or name.isdigit() else replace(name, is_base)

    output = []
    for keyword, line, heredocs in _instructions(text):
        if keyword == "ARG" and not in_stage:
            for name, value in _ARGUMENT.findall(line):
                is_literal = value.startswith("'")
                arguments[name] = value.strip("'") if is_literal else interpolate(value.strip('"'), arguments)
        elif keyword == "FROM" and (match := _FROM.match(line)):
            in_stage = True
            line = match[1] + swap(match[2], True) + line[match.end(2) :]
            stages.add((match[3] or "scratch").lower())
        elif keyword in ("COPY", "RUN") and (flags := _FLAGS.match(line)):
            line = _FROM_FLAG.sub(lambda m: m[1] + swap(m[2], False), flags[0]) + line[flags.end() :]
        output.append(line + heredocs)
    return "\n".join(output)


def named_images(text: str) -> list[tuple[str, bool]]:
    """Each image that the Dockerfile needs, and whether it is a base."""
    found: dict[tuple[str, bool], None] = {}

    def note(image: str, is_base: bool) -> str:
        found[image, is_base] = None
        return image

    replace_images(text, note)
    return list(found)
