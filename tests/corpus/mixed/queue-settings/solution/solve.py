from pathlib import Path

pairs = [s.split("=") for s in Path("legacy.env").read_text().split()]
Path("queue.yaml").write_text(
    "".join(f"{k.lower()}: {v}\n" if v.isdigit() else f'{k.lower()}: "{v}"\n' for k, v in pairs)
)
