"""What a task is, in any layout."""
