"""One file for each of a gym's rules."""
