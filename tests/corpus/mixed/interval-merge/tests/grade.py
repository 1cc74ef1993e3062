import sys


def main():
    sys.path.insert(0, "/app")
    from spans import merge

    cases = [
        ([], []),
        ([[5, 7], [1, 3]], [[1, 3], [5, 7]]),
        ([[1, 4], [4, 6], [2, 3]], [[1, 6]]),
        ([[0, 1], [3, 9], [4, 5], [10, 11]], [[0, 1], [3, 9], [10, 11]]),
    ]
    for given, want in cases:
        assert [list(p) for p in merge(given)] == want


main()
