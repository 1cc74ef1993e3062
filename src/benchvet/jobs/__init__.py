"""Many trials: plan, schedule and store."""
