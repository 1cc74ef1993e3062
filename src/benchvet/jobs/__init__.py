"""Plan, schedule, store and resume units of work."""
