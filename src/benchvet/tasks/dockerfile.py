"""Find and replace the images that a Dockerfile names, and cut it into steps. Building it is buildah's work."""

import platform
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benchvet.tasks.variables import interpolate

_HEREDOC = re.compile(r"""(?:^|\s)\d*<<-?(["']?)([A-Za-z_]\w*)\1""")
_QUOTED = re.compile(r"""(?<!<<)(?<!<<-)(?<!\w)(?:"(?:\\.|[^"\\])*"|'[^']*')""")
_FROM = re.compile(r"(\s*FROM\s+(?:--\S+\s+)*)(\S+)(?:\s+AS\s+(\S+))?", re.IGNORECASE)
_FROM_FLAG = re.compile(r"(--from=|--mount=(?:\S*,)?from=)([^\s,]+)")
_FLAGS = re.compile(r"\s*\w+(?:\s+--\S+)*")
_ARGUMENT = re.compile(r"""(\w+)=("[^"]*"|'[^']*'|\S*)""")
_LINK_FLAG = re.compile(r"\s--link(?:=\w+)?(?!\S)")
_PLAIN_PATH = re.compile(r"[\w./+@-]+")
_MOST_STEPS = 20
# After these, an image that is built on top does not behave as the same build would have gone on.
_ENDS_SHARING = ("CMD", "ENTRYPOINT", "ONBUILD", "HEALTHCHECK")


@dataclass(frozen=True)
class Step:
    """A part of a Dockerfile that can be built on the image of the parts before it."""

    text: str
    sources: tuple[str, ...] | None
    """The paths of the context that it reads. None for any."""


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


def in_steps(text: str) -> list[Step]:
    """Cut after each RUN. All steps but the first lack their FROM. A build of several stages is one step."""
    instructions = [each for each in _instructions(text) if each[0]]
    keywords = [keyword for keyword, _, _ in instructions]
    if keywords[:1] != ["FROM"] or keywords.count("FROM") > 1 or re.search(r"(?im)^#\s*escape\s*=", text):
        return [Step(text, None)]
    groups: list[list[tuple[str, str, str]]] = [[]]
    arguments, variables, may_cut = [], "", True
    for keyword, line, heredocs in instructions:
        groups[-1].append((keyword, line, heredocs))
        if keyword == "ARG":
            arguments.append((keyword, line, ""))
        elif keyword == "ENV":
            variables += f" {line}"
        may_cut = may_cut and keyword not in _ENDS_SHARING and len(groups) < _MOST_STEPS
        if keyword == "RUN" and may_cut and all(_can_be_repeated(said, variables) for _, said, _ in arguments):
            groups.append(list(arguments))
    if len(groups) > 1 and all(keyword == "ARG" for keyword, _, _ in groups[-1]):
        groups.pop()
    return [Step("".join(f"{line}{heredocs}\n" for _, line, heredocs in group), _sources(group)) for group in groups]


def _can_be_repeated(argument: str, variables: str) -> bool:
    """An ARG ends with its build, so each later step declares it again. That must give it the same value."""
    names = re.findall(r"\s(\w+)", argument)
    return "$" not in argument and not any(re.search(rf"\s{name}[=\s]", variables) for name in names)


def _sources(instructions: list[tuple[str, str, str]]) -> tuple[str, ...] | None:
    sources = []
    for keyword, line, _ in instructions:
        flags = _FLAGS.match(line)
        if not flags or (keyword == "RUN" and "--mount" in flags[0]):
            return None
        if keyword in ("COPY", "ADD"):
            paths = line[flags.end() :].split()[:-1]
            if not paths or not all(map(_PLAIN_PATH.fullmatch, paths)):
                return None
            sources += [posixpath.normpath(f"/{path.lstrip('/')}")[1:] for path in paths]
    return None if "" in sources else tuple(sources)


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
