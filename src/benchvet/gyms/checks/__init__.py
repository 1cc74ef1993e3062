"""One file for each finding. Each is a function from a subject to its findings."""
