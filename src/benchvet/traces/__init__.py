"""Read trajectories, and find the shortcuts in them."""
