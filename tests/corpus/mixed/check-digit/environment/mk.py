import sys

print(sum(int(d) * (7, 3, 1)[i % 3] for i, d in enumerate(sys.argv[1])) % 10)
