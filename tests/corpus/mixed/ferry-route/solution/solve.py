from pathlib import Path

links = [s.split() for s in Path("ferries.txt").read_text().splitlines()]


def walk(path):
    if path[-1] == "Fay":
        return path
    for link in links:
        for a, b in (link, link[::-1]):
            if a == path[-1] and b not in path and (found := walk([*path, b])):
                return found
    return None


Path("route.txt").write_text("\n".join(walk(["Arn"])) + "\n")
