"""The Spec: which requirements govern a file or a key, and what they say of it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from benchvet.audit.spec import cues
from benchvet.audit.spec.corrections import Corrections, meant, said_by_author
from benchvet.audit.spec.cues import Cue
from benchvet.audit.spec.names import ANY_FILE, file_name, is_quoted, word, words_near
from benchvet.audit.spec.requirements import Requirement, requirements_in
from benchvet.audit.spec.tolerances import Tolerance, decimals_in, is_unclear, tolerances_in

_MOST_RIVALS = 200


@dataclass(frozen=True)
class Spec:
    text: str
    requirements: Sequence[Requirement]
    corrections: Corrections

    @classmethod
    def read(cls, instruction: str, documents: Mapping[str, str], corrections: Corrections) -> Self:
        """`documents` are those that the instruction sends the agent to, by path."""
        texts = {"instruction": instruction, **documents}
        requirements = [each for source, text in texts.items() for each in requirements_in(text, source)]
        return cls("\n\n".join(texts.values()), requirements, corrections)

    def names(self, name: str) -> bool:
        return bool(word(name).search(self.text))

    def names_file(self, path: str) -> bool:
        return bool(file_name(path).search(self.text) or meant(self.corrections.outputs or (), path))

    def says(self, cue: Cue) -> Requirement | None:
        """For what concerns the task as a whole, and no one file."""
        return next((each for each in self.requirements if cue.is_in(each.wording, is_a_demand=each.is_a_demand)), None)

    def quoting(self, name: str) -> Requirement | None:
        """The first that writes the name as code."""
        return next(
            (r for r in self.requirements if is_quoted(name, f"`{r.quote}`" if r.is_example else r.quote)), None
        )

    def about(self, path: str, outputs: Iterable[str] = ()) -> "Passage":
        """A requirement that speaks only of another output, or only describes another file, has no say."""
        own, others = file_name(path), [file_name(other) for other in outputs if other != path]
        direct, general = [], []
        for requirement in self.requirements:
            structure = (requirement.quote, *requirement.lead_ins, requirement.heading)
            topic = next((said for said in structure if any(name.search(said) for name in (own, *others))), None)
            follows = next((said for said in requirement.earlier if ANY_FILE.search(said) or own.search(said)), "")
            names_a_file = bool(ANY_FILE.search(requirement.quote))
            if own.search(topic or ("" if names_a_file else follows)):
                direct.append(requirement)
            elif not topic and (requirement.is_a_demand or requirement.is_example or not names_a_file):
                general.append(requirement)
        return Passage(self, path, direct, general)


@dataclass(frozen=True)
class Passage:
    """The requirements that govern one file."""

    spec: Spec
    path: str
    direct: Sequence[Requirement]
    """Those that name it, or stand under or after one that does."""
    general: Sequence[Requirement]

    @property
    def _author(self) -> Corrections:
        return self.spec.corrections

    @property
    def requirements(self) -> list[Requirement]:
        return [*self.direct, *self.general]

    @cached_property
    def naming(self) -> list[Requirement]:
        return [requirement for requirement in self.direct if file_name(self.path).search(requirement.quote)]

    def says(self, cue: Cue) -> Requirement | None:
        return self.says_directly(cue) or next(
            (each for each in self.general if cue.is_in(each.wording, is_a_demand=each.is_a_demand)), None
        )

    def says_directly(self, cue: Cue) -> Requirement | None:
        return next((each for each in self.direct if cue.is_in(each.wording, is_a_demand=not each.is_example)), None)

    def says_by_name(self, cue: Cue) -> Requirement | None:
        return next((each for each in self.naming if cue.is_in(each.wording)), None)

    def concerning(self, key: str, siblings: Iterable[str]) -> Self:
        """Without the requirements that speak only of other keys."""
        others = [word(other) for other in sorted(siblings)[:50] if other != key]

        def kept(requirements: Sequence[Requirement]) -> list[Requirement]:
            return [r for r in requirements if word(key).search(r.quote) or not any(o.search(r.quote) for o in others)]

        return replace(self, direct=kept(self.direct), general=kept(self.general))

    def mentions(self, key: str) -> list[Requirement]:
        return [requirement for requirement in self.spec.requirements if word(key).search(requirement.wording)]

    def asking_for(self, key: str | None = None) -> Requirement | None:
        """The one to quote when this file, or this key of it, is wrong."""
        if name := meant(self._author.required, self.path, key):
            return said_by_author("required", name)
        own = [each for each in self.requirements if key and word(key).search(each.wording)]
        for candidates in (own, self.naming):
            if candidates:
                return min(candidates, key=lambda each: (each.is_example, not each.is_a_demand))
        if name := meant(self._author.outputs or (), self.path):
            return said_by_author("outputs", name)
        return None

    def is_required(self, key: str | None = None) -> bool:
        return key in self._author.required if key else bool(meant(self._author.required, self.path))

    def _near_the_file(self, reach: int) -> Iterator[str]:
        for requirement in self.naming:
            for line in requirement.quote.split("\n"):
                yield from words_near(file_name(self.path), ANY_FILE, line, reach)

    def _near_the_key(self, key: str, siblings: Iterable[str]) -> Iterator[str]:
        others = [word(other).pattern.removeprefix("(?i)") for other in sorted(siblings) if other != key and other[1:]]
        rivals = re.compile("|".join(others[:_MOST_RIVALS]) or "(?!)", re.IGNORECASE)
        for requirement in self.mentions(key):
            for line in requirement.wording.split("\n"):
                yield from words_near(word(key), rivals, line, 50)

    def is_optional(self, key: str | None = None, siblings: Iterable[str] = ()) -> bool:
        if self.is_required(key):
            return False
        mentions = self.mentions(key) if key else self.naming
        if mentions and all(cues.PLAINLY_OPTIONAL.is_in(each.introduction) for each in mentions):
            return True
        return any(map(cues.OPTIONAL.is_in, self._near_the_key(key, siblings) if key else self._near_the_file(80)))

    def is_freed_by_author(self, key: str | None = None) -> bool:
        return bool(meant(self._author.free, self.path, key))

    def is_free(self, key: str | None = None, siblings: Iterable[str] = ()) -> bool:
        """Whether it is optional, or may hold anything."""
        if self.is_required(key):
            return False
        near = self._near_the_key(key, siblings) if key else self._near_the_file(120)
        return self.is_freed_by_author(key) or self.is_optional(key, siblings) or any(map(cues.FREE.is_in, near))

    def may_be_free(self, key: str) -> bool:
        """Whether some leave is given where the key is named, which we can't tie to it or rule out."""
        if self.is_required(key):
            return False
        leave = (cue.is_in(each.wording) for each in self.mentions(key) for cue in (cues.OPTIONAL, cues.PERMISSION))
        return any(leave) or bool(self.says(cues.ONLY_SOME_ARE_GRADED))

    @cached_property
    def is_open(self) -> bool:
        """Whether the file may have many right contents, or need only be good enough."""
        return not self.is_required() and bool(self.says(cues.OPEN))

    def determines(self, key: str) -> bool:
        """Whether a number is one that is counted or computed, so that it has only one right value."""
        said = " ".join(each.wording for each in (self.mentions(key) if key else []) or self.naming)
        return self.is_required(key) or cues.COMPUTED.is_in(f"{key.replace('_', ' ')} {said}")

    def order(self, key: str | None = None) -> tuple[str, Requirement] | None:
        """As the author has set it."""
        if name := meant(self._author.order, self.path, key):
            return self._author.order[name], said_by_author("order", name, self._author.order[name])
        return None

    @property
    def is_exact(self) -> bool:
        return bool(meant(self._author.exact, self.path) or self.says(cues.EXACT_BYTES))

    @cached_property
    def decimals(self) -> int | None:
        return min((number for each in self.requirements for number in decimals_in(each.wording)), default=None)

    def tolerance(self, value: float, key: str) -> tuple[float, Requirement] | None:
        """The largest error that is allowed in this value, and where. Infinite if it is loose and has no number."""
        if authors := self.authors_tolerance(key):
            name, tolerance = authors
            allowed = abs(value) * tolerance.amount / 100 if tolerance.unit else tolerance.amount
            return allowed, said_by_author("tolerances", name, tolerance)
        stated = [
            (found.allows(value, key), each) for each in self.requirements for found in tolerances_in(each.wording)
        ]
        return max(stated, key=lambda item: item[0], default=None)

    def authors_tolerance(self, key: str) -> tuple[str, Tolerance] | None:
        name = meant(self._author.tolerances, self.path, key)
        return (name, self._author.tolerances[name]) if name else None

    @cached_property
    def unclear_tolerance(self) -> Requirement | None:
        unclear = next((each for each in self.requirements if not each.is_example and is_unclear(each.wording)), None)
        return unclear or (None if self.tolerance(1, "") else self.says(cues.ESTIMATING))
