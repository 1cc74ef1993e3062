"""Audit, run and repair gyms: tools over a database, graded by its end state."""
