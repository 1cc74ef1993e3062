"""What the tests share: tasks to write, servers to start, and the command line."""
