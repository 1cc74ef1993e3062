"""Talk to a gym's servers."""
