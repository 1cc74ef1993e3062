"""The reference, but it also blacks out a term that is part of a longer word."""

import re
import sys

import reference

whole_words = reference.compile_terms


def anywhere(text):
    return re.compile(re.sub(r"\(\?<?!\[.*?\]\)", "", whole_words(text).pattern), re.IGNORECASE)


reference.compile_terms = anywhere
reference.redact(*sys.argv[1:])
