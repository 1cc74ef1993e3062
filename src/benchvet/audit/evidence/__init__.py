"""What is gathered about a task before any rule runs."""
