"""Mend a gym's tasks."""
