import sys

minutes, seconds = divmod(int(sys.argv[1]), 60)
print(f"0:{minutes:02}:{seconds:02}")
