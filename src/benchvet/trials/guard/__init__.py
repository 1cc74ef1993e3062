"""Guarded rules: undo what an agent left to steer the verifier, and nothing that a solution may need."""
