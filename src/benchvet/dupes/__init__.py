"""Find tasks that ask nearly the same."""
