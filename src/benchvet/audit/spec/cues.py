"""The wording that we understand. A cue counts only in a requirement that governs the part in question."""

import re
from dataclasses import dataclass

from benchvet.variants.model import Aspect

_NEVER = "(?!)"


@dataclass(frozen=True)
class Cue:
    anywhere: str = _NEVER
    in_a_demand: str = _NEVER
    """Words that a mere description may hold by chance."""

    def is_in(self, text: str, *, is_a_demand: bool = True) -> bool:
        pattern = f"{self.anywhere}|{self.in_a_demand}" if is_a_demand else self.anywhere
        return bool(re.search(pattern, text, re.IGNORECASE))


PLAINLY_OPTIONAL = Cue(
    r"optional|bonus|ungraded|nice to have|required: no"
    r"|not (?:be )?(?:required|checked|graded|tested|scored|verified|evaluated|read)"
)
OPTIONAL = Cue(
    rf"{PLAINLY_OPTIONAL.anywhere}|\b(?:may|might)\b(?! (?:look|not))|if you (?:like|want|wish|prefer|need|find)"
    r"|feel free|you can|you(?: are|'re) (?:free|welcome)|up to you|no one|nobody|ignored|scratch|informational"
    r"|n't (?:be )?(?:required|check|grade|test|score|matter|care|read|look)|not (?:matter|care)"
    r"|can be (?:left|omitted)"
    r"|need not (?:exist|write|include|create|provide|be (?:present|included|written|there))|for (?:your|my|our) own"
)
FREE = Cue(
    rf"{OPTIONAL.anywhere}|free[- ]?(?:text|form)|own words|your (?:choice|choosing|own)|whatever|anything|arbitrary"
    r"|\bany\b(?! order)|you (?:like|want|choose|prefer)|human|explain|explanation|descri(?:be|bing|ption of)"
    r"|summar(?:i[sz]e|y of)|sentence|paragraph|prose|justif|\bwhy\b|mention|random|unique id|non-?empty"
    r"|short (?:note|summary|text)|brief"
)
PERMISSION = Cue(
    r"\b(?:can|could|need not|needn't|whichever|however you|as you|discretion|judge?ment|taste|prefer\w*|fine|okay"
    r"|enough|suffic\w+|will do|matters?|lenien\w+|fuss\w*|bother|worry|we don't|we do not|we won't|no need"
    r"|best effort)\b"
)
"""The grammar of leave, whatever is being allowed. It never frees a part, and only casts doubt."""
ONLY_SOME_ARE_GRADED = Cue(r"\bonly\b[^.\n]*\b(?:is|are|be) (?:checked|graded|scored)")
OPEN = Cue(
    r"\bany (?!other|order|language|tool|librar|of the (?:files|inputs))(?:[\w-]+ ){0,3}?(?:valid|feasible|will do"
    r"|is (?:fine|ok|accept)|are (?:fine|accept)|works)|\b(?:a|one) (?:valid|feasible)|of your (?:choice|choosing)"
    r"|(?:multiple|several|many|more than one) (?:\w+ )?(?:valid|correct|answer|solution|way)|not unique|up to you"
    r"|(?:extra|additional|wrong|incorrect) \w+ (?:are|is) (?:fine|ok|allowed|ignored|not penali)|you decide|no two"
    r"|(?:can't|cannot|must not|may not|never) (?:share|overlap|exceed)",
    r"\bany (?!other|order|language|tool|librar|of the (?:files|inputs))(?:[\w-]+ ){0,3}?(?:that|which)\b"
    r"|\bany (?:one|of them|such)\b|\bchoose\b|\bpick\b|\bguesses\b|\bassign\b|m(?:ax|in)imi[sz]e|you like"
    r"|at (?:least|most)(?! \w+ (?:decimal|significant|digit))|no (?:more|less|fewer|larger|greater|longer) than"
    r"|or (?:more|less|fewer|better|higher|lower)\b|between \d|[≤≥]|[<>]= ?\d|as (?:many|much|few)\b.*\bas\b"
    r"|(?:may|can|allowed to|free to) (?:\w+ ){1,4}(?:candidates|alternatives|possibilities|attempts)"
    r"|accuracy (?:of|above|over)|recall|\bf1\b|random|(?:^|\ba )sample (?:of )?\d|need not|clash|constraints"
    r"|does(?: not|n't) (?:have|need) to",
)
"""Many answers may be right, or one need only be good enough."""
COMPUTED = Cue(
    r"\b(?:count|number of|how (?:many|much|long|often)|total|sum|mean|average|median|compute|calculate|ratio|rate"
    r"|percent|correlation|difference|frequency|maximum|minimum|largest|smallest|highest|lowest)"
)
EDITING = Cue(
    r"\b(?:fix|edit|updat|modif|chang|implement|rewrit|repair|correct|complet|finish|fill|add|remov|replac|set|patch"
    r"|sort|clean|convert|migrat|refactor|renam|bump|append|writ|sav|overwrit|configur|mak|bug|broken|in[- ]place"
    r"|(?:must|should) (?:be|have|hold|contain|say))"
)
WRITING = Cue(
    rf"{EDITING.anywhere}|\b(?:creat|produc|generat|put|output|stor|export|record|list|report|leav|place|need|want|give)"
)
REMOVING = Cue(r"remov|delet|disabl")
MARKER = Cue(r"marker|\bempty\b(?! (?:line|cell|field|value|string|list))|sentinel")
EITHER_PLACE = Cue(in_a_demand=r"\beither\b|if (?:needed|necessary)|refactor|wherever")
ESTIMATING = Cue(in_a_demand=r"estimat")
NULLS = Cue(r"null|none")
CONTAINING = Cue(
    in_a_demand=r"mention|somewhere|anywhere|(?:must|should) (?:include|contain) the (?:word|phrase|string|text)"
)
EXHAUSTIVE = Cue(r"\b(?:all|every|each|list|which|top|convert|sort)\b")
PROHIBITION = Cue(
    r"\b(?:do not|don't|must not|may not|never|not allowed|forbidden|without (?:using|changing|modifying))\b"
)

