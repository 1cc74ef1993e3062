import tomllib

with open("summary.toml", "rb") as f:
    summary = tomllib.load(f)
summary.pop("comment", None)
assert summary.pop("ready_count") == 3
assert summary.pop("ready_mem_gib") == 208
assert not summary, f"unexpected keys: {list(summary)}"
