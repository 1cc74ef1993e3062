"""Equal and wrong rewrites of a file."""
