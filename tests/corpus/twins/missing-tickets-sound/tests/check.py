import ast
import sys
from pathlib import Path

text = Path("missing.txt").read_text().strip()
answer = ast.literal_eval(text)
sys.exit(0 if answer == [104, 109, 113] else 1)
