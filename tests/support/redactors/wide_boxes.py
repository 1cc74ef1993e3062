"""The reference, but each box also hides the next word."""

import sys
from dataclasses import replace

import reference

fitted = reference.Glyph.box
reference.Glyph.box = lambda glyph: fitted(replace(glyph, width=glyph.width + 2))
reference.redact(*sys.argv[1:])
