"""Run, grade and read attempts at a gym's tasks."""
