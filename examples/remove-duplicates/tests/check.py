from pathlib import Path

# Defective: a set hides the very repeats that the task is about.
guests = set(Path("/app/guests.txt").read_text().split())
assert guests == {"Ada", "Brook", "Cyrus"}, f"wrong guests: {guests}"
