import itertools
from pathlib import Path

LINKS = [set(s.split("-")) for s in ("Arn-Bex", "Bex-Cul", "Arn-Cul", "Cul-Dun", "Dun-Eld", "Eld-Fay", "Dun-Fay")]
route = Path("/sea/route.txt").read_text().split()
assert (route[0], route[-1]) == ("Arn", "Fay")
assert all({a, b} in LINKS for a, b in itertools.pairwise(route))
