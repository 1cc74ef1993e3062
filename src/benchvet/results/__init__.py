"""Read, pool, compare and score stored jobs, ours and others'."""
