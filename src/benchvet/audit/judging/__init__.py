"""How sure the evidence makes us that a variant is wrong, or right."""
