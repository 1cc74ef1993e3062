"""Split an instruction into requirements by its Markdown structure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from benchvet.audit.spec.names import ANY_FILE

_WRAPPED_LINE = re.compile(r"(?<=[^\s:`{\[])\n[ \t]*(?=[A-Za-z(`/])")
# A following "It ..." stays with what it speaks of.
_SENTENCE_END = re.compile(
    r"(?<=[.!?])[ \t]+(?!It\b|Its\b|This\b|That\b|They\b|These\b|Th(?:e|at) (?:file|field)|[a-z(])|\n+"
)
_BEGINS_WITH_A_SUBJECT = re.compile(
    r"(?i)[*_]*(?:(?:the|an?|this|these|there|it|we|our|my|i|some|in|each|every)\b|[`/])"
)
_ADDRESSES_THE_WORK = re.compile(
    r"(?i)\b(?:must|should|shall|needs?|may|can|ha(?:s|ve) to|will|wants?|your?|answers?|solutions?|outputs?|results?"
    r"|(?:expect|requir|accept|check|test|grad|compar|verif)\w*)\b"
)


@dataclass(frozen=True)
class Requirement:
    """A sentence, a row of a table or a block of code."""

    quote: str
    source: str = "instruction"
    lead_ins: tuple[str, ...] = ()
    """What introduces its list, table or block, nearest first."""
    heading: str = ""
    earlier: tuple[str, ...] = ()
    """The sentences before it in its paragraph, nearest first."""
    is_example: bool = False

    @cached_property
    def wording(self) -> str:
        """Without the names of files, whose words say nothing of what is asked."""
        return ANY_FILE.sub(" ", self.quote)

    @cached_property
    def is_a_demand(self) -> bool:
        """Rather than a description of what the agent will find. What a demand introduces is one too."""
        return not self.is_example and any(map(_is_a_demand, (self.quote, *self.lead_ins[:1])))

    @property
    def introduction(self) -> str:
        return self.lead_ins[0] if self.lead_ins else self.heading

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Its files, and what it writes as code."""
        code = [] if self.is_example else re.findall(r"`([^`\s]+)`", self.quote)
        return tuple(dict.fromkeys([*code, *ANY_FILE.findall(self.quote)]))


def _is_a_demand(sentence: str) -> bool:
    return not _BEGINS_WITH_A_SUBJECT.match(sentence) or bool(_ADDRESSES_THE_WORK.search(ANY_FILE.sub(" ", sentence)))


def requirements_in(text: str, source: str = "instruction") -> list[Requirement]:
    tree = SyntaxTreeNode(MarkdownIt("commonmark", {"html": False}).enable("table").parse(text))
    return list(_in_blocks(tree.children, source, (), ""))


def _in_blocks(
    blocks: list[SyntaxTreeNode], source: str, outer: tuple[str, ...], heading: str
) -> Iterator[Requirement]:
    introduction: tuple[str, ...] = ()
    for block in blocks:
        lead_ins = (*introduction, *outer)
        if block.type == "heading":
            heading, introduction = _text(block), ()
            yield Requirement(heading, source, outer)
        elif block.type == "paragraph":
            said = [each.strip() for each in _SENTENCE_END.split(_WRAPPED_LINE.sub(" ", _text(block))) if each.strip()]
            for number, sentence in enumerate(said):
                yield Requirement(sentence, source, outer, heading, tuple(reversed(said[:number])))
            introduction = tuple(reversed(said))
        elif block.type in ("fence", "code_block"):
            yield Requirement(block.content.strip("\n"), source, lead_ins, heading, is_example=True)
        elif block.type == "table":
            yield from (Requirement(row, source, lead_ins, heading) for row in _rows(block))
        else:
            for item in block.children if block.type.endswith("list") else [block]:
                yield from _in_blocks(item.children, source, lead_ins, heading)


def _text(block: SyntaxTreeNode) -> str:
    return block.children[0].content


def _rows(table: SyntaxTreeNode) -> Iterator[str]:
    rows = (row for section in table.children for row in section.children)
    header, *body = ([_text(cell) for cell in row.children] for row in rows)
    yield " | ".join(header)
    for row in body:
        # "No" means something only with its column's name.
        cells = zip(header, row, strict=True)
        yield " | ".join(f"{name}: {cell}" if cell.lower() in ("yes", "no") else cell for name, cell in cells)
