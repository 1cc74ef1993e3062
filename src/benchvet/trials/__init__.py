"""One attempt: start, act, grade, classify. The only package that knows what a reward is."""
