"""One file a check, each a function from a subject to findings."""
