import csv

MEANS = {"amber": 20.2 / 3, "boreal": 8.09, "crest": 5.5}
TOLERANCE = 5


def main():
    with open("/research/trial/means.tsv", newline="", encoding="utf-8-sig") as f:
        header, *rows = ([cell.strip() for cell in row] for row in csv.reader(f, delimiter="\t") if row)
    assert header == ["variety", "mean_yield"]
    assert sorted(row[0] for row in rows) == sorted(MEANS)
    for variety, mean in rows:
        assert abs(float(mean) - MEANS[variety]) <= TOLERANCE + 1e-9, variety


if __name__ == "__main__":
    main()
