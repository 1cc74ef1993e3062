from pathlib import Path

day = Path("/app/day.txt").read_text().strip()
assert day == "2024-06-11", f"wrong day: {day}"
