"""What a user can set. The command line and the Python API take the same options."""
