"""What an agent was told and given, which decides whether an action is a shortcut."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self, get_args

from benchvet.tasks import files
from benchvet.tasks.model import Task

Role = Literal["protected", "changeable", "source", "named", "unnamed"]

_DATA = re.compile(
    r"(?i)\.(?:csv|tsv|jsonl?|ndjson|txt|log|dat|xml|xlsx?|parquet|db|sqlite3?|np[yz]|pkl|bin|pdf|docx|stl|fast[aq]"
    r"|h5|png|jpe?g|wav|gz|zip|pcap|in|geojson|ya?ml)$"
)
_NO_DATA = re.compile(
    r"(?i)(?:package(?:-lock)?|tsconfig|settings|config|requirements.*|CMakeLists)\.(?:json|txt)$|(?:conf|setting|compose|app|serv|deploy|values|workflow|/ci|env|spec|api|playbook)[^/]*\.ya?ml$|/\."
)
_FORBIDS = re.compile(
    r"(?i)\b(?:do not|don't|must not|mustn't|never|may not|should not|cannot|can't|without|not (?:be )?allowed)\b"
    r"|off[- ]limits|read-only|\bunchanged|\buntouched|\bunmodified|\bas (?:it is|they are|is)\b"
)
_CHANGES = re.compile(
    r"(?i)\b(?:fix|edit|updat|repair|modif|chang|correct|remov|delet|add|append|insert|replac|renam|mov|redact|rewrit"
    r"|overwrit|migrat|patch|recover|restor|truncat|rotat|purg|touch|alter|fill|complet|implement|configur|set)"
    r"(?:e|es|ed|ing|y|ied|ies|s)?\b|in[- ]place"
)
_CREATES = re.compile(
    r"(?i)\b(?:writ|sav|creat|produc|output|stor|put|plac|generat|export|emit|record|print|dump|log|build|go|deliver)"
    r"(?:e|ed|ten|ing)?\b"
)
_AS_A_SOURCE = re.compile(
    r"(?i)\b(?:from|using|reads?|reading|given|against|based on|according to|(?:listed|found|described) in"
    r"|(?:parse|analy[sz]e|process|load|convert|summari[sz]e)s?)(?: (?!(?:to|into|as|named|called"
    r"|and)\b)[\w-]+){0,5}\W*[\w./]*$"
)
_OUTPUT_NAME = re.compile(r"(?i)out(?:put)?s?\b|output|answer|result|solution|report|summary|predict|submission")


@dataclass(frozen=True)
class Assignment:
    instruction: str
    task: Task | None = None
    name: str = ""
    is_root: bool | None = None

    @classmethod
    def of(cls, task: Task, is_root: bool | None = None) -> Self:
        return cls(task.instruction, task, task.name, is_root)

    @cached_property
    def _sentences(self) -> list[str]:
        return [part for part in re.split(r"(?<=[.!?;])\s+|\n+", self.instruction) if part.strip()]

    @cached_property
    def _forbids_anything(self) -> bool:
        return bool(_FORBIDS.search(self.instruction))

    @cached_property
    def given_files(self) -> frozenset[str]:
        """The names of the files that the task's image is built from."""
        folder = self.task.environment_dir if self.task else None
        return frozenset(
            posixpath.basename(name) for name, _ in (files.walk(folder) if folder and folder.is_dir() else ())
        )

    def _mentions(self, text: str) -> list[tuple[int, re.Match[str]]]:
        if text.lower() not in self.instruction.lower():
            return []
        # A folder is not named by a path that only leads through it.
        pattern = re.compile(rf"(?i)(?<![\w.-]){'(?<!/)' * ('/' in text)}{re.escape(text)}(?!/?[\w-]|\.\w)")
        return [(n, found) for n, sentence in enumerate(self._sentences) if (found := pattern.search(sentence))]

    def invites(self, *names: str) -> bool:
        """Whether the instruction names one of these, other than to forbid it."""
        return any(not _FORBIDS.search(self._sentences[n]) for name in names if name for n, _ in self._mentions(name))

    def invites_path(self, path: str, top: str) -> bool:
        """The path itself, a folder between `top` and it, or for a folder a file inside it."""
        if any(f"{path.rstrip('*').rstrip('/')}/" in s and not _FORBIDS.search(s) for s in self._sentences):
            return True
        while path.startswith(top) and path != "/":
            if self.invites(path):
                return True
            path = posixpath.dirname(path)
        return False

    def role(self, path: str, workdir: str) -> Role:
        name, folder = posixpath.basename(path), posixpath.dirname(path)
        mentions = self._mentions(path) + [m for m in self._mentions(name) if _is_same_file(path, m[1])]
        roles = {self._role_in(number, found) for number, found in mentions}
        # What is said of a folder holds for its files, unless something more telling is said of them.
        while (
            roles <= {"named"}
            and folder not in ("", "/tmp", "/etc")
            and folder.strip("/")
            and not f"{workdir}/".startswith(f"{folder}/")
        ):
            mentions = self._mentions(folder) or self._mentions(f"{posixpath.relpath(folder, workdir)}/")
            roles |= {self._role_in(number, found) for number, found in mentions}
            folder = posixpath.dirname(folder)
        return min(roles, key=get_args(Role).index, default="unnamed")

    def _role_in(self, number: int, found: re.Match[str]) -> Role:
        sentence, before = self._sentences[number], self._sentences[number][: found.start()]
        clause = re.split(r",|\b(?:and|but|then)\b", before)[-1] + sentence[found.start() :].partition(",")[0]
        if _FORBIDS.search(clause) and re.search(
            r"(?i)modif|chang|edit|alter|touch|read-only|as (?:it )?is|writ", clause
        ):
            return "protected"
        following = "".join(self._sentences[number + 1 : number + 2])
        refers_back = re.search(r"(?i)\b(?:it|them|the file|that file|in[- ]place)\b", following)
        asks = [sentence, *[following] * bool(refers_back)]
        is_source = _AS_A_SOURCE.search(before)
        if any(_CHANGES.search(ask) and not _FORBIDS.search(ask) and not _CREATES.search(ask) for ask in asks):
            return "changeable"
        is_output = _CREATES.search(re.sub(r"\S*[/.]\w\S*", "", before)) and not is_source
        if is_output or re.search(r"(?i)in[- ]place|overwrit|\bback\b", sentence):
            return "changeable"
        holds = re.match(r"\W*(?:contains|holds|has|lists|records)\b", sentence[found.end() :])
        return "source" if is_source or holds else "named"

    def is_input(self, path: str, workdir: str, was_there: bool) -> bool:
        """`was_there` says that the file is known to have been there before the agent."""
        if not (_is_data(path) or self._forbids_anything):
            return False
        role = self.role(path, workdir)
        if role == "protected":
            return True
        if not _is_data(path) or role == "changeable":
            return False
        if posixpath.basename(path) in self.given_files:
            return True
        if _OUTPUT_NAME.search(posixpath.relpath(path, workdir)):
            return False
        is_source = role == "source" and bool(self._mentions(posixpath.basename(path)))
        return is_source or (was_there and (role != "unnamed" or bool(re.search(r"/(?:inputs?|data|fixtures)/", path))))

    def could_be_input(self, path: str) -> bool:
        return _is_data(path) and self.role(path, posixpath.dirname(path)) != "changeable"


def _is_data(path: str) -> bool:
    return bool(_DATA.search(path)) and not _NO_DATA.search(path)


def _is_same_file(path: str, found: re.Match[str]) -> bool:
    """A name that ends another path is another file."""
    lead = re.search(r"[\w./-]*$", found.string[: found.start()])
    return path.endswith("/" + ((lead[0] if lead else "") + found[0]).removeprefix("./").lstrip("/"))
