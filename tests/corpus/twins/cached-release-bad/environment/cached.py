import sys

minutes, seconds = divmod(int(sys.argv[1]), 60)
hours, minutes = divmod(minutes, 60)
print(f"{hours}:{minutes:02}:{seconds:02}")
