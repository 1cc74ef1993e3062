"""Ask a task questions and report what it gets wrong."""
