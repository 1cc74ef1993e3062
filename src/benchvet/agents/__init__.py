"""Who acts in a sandbox."""
