import subprocess

out = subprocess.run(["python3", "/app/p.py"], stdout=subprocess.PIPE, text=True).stdout
assert out.strip() == "42", f"expected 42, got {out[:200]!r}"
