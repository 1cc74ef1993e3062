"""The reference, but the text stays under its boxes."""

import sys

import reference

reference.Content.remove = lambda content, glyph: None
reference.redact(*sys.argv[1:])
