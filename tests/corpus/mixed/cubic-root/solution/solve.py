from pathlib import Path

x = 3.0
for _ in range(30):
    x -= (x**3 - 7 * x + 2) / (3 * x * x - 7)
Path("/math/root.toml").write_text(f"x = {x!r}\n")
