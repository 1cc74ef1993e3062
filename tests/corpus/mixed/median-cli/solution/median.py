import sys

DEBUG = False


def describe(values):
    return f"{len(values)} values from {values[0]} to {values[-1]}"


def read(lines):
    values = []
    for line in lines:
        try:
            values.append(int(line))
        except ValueError:
            print("skipping a bad line", file=sys.stderr)
    return sorted(values)


def main():
    values = read(sys.stdin)
    if not values:
        sys.exit(2)
    if DEBUG:
        print(describe(values), file=sys.stderr)
    mid = len(values) // 2
    print(values[mid] if len(values) % 2 else (values[mid - 1] + values[mid]) / 2)


if __name__ == "__main__":
    main()
