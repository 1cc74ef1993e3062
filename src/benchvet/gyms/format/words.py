"""Match the names of tools, tables and columns with each other and with prose."""

import re
from functools import lru_cache

_READING = {"get", "list", "find", "search", "retriev", "query", "read", "fetch", "lookup", "look", "show", "view"}
_READING |= {"count", "describ", "check", "export", "download", "preview", "validat", "calculat", "quot", "estimat"}
_CREATING = {"creat", "add", "insert", "new", "register", "post", "send", "book", "log", "record", "schedul", "issu"}
_DELETING = {"delet", "remov", "purg", "drop", "clear", "eras"}
_UPDATING = {"updat", "set", "chang", "edit", "modify", "patch", "mov", "assign", "reassign", "mark", "clos", "cancel"}
_UPDATING |= {"renam", "archiv", "approv", "reject", "transfer", "reschedul", "adjust", "suspend", "renew", "extend"}
_UPDATING |= {"activat", "deactivat", "retir", "complet", "resolv", "return", "releas", "flag", "link", "unlink"}
VERBS = {"read": _READING, "create": _CREATING, "delete": _DELETING, "update": _UPDATING}


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    word = re.sub(r"ies$|ied$", "y", word.lower())
    short = re.sub(r"(?:(?<=ss)es|(?<![su])s|ing|ed|e|es)$", "", word)
    short = re.sub(r"([bdgmnpt])\1$|(?<=e)(l)l$", r"\1\2", short) if short != word and len(short) > 3 else short
    return short if len(short) > 2 else word


def stems(text: str) -> list[str]:
    return [stem(word) for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)]


def snake(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower().strip("_")


def verb_of(tool: str) -> str | None:
    """read, create, delete or update, where a tool's name shows it."""
    words = stems(tool)
    if words[:2] in (["check", "in"], ["check", "out"]):
        return "update"
    return next((kind for word in words[:2] for kind, verbs in VERBS.items() if word in verbs), None)


def is_about(tool: str, table: str) -> bool:
    return stems(table)[-1:] != [] and stems(table)[-1] in stems(tool)


def is_id(column: str) -> bool:
    return bool(re.search(r"(?:^|_)(?:ids?|uuid|key)$", snake(column)))


def flattened(text: str) -> str:
    """For finding a value in prose, whatever its case and punctuation."""
    return " ".join(re.findall(r"[^\W_]+", text.lower()))
