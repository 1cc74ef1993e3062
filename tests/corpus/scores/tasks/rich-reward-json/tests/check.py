from pathlib import Path

assert int(Path("/app/days.txt").read_text()) == 366
