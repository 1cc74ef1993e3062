"""Ask a verifier, confirm what it says, and keep to a budget."""
