import sys
from collections import Counter
from pathlib import Path

counts = Counter(Path(sys.argv[1]).read_text().lower().split())
print(*min(counts.items(), key=lambda item: (-item[1], item[0])))
