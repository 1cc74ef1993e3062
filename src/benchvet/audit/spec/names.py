"""Find the names of files, keys and functions in prose."""

import posixpath
import re
from functools import lru_cache

ANY_FILE = re.compile(r"[\w/.-]*\w\.[A-Za-z]{2,7}\b")
_SHARED_FOLDER = re.compile(
    r"/usr/(?:local/)?(?:s?bin|lib|share|include)|/usr/local|/var/\w+|/var/(?:lib|cache)/(?:apt|dpkg).*|/(?:dev|bin)/.*"
    r"|/usr/bin/.*"
)
_CONNECTOR = re.compile(r"""(?i)[\s,/`"'*]*(?:and|or)?[\s,/`"'*]*""")


def named_paths(text: str) -> tuple[str, ...]:
    """The absolute paths in a text, less the folders that belong to the whole system."""
    paths = set(re.findall(r"(?<![\w/:])/[\w./+-]*\w", text))
    return tuple(path for path in paths if path.count("/") > 1 and not _SHARED_FOLDER.fullmatch(path))


@lru_cache(4096)
def word(name: str) -> re.Pattern[str]:
    parts = [re.escape(part) for part in re.split(r"[\s_-]+", name.strip("@#")) if part]
    return re.compile(rf"(?i)(?<![^\W_]){'[ _-]'.join(parts) or '(?!)'}(?![^\W_])")


@lru_cache(4096)
def file_name(path: str) -> re.Pattern[str]:
    name = posixpath.basename(path)
    # A name with no suffix is an ordinary word unless it is written as a path, as code or after "to".
    start = r"(?<![\w.-])" if "." in name else r"(?:(?<=[/`\"'])|(?<=to )|(?<=named )|(?<=called ))"
    return re.compile(rf"{start}{re.escape(name)}(?![\w/-]|\.\w)")


def is_quoted(name: str, text: str) -> bool:
    """Whether the name stands as code, and not as a plain word or a part of a path."""
    code = " ".join(re.findall(r"`+([^`]+)`+", text))
    alone = rf"(?<![\w/-]){re.escape(name).replace('_', '[_-]')}(?![\w/-]|\.\w)"
    is_identifier = "_" in name.strip("_") and name in text
    return is_identifier or bool(re.search(alone, code) or re.search(rf"\b{re.escape(name)}\(", text))


def words_near(name: re.Pattern[str], rivals: re.Pattern[str], sentence: str, reach: int) -> list[str]:
    """The words around each mention of a name, up to the next mention of something else."""
    found = []
    for match in name.finditer(sentence):
        start, end, cursor = 0, len(sentence), match.end()
        for other in (other for other in rivals.finditer(sentence) if not name.search(other[0])):
            if other.end() <= match.start():
                # What stands between two names belongs to the first, up to a comma or an "and".
                gap = sentence[other.end() : match.start()]
                if not _CONNECTOR.fullmatch(gap):
                    start = other.end() + _last_break(gap)
            elif other.start() >= cursor:
                gap = sentence[cursor : other.start()]
                if not _CONNECTOR.fullmatch(gap):
                    end = cursor + (_last_break(gap) or len(gap))
                    break
                cursor = other.end()
        clause_before = sentence[max(start, match.start() - reach) : match.start()].rpartition(";")[2]
        found.append(f"{clause_before} {sentence[match.end() : end]}")
    return found


def _last_break(gap: str) -> int:
    return max((match.start() for match in re.finditer(r"[,;](?![^(]*\))|\band\b|\bplus\b", gap)), default=0)
