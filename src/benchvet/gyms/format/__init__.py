"""A gym's tasks as they are written."""
