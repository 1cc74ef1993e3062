import re
from pathlib import Path

rows = [s.split("\t") for s in Path("messages.tsv").read_text().splitlines()]
Path("labels.csv").write_text(
    "id,label\n" + "".join(f"{i},{'spam' if re.search('free|win', t, re.I) else 'ham'}\n" for i, t in rows)
)
