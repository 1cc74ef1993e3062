"""Reach a model: its endpoint, the formats that it speaks, and the relay that holds the key."""
