"""Run and regrade an agent's trials."""