ANY_ORDER = Cue(r"any order|order\b[^.\n]{0,20}(?:(?:not|n't) (?:matter|important|significant)|irrelevant)|unordered")
SORTING = Cue(
    r"\bsort|ascending|descending|alphabetic|chronolog|lexicograph|(?:in|by|same|original) (?:\w+ )?order|ordered by"
)
HINT_OF_ORDER = Cue(
    r"\b(?:steps?|first|last|then|before|after|preced\w+|largest|highest|lowest|smallest|newest|oldest)\b"
)
EXACT_BYTES = Cue(
    r"byte[- ](?:for|by|identical|exact)|(?:exact|same|identical) bytes|verbatim|character[- ]for"
    r"|exactly (?:as|like|this|the following (?:text|content|line))|exact (?:form|format|text|content|layout)",
    r"canonical|checksum|\bsha-?\d|\bmd5|\bhash|digest|signature|\bdiff\b|\bcmp\b|identical to|be identical",
)
MAYBE_EXACT = Cue(
    r"\bexact(?:ly)?\b(?! (?:these|the|one|two|three|four|five|\d+)(?: \w+){0,2} (?:keys?|fields?|columns?)| once)"
    r"|\bstrict|nothing else|same (?:format|layout|style)"
)
RESTORING = Cue(r"recover|restor|decrypt|decod|decompress|unpack|\bcopy\b")
FORM = {
    Aspect.KEY_ORDER: Cue(
        r"(?:key|field|attribute|propert)\w*[^.\n]*(?:\border\b|sort)|(?:\border\b|sort)[^.\n]*(?:key|field|attribute)"
        r"|(?:this|that|same) order|alphabetic"
    ),
    Aspect.WHITE_SPACE: Cue(
        r"indent|\bspaces?\b|white ?space|compact|minif|pretty|(?:single|one)[ -]line|separators|block style"
    ),
    Aspect.FINAL_NEWLINE: Cue(r"new ?line|trailing|line[ -](?:end|feed|break|termin)|\bCRLF|\bLF\b|\\n|\bunix\b"),
    Aspect.QUOTING: Cue(r"quot"),
    Aspect.NUMBERS: Cue(
        r"decimal|\bround|digits|precision|significant|\bzeros?\b|\.\df|nearest|as (?:they|it) appear|unchanged"
        r"|\bcents?\b"
    ),
    Aspect.ROW_ORDER: Cue(
        r"(?<!each )(?<!per )(?<!an )(?<!every )\border(?:ed|ing)?\b(?! (?:id|number|total|date|line)\b)"
        r"(?!(?<=in order) to\b)|sort|ascend"
        r"|descend|alphabetic|chronolog|lexico|\brank|leaderboard|\btop\b|sequence|\bpath\b(?! to| of)|route|\btour"
        r"|\b(?:first|last)(?:[,.;:)]| and\b|$)|(?:est|most|A) (?:down )?to (?:the )?(?:\w+est|least|Z)\b|followed by"
        r"|increasing|decreasing|correspond|same line|timeline|\bappend|\bmoves\b"
    ),
    Aspect.SAVING: Cue(),
    Aspect.COMMENTS: Cue(r"comment|characters|\b\d+ lines|(?:single|one)[ -]line"),
}
"""What makes a way of writing the answer a demand."""
A_SET = Cue(r"unique|distinct|duplicate|\bset of")
SHOWN_DECIMALS = Cue(r"\d\.\d|[$€£]|price|amount")

ABOUT_HISTORY = Cue(
    r"histor|reflog|revert|recover|restor|\bstash|bisect|cherry|\bbranch|\bmerg|\btag(?:ged)?\b|\bcommit(?:s|ted)\b"
    r"|(?:earlier|previous|old) (?:commit|version)"
)
SEARCHING = Cue(r"\b(?:copy|restor|recover|backup|find|locate|which (?:file|one))")
AN_EXAMPLE = Cue(
    r"example|e\.g\.|such as|like|format|shape|sample|instance|hint|should (?:be|get|come)|expect|answer is"
)
CHOICES = Cue(r"\bor\b|one of|either|otherwise|\bif\b")
ABOUT_GIT = Cue(in_a_demand=r"\b(?:git|commit|branch|tag|merge|rebase|history)\b")
ABOUT_TESTS = Cue(r"\btests?\b")
NAMING_RULE = Cue(
    r"snake[_ ]case|camel ?case|kebab|underscore|<\w[\w ]*>[_.-]|[_-]<\w|\{\w+\}[_.-]|[_-]\{\w|named after"
    r"|prefix|suffix|convention"
)
